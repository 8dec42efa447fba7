"""The functions that a formula can name: the engine's, and those that exercises use and models do not."""

import math
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..core.op import Op
from ..ops import choices, rounding
from ..ops.activations import tanh
from ..ops.broadcasting import evaluate
from ..ops.custom import op
from ..ops.exponentials import cosh, log, sinh, sqrt
from ..ops.registry import FUNCTIONS, OPS
from ..ops.trigonometry import acos, asin, atan, cos, sin, tan

sec: Any = op(lambda x: 1 / cos(x), lambda x: sec(x) * tan(x), name="sec")
csc: Any = op(lambda x: 1 / sin(x), lambda x: -csc(x) * cot(x), name="csc")
cot: Any = op(lambda x: cos(x) / sin(x), lambda x: -(csc(x) ** 2), name="cot")
sech: Any = op(lambda x: 1 / cosh(x), lambda x: -sech(x) * tanh(x), name="sech")
csch: Any = op(lambda x: 1 / sinh(x), lambda x: -csch(x) * coth(x), name="csch")
coth: Any = op(lambda x: 1 / tanh(x), lambda x: -(csch(x) ** 2), name="coth")
_INVERSES = [
    op(np.arcsinh, lambda x: 1 / sqrt(x**2 + 1), name="asinh"),
    op(np.arccosh, lambda x: 1 / sqrt(x**2 - 1), name="acosh"),
    op(lambda x: acos(1 / x), lambda x: 1 / (abs(x) * sqrt(x**2 - 1)), name="asec"),
    op(lambda x: asin(1 / x), lambda x: -1 / (abs(x) * sqrt(x**2 - 1)), name="acsc"),
    op(lambda x: atan(1 / x), lambda x: -1 / (1 + x**2), name="acot"),
    op(lambda x: np.arccosh(1 / x), lambda x: -1 / (x * sqrt(1 - x**2)), name="asech"),
    op(lambda x: np.arcsinh(1 / x), lambda x: -1 / (abs(x) * sqrt(x**2 + 1)), name="acsch"),
    op(lambda x: np.arctanh(1 / x), lambda x: 1 / (1 - x**2), name="acoth"),
]
TEXTBOOK: dict[str, Op] = {each.op.name: each.op for each in (sec, csc, cot, sech, csch, coth, *_INVERSES)}


def _real_root(x: float, index: float) -> float:
    """Unlike x ** (1 / 3), the cube root of a negative number is real."""
    return -((-x) ** (1 / index)) if x < 0 and index % 2 else np.power(x, 1 / index)


root: Any = op(_real_root, lambda x, index: [1 / (index * root(x ** (index - 1), index)), 0], name="root")
ROOT: Op = root.op  # its index is a whole number
LOG_TO_A_BASE = op(
    lambda x, base: log(x) / log(base),
    lambda x, base: [1 / (x * log(base)), -log(x) / (base * log(base) ** 2)],
    name="log",
).op

_TRIGONOMETRY = {name: name for name in ("sin", "cos", "tan", "sec", "csc", "cot")}
_TRIGONOMETRY |= {f"{name}h": f"{name}h" for name in _TRIGONOMETRY}
_TRIGONOMETRY |= {"cosec": "csc", "cosech": "csch", "sen": "sin", "tg": "tan", "ctg": "cot", "cotg": "cot"}
_TRIGONOMETRY |= {"cotan": "cot"}

# Every spelling, in lower case.
OP_NAMED = {name: OPS[name.upper()] for name in FUNCTIONS} | TEXTBOOK
INVERSE_OF = {spelling: OP_NAMED[f"a{name}"] for spelling, name in _TRIGONOMETRY.items()}
OP_NAMED |= {spelling: OP_NAMED[name] for spelling, name in _TRIGONOMETRY.items()}
OP_NAMED |= {f"arc{spelling}": inverse for spelling, inverse in INVERSE_OF.items()}
OP_NAMED |= {prefix + name: INVERSE_OF[name] for name in INVERSE_OF if name[-1] == "h" for prefix in ("ar", "arg")}
OP_NAMED |= {"ln": OP_NAMED["log"], "sgn": OP_NAMED["sign"], "arctan2": OP_NAMED["atan2"], "σ": OP_NAMED["sigmoid"]}
OP_NAMED |= {"abs": choices.ABS, "max": choices.MAX, "min": choices.MIN, "where": choices.WHERE}
OP_NAMED |= {"round": rounding.ROUND, "root": ROOT, "cbrt": ROOT, "step": choices.WHERE, "heaviside": choices.WHERE}
OP_NAMED |= {"pow_": OPS["POWER"], "square_": OPS["POWER"], "clip_": choices.WHERE}


def is_unknown(head: object) -> bool:
    """Whether `head` is a function of which only the name is known."""
    return isinstance(head, Op) and head in _UNKNOWN


_UNKNOWN: set[Op] = set()


@cache
def unknown_function(name: str) -> Op:
    """The f of f(x), or f′, or f′′. So that answers can be compared, it has the values of some unremarkable curve."""
    order, seed = name.count("′"), zlib.crc32(name.rstrip("′").encode()) % 997 / 997
    waves = (0.9 + seed, 1 + seed), (0.37 * (1 + seed), 5 * seed)

    def value(x: float) -> float:
        return sum(speed**order * math.sin(speed * x + phase + order * math.pi / 2) for speed, phase in waves)

    slope: Callable[..., Any] = lambda x: evaluate(unknown_function(f"{name}′"), x)  # noqa: E731
    _UNKNOWN.add(made := op(value, slope, name=name).op)
    return made
