"""Gets the formula that a function computes, by running it on Values that hold letters in place of numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NoReturn

from .. import rules
from ..core.numbers import Number, Unknown, is_number
from ..core.op import Op
from ..core.primitives import LOGICAL, Primitive
from ..core.tracers import tracers
from ..ops import choices, rounding
from ..ops.nested import object_array
from ..ops.registry import OPS
from ..value import Value
from .terms import ZERO, Term, applied, number_term

LARGEST = 300  # numbers, letters and operations in a formula

if TYPE_CHECKING:  # a Letter goes wherever a Number does

    class _Number(Any): ...
else:
    _Number = Unknown


def too_long(detail: str) -> ValueError:
    """The refusal of a formula for its size."""
    return ValueError(f"this formula is too long to work on paper: {detail}. cg.grad gives its slope at any point.")


def _operator(head: Op | Primitive, swap: bool = False) -> Callable[[Letter, object], Any]:
    def method(self: Letter, other: object) -> object:
        if not is_number(other):
            return NotImplemented
        pair = (other, self) if swap else (self, other)
        if isinstance(head, Primitive) and not isinstance(other, Letter) and math.isinf(other):
            return head.on_floats(*(number if number is other else 0.0 for number in pair))  # on paper, all is finite
        return Letter(Term(head, *map(term_of, pair)))

    return method


class Letter(_Number):
    """A number that is known only as a formula."""

    __slots__ = ("term",)
    _goes_by_name = True

    def __init__(self, term: Term) -> None:
        self.term = term

    def _record(self, primitive: Enum, *arguments: Number) -> Number:
        terms = list(map(term_of, arguments))
        if isinstance(primitive, Primitive) and primitive in LOGICAL:
            return Letter(Term(primitive, *terms))
        if primitive is Primitive.ROUND:
            return Letter(Term(rounding.ROUND, *terms, ZERO))
        return Letter(applied(rules.MULTIPLY if primitive is Primitive.GATE else OPS[primitive.name], terms))

    def _require(self) -> None:
        """A formula holds wherever its checks do."""

    def _is_logical(self) -> bool:
        return self.term.head in LOGICAL

    def _is_on(self) -> Number:
        return True

    __add__, __radd__ = _operator(rules.ADD), _operator(rules.ADD, swap=True)
    __sub__, __rsub__ = _operator(rules.SUBTRACT), _operator(rules.SUBTRACT, swap=True)
    __mul__, __rmul__ = _operator(rules.MULTIPLY), _operator(rules.MULTIPLY, swap=True)
    __truediv__, __rtruediv__ = _operator(rules.DIVIDE), _operator(rules.DIVIDE, swap=True)
    __pow__, __rpow__ = _operator(rules.POWER), _operator(rules.POWER, swap=True)
    __lt__, __gt__ = _operator(Primitive.LT), _operator(Primitive.LT, swap=True)
    __le__, __ge__ = _operator(Primitive.LE), _operator(Primitive.LE, swap=True)
    __eq__, __ne__ = _operator(Primitive.EQ), _operator(Primitive.NE)  # type: ignore[assignment]
    __and__ = __rand__ = _operator(Primitive.AND)
    __or__ = __ror__ = _operator(Primitive.OR)
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> Letter:
        return Letter(-self.term)

    def __abs__(self) -> Letter:
        return Letter(Term(choices.ABS, self.term))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "on paper a variable has no number, so Python's `if`, `max` and `min` cannot choose. "
            "Use cg.where(condition, a, b), cg.max or cg.min."
        )

    def __float__(self) -> float:
        if self.term.variables:
            raise TypeError("on paper a variable has no number. Use cg. functions, such as cg.exp for math.exp.")
        return self.term.at({})

    def __int__(self) -> int:
        return int(float(self))


def term_of(number: object) -> Term:
    """The formula of a Letter, a Value or a plain number."""
    number = _Reading().read(number) if isinstance(number, Value) else number
    return number.term if isinstance(number, Letter) else number_term(float(number))  # type: ignore[arg-type]


def _holding(term: Term) -> Value:
    """A Value that stands for `term`."""
    return Value(Letter(term))


class _Reading:
    """A `Tracer`. An op's own arithmetic is shaped by rounding, so here a Value answers with the op's name."""

    def read(self, value: Value) -> Number:
        if not isinstance(value._data, Letter) or value.op is None:
            return value._data
        terms = list(map(term_of, value.inputs))
        if (size := sum(term.size for term in terms)) >= LARGEST:
            raise too_long(f"it has over {size:,} numbers, letters and operations, and the limit is {LARGEST}")
        if any(operand.is_constant and not _is_flat(term) for operand, term in zip(value.operands, terms)):
            raise TypeError(
                "this function computes with a variable's .data, which cuts the gradient: on paper it cannot"
            )
        return Letter(applied(value.op, terms))

    def read_all(self, values: Sequence[Value]) -> list[Number]:
        return list(map(self.read, values))

    def before_writing(self, _value: object) -> None:
        """It minds nothing that other code does."""

    seen_elsewhere = before_writing


def _is_flat(term: Term) -> bool:
    """Whether its variables are only in conditions."""
    return not term.variables or term.head in LOGICAL or (bool(term.operands) and all(map(_is_flat, term.operands)))


def terms_from(function: Callable[..., Any], arguments: Sequence[Term]) -> list[Term]:
    """What `function` gives for these."""
    if tracers.has_one_here():
        raise TypeError("cg.derive cannot be used inside a function that is being compiled or derived")

    def call() -> list[Term]:
        returned = function(*map(_holding, arguments))
        if returned is None:
            raise TypeError("the function to derive returned None; is a `return` missing?")
        return list(map(term_of, object_array(returned).flat))

    return tracers.run(_Reading(), call)
