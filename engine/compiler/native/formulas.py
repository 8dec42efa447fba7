"""The primitives on vectors, and the short formulas of them that one kernel computes."""

import math
import operator
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from ...core.primitives import Primitive
from . import vector_angles, vector_math, vector_powers
from .emit import Var


class Source(Enum):
    """Where a formula's leaf comes from."""

    OWN = auto()  # the next number from the thread's own memory
    SHARED = auto()
    ZERO = auto()

    __hash__ = object.__hash__


class SmallPower(NamedTuple):
    """A power that needs no call to the C library."""

    exponent: float


# Each line of a formula is a leaf, or an operation on earlier lines: ((OWN, ()), (SHARED, ()), (MUL, (0, 1))).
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
    """One operation. A function that is not listed here is a `vector_` module's, or failing that the C library's."""
    if kind is Primitive.WHERE:
        return _as_truth(arguments[0]).select(*map(as_number, arguments[1:]))
    if kind in _ON_TRUTHS:
        return _ON_TRUTHS[kind](*map(_as_truth, arguments))
    x, *others = map(as_number, arguments)
    if kind is Primitive.DOT:  # one term of it, and the sum so far
        return x.times_plus(*others)
    if isinstance(kind, SmallPower):
        return vector_powers.small_power(x, kind.exponent)
    if kind in _ON_NUMBERS:
        return _ON_NUMBERS[kind](x, *others)
    for module in vector_math, vector_angles, vector_powers:
        if function := getattr(module, str(kind), None):
            return function(x, *others)
    return x.library_call(str(kind), *others)


def evaluate(formula: Formula, leaves: Iterator[Var], zero: Var) -> list[Var]:
    """The vector of each line."""
    lines: list[Var] = []
    for kind, earlier in formula:
        if isinstance(kind, Source):
            lines.append(zero if kind is Source.ZERO else next(leaves))
        else:
            lines.append(compute(kind, *(lines[index] for index in earlier)))
    return lines


def leaf_sources(formula: Formula) -> list[LineKind]:
    """Where each of the leaves that `evaluate` takes comes from."""
    return [kind for kind, _ in formula if kind in (Source.OWN, Source.SHARED)]


def cost(formula: Formula) -> int:
    """Roughly, its count of vector instructions."""
    return sum(kind.cost if isinstance(kind, Primitive) else 1 for kind, _ in formula)
