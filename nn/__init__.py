"""Neural networks and regression, built on the engine. Read layers.py first.

    layers           Neuron, Layer and MLP
    activations      the activations that go by name
    initialization   how the layers check their sizes, and draw and label their weights
    sequential       Sequential and Standardize
    dropout          Dropout
    model            what networks and regressions share: `feature_names` and `save`
    module           Module, the base class of networks: `parameters`, `train`, `eval` and `predict`
    calling          how `model(x)` gets its row, and how it reaches a subclass's `__call__` or `forward`
    members          the search for Values and Modules among a Module's attributes
    modes            how `predict` and validation switch training mode off
    running          runs a model on many rows, compiled if possible
    training/        `fit`, the losses and the optimisers
    regression/      LinearRegression and LogisticRegression
    saving/          the file format behind `save` and `load`

Where an ordinary change goes:

    a loss           a function in training/losses.py
    an optimiser     a subclass of Optimizer in training/optimizers.py
    a kind of layer  a subclass of Module. List the attributes that its `__call__` reads in `_reads`, so that compiled
                     code notices when they change, and give it a place in the file format, as saving/ explains.

Then export the new name below, and give it a row in docs/reference.md. The compiler needs no change.
"""

from .activations import ACTIVATIONS
from .dropout import Dropout
from .layers import MLP, Layer, Neuron
from .module import Module
from .regression.base import ConvergenceWarning
from .regression.linear import LinearRegression
from .regression.logistic import LogisticRegression
from .running import NotCompiledWarning
from .saving.files import load
from .sequential import Sequential, Standardize
from .training import History, fit
from .training.losses import binary_cross_entropy, cross_entropy, hinge, mse, sse
from .training.optimizers import SGD, Adam, AdamW

__all__ = [
    "Module", "Neuron", "Layer", "MLP", "Sequential", "Standardize", "Dropout", "ACTIVATIONS", "load",
    "sse", "mse", "binary_cross_entropy", "hinge", "cross_entropy",
    "SGD", "Adam", "AdamW", "fit", "History", "NotCompiledWarning",
    "LinearRegression", "LogisticRegression", "ConvergenceWarning",
]  # fmt: skip
