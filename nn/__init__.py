"""Neural networks and regression, built on the engine."""

from .activations import ACTIVATIONS
from .layers import MLP, Layer, Neuron
from .linear import LinearRegression
from .logistic import LogisticRegression
from .losses import binary_cross_entropy, cross_entropy, hinge, mse, sse
from .module import Module
from .optimizers import SGD, Adam
from .regression import ConvergenceWarning
from .sequential import Sequential, Standardize
from .storage import load
from .training import History, fit

__all__ = [
    "Module", "Neuron", "Layer", "MLP", "Sequential", "Standardize", "ACTIVATIONS", "load",
    "sse", "mse", "binary_cross_entropy", "hinge", "cross_entropy",
    "SGD", "Adam", "fit", "History",
    "LinearRegression", "LogisticRegression", "ConvergenceWarning",
]  # fmt: skip
