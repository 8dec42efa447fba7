"""Writes the instructions for a primitive, and for a *formula*: a few primitives that one kernel computes together.

A formula is a tuple of lines. Each line is a leaf, or an operation on earlier lines. For `tanh(x * w)` it is

    ((LOCAL, ()), (SHARED, ()), (MUL, (0, 1)), (TANH, (2,)))

It does not say which x and w, so all the expressions of one shape have equal formulas and can share a kernel.
"""

import math
import operator
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from ...core.primitives import Primitive
from . import vector_angles, vector_division, vector_math, vector_powers
from .emit import Var


class Source(Enum):
    """Where a formula's leaf comes from."""

    LOCAL = auto()  # a slot of local memory, with a number for each row
    SHARED = auto()  # a cell of shared memory
    ZERO = auto()

    __hash__ = object.__hash__


class SmallPower(NamedTuple):
    """A power that needs no call to the C library."""

    exponent: float


LineKind = Source | Primitive | SmallPower
Line = tuple[LineKind, tuple[int, ...]]
Formula = tuple[Line, ...]


def as_number(x: Var) -> Var:
    """True and false as 1 and 0."""
    return x if x.is_float else x.select(1.0, 0.0)


def _as_truth(x: Var) -> Var:
    return x.differs(0.0) if x.is_float else x


def _extreme(beats: Callable[[Var, Var], Var], a: Var, b: Var) -> Var:
    return (beats(b, a) | b.differs(b)).select(b, a)  # a NaN on either side wins


_ON_TRUTHS: dict[Primitive, Callable[..., Var]] = {
    Primitive.AND: operator.and_,
    Primitive.OR: operator.or_,
    Primitive.NOT: operator.invert,
}
_ON_NUMBERS: dict[Primitive, Callable[..., Var]] = {
    Primitive.ADD: operator.add,
    Primitive.SUM: operator.add,
    Primitive.SUB: operator.sub,
    Primitive.MUL: operator.mul,
    Primitive.DIV: operator.truediv,
    Primitive.NEG: operator.neg,
    Primitive.ABS: operator.abs,
    Primitive.LT: operator.lt,
    Primitive.LE: operator.le,
    Primitive.EQ: Var.equals,
    Primitive.NE: Var.differs,
    Primitive.MAX: partial(_extreme, operator.gt),
    Primitive.MIN: partial(_extreme, operator.lt),
    Primitive.GATE: lambda gate, factor: gate.equals(0.0).select(0.0, gate * factor),
    Primitive.FINITE: lambda x: (abs(x) < math.inf).select(x, 0.0),
    Primitive.FLOOR: lambda x: x.intrinsic("floor"),
    Primitive.SQRT: lambda x: x.intrinsic("sqrt"),
    Primitive.ROUND: lambda x: x.intrinsic("rint"),
}


def compute(kind: Primitive | SmallPower, *arguments: Var) -> Var:
    """Write one operation.

    A function that is not listed above is looked up by its name in the `vector_` modules, and then in the C library.
    """
    if kind is Primitive.WHERE:
        return _as_truth(arguments[0]).select(*map(as_number, arguments[1:]))
    if kind in _ON_TRUTHS:
        return _ON_TRUTHS[kind](*map(_as_truth, arguments))
    x, *others = map(as_number, arguments)
    if kind is Primitive.DOT:  # one term of it, and the sum so far
        return x.multiply_add(*others)
    if isinstance(kind, SmallPower):
        return vector_powers.small_power(x, kind.exponent)
    if kind in _ON_NUMBERS:
        return _ON_NUMBERS[kind](x, *others)
    for module in vector_math, vector_angles, vector_powers, vector_division:
        if function := getattr(module, str(kind), None):
            return function(x, *others)
    return x.library_call(str(kind), *others)


def evaluate(formula: Formula, load: Callable[[Source], Var]) -> list[Var]:
    """Write a formula, and give the result of each line. `load` is called for each leaf in turn."""
    lines: list[Var] = []
    for kind, earlier in formula:
        lines.append(load(kind) if isinstance(kind, Source) else compute(kind, *(lines[index] for index in earlier)))
    return lines


def cost(formula: Sequence[Line]) -> int:
    """Roughly, a formula's count of vector instructions."""
    return sum(kind.cost if isinstance(kind, Primitive) else 1 for kind, _ in formula)
