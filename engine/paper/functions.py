"""The functions that a formula can name: the engine's own, and those that exercises use and models do not."""

import math
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .. import rules
from ..core.op import Op
from ..core.primitives import Primitive
from ..ops import choices, rounding
from ..ops.activations import tanh
from ..ops.broadcasting import evaluate
from ..ops.custom import op
from ..ops.exponentials import SQRT, cosh, log, sinh, sqrt
from ..ops.registry import FUNCTIONS, OPS
from ..ops.trigonometry import acos, asin, atan, cos, sin, tan
from .letters import terms_from
from .terms import ONE, TWO, ZERO, E, Term, cases, whole

# ---- Ops that only textbooks need, each with its value and its derivative ----

TEXTBOOK_OPS: dict[str, Op] = {}


def _define(name: str, value: Callable[..., Any], derivative: Callable[..., Any]) -> Callable[..., Any]:
    function = op(value, derivative, name=name)
    TEXTBOOK_OPS[name] = function.op
    return function


sec: Any = _define("sec", lambda x: 1 / cos(x), lambda x: sec(x) * tan(x))
csc: Any = _define("csc", lambda x: 1 / sin(x), lambda x: -csc(x) * cot(x))
cot: Any = _define("cot", lambda x: cos(x) / sin(x), lambda x: -(csc(x) ** 2))
sech: Any = _define("sech", lambda x: 1 / cosh(x), lambda x: -sech(x) * tanh(x))
csch: Any = _define("csch", lambda x: 1 / sinh(x), lambda x: -csch(x) * coth(x))
coth: Any = _define("coth", lambda x: 1 / tanh(x), lambda x: -(csch(x) ** 2))
_define("asec", lambda x: acos(1 / x), lambda x: 1 / (abs(x) * sqrt(x**2 - 1)))
_define("acsc", lambda x: asin(1 / x), lambda x: -1 / (abs(x) * sqrt(x**2 - 1)))
_define("acot", lambda x: atan(1 / x), lambda x: -1 / (1 + x**2))
_define("asech", lambda x: np.arccosh(1 / x), lambda x: -1 / (x * sqrt(1 - x**2)))
_define("acsch", lambda x: np.arcsinh(1 / x), lambda x: -1 / (abs(x) * sqrt(x**2 + 1)))
_define("acoth", lambda x: np.arctanh(1 / x), lambda x: 1 / (1 - x**2))


def _real_root(x: float, index: float) -> float:
    """Unlike x ** (1 / 3), the cube root of a negative number is real."""
    return -((-x) ** (1 / index)) if x < 0 and index % 2 else np.power(x, 1 / index)


# Its index is a whole number.
ROOT: Op = op(_real_root, lambda x, index: [1 / (index * evaluate(ROOT, x ** (index - 1), index)), 0], name="root").op
LOG_TO_A_BASE = op(
    lambda x, base: log(x) / log(base),
    lambda x, base: [1 / (x * log(base)), -log(x) / (base * log(base) ** 2)],
    name="log",
).op

# ---- Names ----


def root(x: Term, index: Term) -> Term:
    """The root of `x`, which is a power unless `index` is a whole number from 2 up."""
    if index == TWO:
        return Term(SQRT, x)
    return Term(ROOT, x, index) if index.is_whole and index.at({}) > 2 else x ** (ONE / index)


def logarithm(x: Term, base: Term = E) -> Term:
    """The logarithm of `x`, which is the natural one unless it has another base."""
    return Term(rules.LOG, x) if base == E else Term(LOG_TO_A_BASE, x, base)


def _step(x: Term) -> Term:
    return cases([(Term(Primitive.LT, ZERO, x), ONE)], ZERO)


_ALIASES = {
    "cosec": "csc",
    "cosech": "csch",
    "sen": "sin",
    "tg": "tan",
    "ctg": "cot",
    "cotg": "cot",
    "cotan": "cot",
    "ln": "log",
    "sgn": "sign",
    "arctan2": "atan2",
    "σ": "sigmoid",
}
_OPS = {name: OPS[name.upper()] for name in (*FUNCTIONS, "abs", "max", "min")} | TEXTBOOK_OPS
_OPS |= {alias: _OPS[name] for alias, name in _ALIASES.items()}
INVERSE_OF = {name: _OPS[f"a{each.name}"] for name, each in _OPS.items() if f"a{each.name}" in _OPS}

# What a name stands for: an op, or something that builds a Term from the arguments.
Function = Op | Callable[..., Term]

# Every name, in lower case. `normalising` adds the underscore to those that are only functions before a bracket.
FUNCTION_NAMED: dict[str, Function] = {
    **_OPS,
    **{f"arc{name}": inverse for name, inverse in INVERSE_OF.items()},
    **{prefix + name: INVERSE_OF[name] for name in INVERSE_OF if name.endswith("h") for prefix in ("ar", "arg")},
    "root": root,
    "cbrt": lambda x: root(x, whole(3)),
    "step": _step,
    "heaviside": _step,
    "where": lambda condition, a, b: cases([(condition, a)], b),
    "round": lambda x, digits=ZERO: Term(rounding.ROUND, x, digits),
    "pow_": Term.__pow__,
    "square_": lambda x: x**TWO,
    "clip_": lambda x, low, high: terms_from(choices.clip, [x, low, high])[0],
}

# ---- Functions that are known only by name, as in f(x) g(x) ----

UNKNOWN_FUNCTIONS: set[Op] = set()  # all that have been made so far


@cache
def unknown_function(name: str) -> Op:
    """The op for the f of f(x), or for f′ or f′′. Its derivative is the one with another prime.

    Answers are compared by their numbers, so it needs values. They are those of two sine waves that its letter picks.
    """
    order, seed = name.count("′"), zlib.crc32(name.rstrip("′").encode()) % 997 / 997
    waves = (0.9 + seed, 1 + seed), (0.37 * (1 + seed), 5 * seed)

    def value(x: float) -> float:
        return sum(speed**order * math.sin(speed * x + phase + order * math.pi / 2) for speed, phase in waves)

    function = op(value, lambda x: evaluate(unknown_function(f"{name}′"), x), name=name).op
    UNKNOWN_FUNCTIONS.add(function)
    return function
