"""Neural networks and regression, built on the engine."""

from .activations import ACTIVATIONS
from .dropout import Dropout
from .layers import MLP, Layer, Neuron
from .module import Module
from .regression.base import ConvergenceWarning
from .regression.linear import LinearRegression
from .regression.logistic import LogisticRegression
from .running import NotCompiledWarning
from .sequential import Sequential, Standardize
from .storage import load
from .training import History, fit
from .training.losses import binary_cross_entropy, cross_entropy, hinge, mse, sse
from .training.optimizers import SGD, Adam

__all__ = [
    "Module", "Neuron", "Layer", "MLP", "Sequential", "Standardize", "Dropout", "ACTIVATIONS", "load",
    "sse", "mse", "binary_cross_entropy", "hinge", "cross_entropy",
    "SGD", "Adam", "fit", "History", "NotCompiledWarning",
    "LinearRegression", "LogisticRegression", "ConvergenceWarning",
]  # fmt: skip
