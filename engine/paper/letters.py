"""Gets the formula that a Python function computes, by running it on Values that hold letters in place of numbers.

For `lambda x: cg.sin(x) * 2`, x is a Value whose data is the Letter "x". The function builds its computation graph as
usual, and each node is then read as its op on its operands' formulas: sin(x) · 2. The engine's rules are functions too,
so this is also how their local derivatives get onto paper.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NoReturn

from ..core.numbers import Number, Unknown, is_number
from ..core.op import Op
from ..core.primitives import LOGICAL, Primitive
from ..core.tracers import tracers
from ..ops import choices, rounding
from ..ops.nested import object_array
from ..ops.registry import OPS
from ..rules import ADD, DIVIDE, MULTIPLY, POWER, SUBTRACT
from ..value import Value
from .refusals import MAX_SIZE, too_long
from .terms import ZERO, Term, applied, number_term

if TYPE_CHECKING:  # A type checker must accept a Letter wherever a float goes.

    class _Number(Any): ...
else:
    _Number = Unknown


def terms_from(function: Callable[..., object], arguments: Sequence[Term]) -> list[Term]:
    """The formula of each number that `function` returns for these arguments."""
    if tracers.has_one_here():
        raise TypeError("cg.derive cannot be used inside a function that is being compiled or derived")

    def call() -> list[Term]:
        returned = function(*[Value(Letter(term)) for term in arguments])
        if returned is None:
            raise TypeError("the function to derive returned None; is a `return` missing?")
        return list(map(_term_of, object_array(returned).flat))

    return tracers.run(_FormulaTracer(), call)


def _term_of(number: Any) -> Term:
    """The formula of a Letter, a Value or a plain number."""
    if isinstance(number, Value):
        number = number.data
    return number.term if isinstance(number, Letter) else number_term(float(number))


def _operators(head: Op | Primitive) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Letter's method for a binary operator, and the reflected one for when the Letter is on the right."""

    def method(a: object, b: object) -> object:
        if not (is_number(a) and is_number(b)):
            return NotImplemented
        numbers = [0.0 if isinstance(operand, Letter) else operand for operand in (a, b)]
        if isinstance(head, Primitive) and any(map(math.isinf, numbers)):
            return head.on_floats(*numbers)  # a letter is finite, so it compares with infinity as 0 does
        return Letter(Term(head, _term_of(a), _term_of(b)))

    return method, lambda b, a: method(a, b)


class Letter(_Number):
    """A number that is known only as a formula. `Unknown` describes the private methods."""

    __slots__ = ("term",)
    _goes_by_name = True

    def __init__(self, term: Term) -> None:
        self.term = term

    def _record(self, primitive: Enum, *arguments: Number) -> Number:
        terms = list(map(_term_of, arguments))
        if isinstance(primitive, Primitive) and primitive in LOGICAL:
            return Letter(Term(primitive, *terms))
        if primitive is Primitive.ROUND:
            return Letter(Term(rounding.ROUND, *terms, ZERO))
        return Letter(applied(MULTIPLY if primitive is Primitive.GATE else OPS[primitive.name], terms))

    def _require(self) -> None:
        """A formula is only meant for the numbers that pass the function's checks, so there is nothing to note."""

    def _is_logical(self) -> bool:
        return self.term.head in LOGICAL

    def _is_on(self) -> Number:
        return True

    __add__, __radd__ = _operators(ADD)
    __sub__, __rsub__ = _operators(SUBTRACT)
    __mul__, __rmul__ = _operators(MULTIPLY)
    __truediv__, __rtruediv__ = _operators(DIVIDE)
    __pow__, __rpow__ = _operators(POWER)
    __lt__, __gt__ = _operators(Primitive.LT)
    __le__, __ge__ = _operators(Primitive.LE)
    __eq__ = _operators(Primitive.EQ)[0]  # this also makes Letters unhashable
    __ne__ = _operators(Primitive.NE)[0]
    __and__ = __rand__ = _operators(Primitive.AND)[0]
    __or__ = __ror__ = _operators(Primitive.OR)[0]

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


class _FormulaTracer:
    """A `Tracer` that answers `value.data` with the Value's op on its operands.

    The Letter that the op computed will not do. It would show sigmoid as the arithmetic that keeps it from overflowing.
    """

    def read(self, value: Value) -> Number:
        if not isinstance(value._data, Letter) or value.op is None:
            return value._data
        terms = list(map(_term_of, value.inputs))
        size = sum(term.size for term in terms)
        if size >= MAX_SIZE:
            raise too_long(f"it has over {size:,} numbers, letters and operations, and the limit is {MAX_SIZE}")
        if any(operand.is_constant and not _is_flat(term) for operand, term in zip(value.operands, terms)):
            raise TypeError(
                "this function computes with a variable's .data, which cuts the gradient: on paper it cannot"
            )
        return Letter(applied(value.op, terms))

    def read_all(self, values: Sequence[Value]) -> list[Number]:
        return list(map(self.read, values))

    def before_writing(self, _value: object) -> None:
        """A formula is read once, so neither a write nor another thread can make it stale."""

    seen_elsewhere = before_writing


def _is_flat(term: Term) -> bool:
    """Whether its variables are only in conditions, so that its derivative is 0."""
    return not term.variables or term.head in LOGICAL or (bool(term.operands) and all(map(_is_flat, term.operands)))
