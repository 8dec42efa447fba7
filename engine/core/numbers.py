"""What counts as a number, and what may stand where a float would.

Given a `Recorder` in place of a float, arithmetic asks it to record the operation. That is how one rule serves
three purposes: on floats it is the backward pass, on Values a higher derivative, and on the compiler's symbols a
compiled backward pass. So `product_rule(3.0, 2.0)` gives two floats, and `product_rule(w, x)` two Values.
"""

import numbers
from collections.abc import Sequence
from enum import Enum
from operator import countOf
from typing import Any, TypeGuard, cast

import numpy as np

# Type checkers take this for a float. At run time it may also be a Recorder, which does the same arithmetic.
Number = float
PLAIN = frozenset({float, int, bool})  # `type(x) in PLAIN` is quicker than an isinstance that fails


class _Off(float):
    def __repr__(self) -> str:
        return "OFF"


# The local derivative along a path that is switched off. It equals 0, but not even an infinite gradient gets through.
OFF: Number = _Off()


class Recorder:
    """Takes the place of a number, and keeps a record of what is computed from it."""

    __slots__ = ()
    _rank = 0  # when two kinds of recorder meet in one operation, the higher rank records it
    _goes_by_name = False  # true on paper, where sigmoid(x) stays `sigmoid(x)` and is not worked out as arithmetic

    def _record(self, primitive: Enum, *arguments: Number) -> Number:
        raise NotImplementedError

    def _as_plain_number(self) -> Number | None:
        """Its number, if on the eager engine it would be a plain one."""
        return None


class Unknown(Recorder):
    """A number that is not known yet. A Value can hold one in place of a float."""

    __slots__ = ()

    def _require(self) -> None:
        """Note that this must turn out to be true."""
        raise NotImplementedError

    def _is_logical(self) -> bool:
        """Whether it will turn out to be true or false."""
        raise NotImplementedError

    def _is_on(self) -> Number:
        """Whether this local derivative will turn out to be other than OFF."""
        raise NotImplementedError


def recorder_among(operands: Sequence[Number]) -> Recorder | None:
    """The recorder in charge of an operation on `operands`, or None if they are all plain."""
    if PLAIN.issuperset(map(type, operands)):
        return None
    if len(operands) > 8 and countOf(map(type, operands), type(operands[0])) == len(operands):
        operands = operands[:1]  # they are all of one kind
    chosen = None
    for operand in operands:
        if isinstance(operand, Recorder) and (chosen is None or operand._rank > chosen._rank):
            chosen = operand
    return chosen


# The concrete types come first: checking against numbers.Real is slow.
_NUMBER_TYPES = (float, int, np.floating, np.integer, np.bool_, Unknown, numbers.Real)


def is_number(candidate: object) -> TypeGuard[Number]:
    """Whether `candidate` is one plain real number, from Python or NumPy."""
    return isinstance(candidate, _NUMBER_TYPES)


def as_number(candidate: object) -> Number:
    """`candidate` as a Python float, or a TypeError that says what to use instead."""
    if type(candidate) is float or type(candidate) is int:
        return float(candidate)
    if isinstance(candidate, np.ndarray) and candidate.ndim == 0:
        candidate = unmasked(candidate).item()
    if is_number(candidate):
        return cast(Number, candidate) if isinstance(candidate, Unknown) else float(candidate)

    if isinstance(candidate, Recorder):
        if (number := candidate._as_plain_number()) is not None:
            return number
        advice = "Use that Value itself, or its .data for the number alone."
    elif isinstance(candidate, list | tuple | np.ndarray):
        advice = "Use cg.array(...) to make one Value for each number."
    elif isinstance(candidate, complex | np.complexfloating):
        advice = "Use two Values, one for .real and one for .imag."
    else:
        advice = "Use float(...) to convert it first."
    shown = repr(candidate) if isinstance(candidate, str | complex) else type(candidate).__name__
    raise TypeError(f"a Value holds one real number, not {shown}. {advice}")


def unmasked(array: Any) -> Any:
    """`array`, unless it is a masked array that hides some numbers: most of NumPy would use them all the same."""
    if isinstance(array, np.ndarray) and hasattr(array, "mask"):
        if np.ma.is_masked(array):
            raise ValueError("a number is missing (masked). Drop the masked entries, or fill them in with .filled()")
        return np.ma.getdata(array)
    return array
