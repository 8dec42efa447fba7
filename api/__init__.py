"""cleargrad: a scalar autograd engine that you can read, step through, draw and compile.

This folder, api/, installs as `cleargrad`, with the three below inside it, beside its own datasets/.
Every name in `cg` is imported here from where it is written.

engine/   `Value`, the derivative rules and the backward pass; then every other op, calculus and the compiler
nn/       neurons, layers, losses, optimisers, `fit` and regression
viz/      diagrams, plots, the step-through page, the playground and the site
"""

import sys
from types import FunctionType

from . import datasets, engine, nn, old_pickles, viz
from .derivatives import grad, hessian, jacobian, value_and_grad
from .engine.calculus.gradcheck import gradcheck
from .engine.checker import check_engine
from .engine.compiler import Compiled, compile
from .engine.core.pickling import unpickle  # noqa: F401  (pickles call it by this path)
from .engine.explain.steps import explain
from .engine.ops.activations import elu, gelu, leaky_relu, relu, sigmoid, silu, softplus, tanh
from .engine.ops.array import Array
from .engine.ops.branching import branching
from .engine.ops.choices import clip, max, min, pick, where
from .engine.ops.custom import op
from .engine.ops.exponentials import acosh, asinh, atanh, cbrt, cosh, exp, expm1, log, log1p, log2, log10, sinh, sqrt
from .engine.ops.logits import log_softmax, logsumexp, softmax
from .engine.ops.loops import scan
from .engine.ops.random import normal, seed, uniform
from .engine.ops.rounding import floor, sign
from .engine.ops.special import erf, lgamma
from .engine.ops.sums import dot, mean, norm, sum
from .engine.ops.trigonometry import acos, asin, atan, atan2, cos, hypot, sin, tan
from .engine.ops.vectors import angle, array, cosine_similarity, data, grads, project, unit
from .engine.paper import derive
from .engine.value import Value
from .nn.training.diagnosis import diagnose

__version__ = "0.3.0.dev0"

__all__ = [
    "Value", "op", "engine", "nn", "viz", "datasets",
    "exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "cbrt", "sinh", "cosh", "asinh", "acosh", "atanh",
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "hypot", "erf", "lgamma", "floor", "sign",
    "relu", "tanh", "sigmoid", "softplus", "leaky_relu", "elu", "gelu", "silu",
    "sum", "mean", "max", "min", "logsumexp", "softmax", "log_softmax", "dot", "clip", "where", "pick", "scan",
    "Array", "array", "data", "grads", "norm", "unit", "cosine_similarity", "angle", "project",
    "grad", "value_and_grad", "jacobian", "hessian", "gradcheck", "derive",
    "uniform", "normal", "seed",
    "compile", "Compiled", "branching", "explain", "diagnose", "check_engine",
]  # fmt: skip

# A pickle of a function names its `__module__`, which should be a public one.
for _package in engine, nn, viz, sys.modules[__name__]:
    for _name in _package.__all__:
        if type(_function := getattr(_package, _name)) is FunctionType:
            _function.__module__ = _package.__name__

old_pickles.let_them_open()
