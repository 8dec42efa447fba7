"""Neural networks and regression, built on the engine."""

from .losses import binary_cross_entropy, cross_entropy, hinge, mse, sse
from .modules import ACTIVATIONS, MLP, Layer, Module, Neuron, Sequential, Standardize
from .optimizers import SGD, Adam
from .regression import ConvergenceWarning, LinearRegression, LogisticRegression
from .storage import load
from .training import History, fit

__all__ = [
    "Module", "Neuron", "Layer", "MLP", "Sequential", "Standardize", "ACTIVATIONS", "load",
    "sse", "mse", "binary_cross_entropy", "hinge", "cross_entropy",
    "SGD", "Adam", "fit", "History",
    "LinearRegression", "LogisticRegression", "ConvergenceWarning",
]  # fmt: skip
