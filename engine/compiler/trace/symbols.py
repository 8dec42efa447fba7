"""Symbols stand where floats would, and write down the arithmetic that is done to them.

Constants stay plain floats, so Python itself folds them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NoReturn, cast

from ...numbers.conversion import is_number
from ...numbers.primitives import LOGICAL, Primitive
from ...numbers.recorders import OFF, PLAIN, Number, Unknown
from ...ops.methods import MoreMethods
from ...ops.numpy_names import ON_NUMBERS
from ...ops.rounding import round_to
from ...ops.table import SPELLINGS
from ..ir.program import Arguments
from .recording import Recording
from .refusals import NotCompilable, left_over

ADD, SUM, MAX, MIN, GATE, PICK, WHERE, NEG, ABS = (
    Primitive[name] for name in ("ADD", "SUM", "MAX", "MIN", "GATE", "PICK", "WHERE", "NEG", "ABS")
)


def position_of(number: Number, recording: Recording) -> int:
    """Where a symbol or a constant is."""
    if type(number) is not Symbol:
        return recording.constant(number)
    if number.recording is not recording:
        raise left_over()
    return number.position


def positions_of(numbers: Sequence[Number], recording: Recording) -> Arguments:
    """The same for many."""
    return tuple(
        [
            number.position
            if type(number) is Symbol and number.recording is recording
            else position_of(number, recording)
            for number in numbers
        ]
    )


def _operator(kind: Primitive, *, swap: bool = False, neutral: float | None = None) -> Callable[[Symbol, object], Any]:
    def method(self: Symbol, other: object) -> object:
        recording = self.recording
        if type(other) is Symbol and other.recording is recording:
            a, b = self.position, other.position
        elif type(other) in PLAIN or is_number(other):
            if type(other) is not Symbol and other == neutral:
                return self
            a, b = self.position, position_of(cast(Number, other), recording)
        else:
            return NotImplemented
        return Symbol(recording, recording.emit(kind, (b, a) if swap else (a, b)))

    return method


def _refusal(what: str, advice: str) -> Callable[..., NoReturn]:
    def method(self: Symbol, *_: object) -> NoReturn:
        self.recording.undecidable(
            self.position,
            f"cannot compile {what} a number that depends on the row or on a parameter: it would be worked out "
            f"once and reused for every row. {advice}",
        )

    return method


if TYPE_CHECKING:  # a Symbol goes wherever a Number does

    class _Number(Any): ...
else:
    _Number = Unknown


class Symbol(_Number):
    """The number at one position of a recording."""

    __slots__ = ("recording", "position")

    def __init__(self, recording: Recording, position: int) -> None:
        self.recording = recording
        self.position = position

    def _emit(self, kind: Primitive, *arguments: Number) -> Symbol:
        recording = self.recording
        return Symbol(recording, recording.emit(kind, positions_of(arguments, recording)))

    def _record(self, primitive: Enum, *arguments: Number) -> Number:
        kind, first, recording = cast(Primitive, primitive), arguments[0], self.recording
        if len(arguments) == 1:
            return self if kind in (SUM, MAX, MIN) else Symbol(recording, recording.emit(kind, (self.position,)))
        if type(first) is not Symbol:
            if kind is GATE:
                return first * arguments[1] if first else 0.0
            if kind is PICK:
                return arguments[1 + int(first)]
        elif kind is WHERE and (arguments[1] is OFF or arguments[2] is OFF):
            if first._is_logical() and type(arguments[1]) is float and arguments[1] == 1:
                return first  # as a slope, true or false is a switch already
            switch = self._emit(kind, *arguments)
            recording.switches[switch.position] = arguments[2] is OFF
            return switch
        return self._emit(ADD if kind is SUM and len(arguments) == 2 else kind, *arguments)

    def _require(self) -> None:
        self.recording.requirements.append(self.position)

    def _is_on(self) -> Number:
        if self.position not in self.recording.switches:
            return self if self._is_logical() else True
        condition = Symbol(self.recording, self.recording.operations[self.position].arguments[0])
        return condition != 0 if self.recording.switches[self.position] else condition == 0

    def _is_logical(self) -> bool:
        return self.recording.operations[self.position].kind in LOGICAL

    __add__, __radd__ = _operator(Primitive.ADD), _operator(Primitive.ADD, swap=True)
    __sub__, __rsub__ = _operator(Primitive.SUB, neutral=0), _operator(Primitive.SUB, swap=True)
    __mul__, __rmul__ = _operator(Primitive.MUL, neutral=1), _operator(Primitive.MUL, swap=True, neutral=1)
    __truediv__, __rtruediv__ = _operator(Primitive.DIV, neutral=1), _operator(Primitive.DIV, swap=True)
    _power, __rpow__ = _operator(Primitive.POW, neutral=1), _operator(Primitive.POW, swap=True)
    __lt__, __gt__ = _operator(Primitive.LT), _operator(Primitive.LT, swap=True)
    __le__, __ge__ = _operator(Primitive.LE), _operator(Primitive.LE, swap=True)
    _equal, _unequal = _operator(Primitive.EQ), _operator(Primitive.NE)
    __and__ = __rand__ = _operator(Primitive.AND)
    __or__ = __ror__ = _operator(Primitive.OR)
    __xor__ = __rxor__ = _unequal
    __hash__ = None  # type: ignore[assignment]

    def __pow__(self, exponent: object) -> Number:
        return 1.0 if _is_zero(exponent) else self._power(exponent)

    def __eq__(self, other: object) -> Symbol:  # type: ignore[override]
        return self._emit(Primitive.NOT, self) if _is_zero(other) and self._is_logical() else self._equal(other)

    def __ne__(self, other: object) -> Symbol:  # type: ignore[override]
        return self if _is_zero(other) and self._is_logical() else self._unequal(other)

    def __invert__(self) -> NoReturn:
        raise NotCompilable("cannot compile `~` on a condition: in Python, ~True is -2. Write `condition == False`.")

    def __neg__(self) -> Symbol:
        return Symbol(self.recording, self.recording.emit(NEG, (self.position,)))

    def __pos__(self) -> Symbol:
        return self

    def __abs__(self) -> Symbol:
        operation = self.recording.operations[self.position]
        # |−x| is |x|, so that σ(x) and σ(−x) share their exponential.
        arguments = operation.arguments if operation.kind is NEG else (self.position,)
        return Symbol(self.recording, self.recording.emit(ABS, arguments))

    __bool__ = _refusal(
        "an `if`, `and`, `or`, `max` or `min` on",
        "Use cg.where(condition, a, b), cg.max, cg.min or cg.clip, and join conditions with & and |.",
    )
    __round__ = round_to
    __float__ = __floor__ = __ceil__ = __mod__ = __floordiv__ = _refusal(
        "`float`, `%` or a `math` function of", "Use the cg. function, such as cg.exp, or cg.where."
    )
    __int__ = __index__ = _refusal("`int` of, or indexing by,", "Use cg.pick(sequence, index).")

    __array_ufunc__, __array_function__ = MoreMethods.__array_ufunc__, MoreMethods.__array_function__
    # On a plain object array, NumPy calls number.exp() for np.exp, and so on.
    vars().update({name: function for name, function in SPELLINGS.items() if name in ON_NUMBERS})

    def __format__(self, _spec: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return f"<number %{self.position} of a function being compiled>"


def _is_zero(number: object) -> bool:
    return isinstance(number, float | int) and number == 0
