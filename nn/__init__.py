from .losses import binary_cross_entropy, cross_entropy, hinge, mse, sse
from .modules import ACTIVATIONS, MLP, Layer, Module, Neuron, Sequential, Standardize
from .optimizers import SGD, Adam
from .training import History, fit
