"""cleargrad: a scalar autograd engine that you can read, step through, draw and compile."""

from . import engine, nn, viz
from .engine.calculus import grad, hessian, jacobian
from .engine.compiler import Compiled, compile
from .engine.custom import op
from .engine.functions import (
    acos,
    atan,
    clip,
    cos,
    dot,
    elu,
    exp,
    expm1,
    gelu,
    leaky_relu,
    log,
    log1p,
    log_softmax,
    logsumexp,
    max,
    mean,
    min,
    pick,
    relu,
    sigmoid,
    silu,
    sin,
    softmax,
    softplus,
    sqrt,
    sum,
    tan,
    tanh,
    where,
)
from .engine.gradcheck import gradcheck
from .engine.steps import explain
from .engine.value import Value
from .engine.vectors import angle, array, cosine_similarity, data, grads, norm, project, unit
from .nn.diagnosis import diagnose

__version__ = "0.1.0"

__all__ = [
    "Value", "op", "engine", "nn", "viz",
    "exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "acos", "atan",
    "tanh", "sigmoid", "softplus", "relu", "leaky_relu", "elu", "gelu", "silu",
    "sum", "mean", "max", "min", "logsumexp", "softmax", "log_softmax", "dot", "clip", "where", "pick",
    "array", "data", "grads", "norm", "unit", "cosine_similarity", "angle", "project",
    "grad", "jacobian", "hessian", "gradcheck",
    "compile", "Compiled", "explain", "diagnose",
]  # fmt: skip
