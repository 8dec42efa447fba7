"""cleargrad: a scalar autograd engine that you can read, step through, draw and compile."""

from typing import TYPE_CHECKING

from . import engine, nn, old_pickles, viz
from .derivatives import grad, hessian, jacobian, value_and_grad
from .engine.calculus.gradcheck import gradcheck
from .engine.compiler import Compiled, compile
from .engine.explain.steps import explain
from .engine.ops.array import Array
from .engine.ops.choices import clip, max, min, pick, where
from .engine.ops.custom import op
from .engine.ops.logits import log_softmax, logsumexp, softmax
from .engine.ops.random import normal, seed, uniform
from .engine.ops.registry import FUNCTIONS
from .engine.ops.sums import dot, mean, norm, sum
from .engine.ops.vectors import angle, array, cosine_similarity, data, grads, project, unit
from .engine.paper import derive
from .engine.value import Value
from .nn.training.diagnosis import diagnose

__version__ = "0.3.0.dev0"

__all__ = [
    "Value", "op", "engine", "nn", "viz",
    "sum", "mean", "max", "min", "logsumexp", "softmax", "log_softmax", "dot", "clip", "where", "pick",
    "Array", "array", "data", "grads", "norm", "unit", "cosine_similarity", "angle", "project",
    "grad", "value_and_grad", "jacobian", "hessian", "gradcheck", "derive",
    "uniform", "normal", "seed",
    "compile", "Compiled", "explain", "diagnose",
]  # fmt: skip

globals().update(FUNCTIONS)  # exp, sin, relu and the others that work number by number
__all__ += FUNCTIONS
if TYPE_CHECKING:  # editors do not run those two lines
    from .engine.ops.activations import *  # type: ignore[assignment]  # noqa: F403
    from .engine.ops.exponentials import *  # type: ignore[assignment]  # noqa: F403
    from .engine.ops.rounding import *  # type: ignore[assignment]  # noqa: F403
    from .engine.ops.special import *  # type: ignore[assignment]  # noqa: F403
    from .engine.ops.trigonometry import *  # type: ignore[assignment]  # noqa: F403

old_pickles.let_them_open()
