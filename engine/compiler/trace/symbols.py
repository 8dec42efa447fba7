"""Symbols stand where floats would, and write down the arithmetic that is done to them.

If `x` is the symbol for position 3, `x * 2.0` adds the constant and the product to the recording, and returns a symbol
for the product. Constants stay plain floats, so Python itself folds `2.0 * 3.0`. `bool(x)` and `int(x)` are questions
for branches.py. What needs an actual number, such as `float(x)`, is refused.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ...core.arithmetic import holds
from ...core.numbers import OFF, PLAIN, Number, Unknown, is_number
from ...core.primitives import LOGICAL, Primitive
from ...ops.array import NamedRow
from ...ops.methods import array_function, array_ufunc
from ...ops.numpy_names import ON_NUMBERS
from ...ops.registry import SPELLINGS
from ...ops.rounding import DIVISION_METHODS, round_as_numpy, round_to
from ..ir.program import Arguments
from .recording import Recording
from .refusals import NotCompilable, is_only_for_show, is_users, left_over, turns_into_text

ADD, SUM, MAX, MIN, GATE, PICK, WHERE, NEG, ABS = (
    Primitive[name] for name in ("ADD", "SUM", "MAX", "MIN", "GATE", "PICK", "WHERE", "NEG", "ABS")
)


def position_of(number: Number, recording: Recording) -> int:
    """The position of a symbol or of a constant."""
    if type(number) is not Symbol:
        return recording.constant(number)
    if number.recording is not recording:
        raise left_over()
    return number.position


def positions_of(numbers: Sequence[Number], recording: Recording) -> Arguments:
    """`position_of` for each number, with no call for a symbol."""
    return tuple(
        [
            number.position
            if type(number) is Symbol and number.recording is recording
            else position_of(number, recording)
            for number in numbers
        ]
    )


def _operator(kind: Primitive, *, swap: bool = False, neutral: float | None = None) -> Callable[[Symbol, object], Any]:
    """A method that records `kind`, with its operands swapped if `swap`. A `neutral` operand records nothing."""

    def method(self: Symbol, other: object) -> object:
        recording = self.recording
        if type(other) is Symbol and other.recording is recording:
            a, b = self.position, other.position
        elif type(other) is Symbol:
            raise left_over()
        elif type(other) in PLAIN or is_number(other):
            if other == neutral and not self._is_logical():  # 1 * True is a number, and no longer a condition
                return self
            a, b = self.position, recording.constant(other)  # type: ignore[arg-type]
        else:
            return NotImplemented
        return Symbol(recording, recording.emit(kind, (b, a) if swap else (a, b)))

    return method


def _connective(kind: Primitive, sign: str) -> Callable[[Symbol, object], Any]:
    """A method for `&`, `|` or `^`, which can join only conditions."""
    join = _operator(kind)

    def method(self: Symbol, other: object) -> object:
        if is_number(other) and not (self._is_logical() and is_a_condition(other)):
            raise NotCompilable(f"cannot compile `{sign}` on the bits of a number. It can join two conditions.")
        return join(self, other)

    return method


def is_a_condition(number: object) -> bool:
    """Whether it is true or false, or will turn out to be."""
    return number._is_logical() if type(number) is Symbol else isinstance(number, bool | np.bool_)


def numpys_ufunc(self: object, *arguments: Any, **options: Any) -> Any:
    """NumPy's hook, for a number that is plain on the eager engine. There, the result would be one of NumPy's."""
    result = array_ufunc(self, *arguments, **options)
    number = getattr(result, "_data", result) if type(result) is type(self) else result
    if type(number) is Symbol:
        number.recording.from_arrays.add(number.position)
    return result


def _refusal(what: str, advice: str) -> Callable[..., NoReturn]:
    """A method for a use that needs the symbol's actual number."""

    def method(self: Symbol, *_: object) -> NoReturn:
        self.recording.undecidable(self.position, _why_not(what, advice))

    return method


def _why_not(what: str, advice: str) -> str:
    return (
        f"cannot compile {what} a number that depends on the row or on a parameter: it would be worked out "
        f"once and reused for every row. {advice}"
    )


_NO_BRANCH = _why_not(
    "a library function, such as np.sort or np.argmax, that compares",
    "Use cg.where(condition, a, b), cg.max, cg.min or cg.clip.",
)
_NO_INDEX = _why_not("a library's own `int` of, or indexing by,", "Use cg.pick(sequence, index).")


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

    def _record(self, kind: Primitive, *arguments: Number) -> Number:  # type: ignore[override]
        first, recording = arguments[0], self.recording
        if len(arguments) == 1:
            return self if kind in (SUM, MAX, MIN) else Symbol(recording, recording.emit(kind, (self.position,)))
        if type(first) is not Symbol:
            if kind is GATE:
                return first * arguments[1] if first else 0.0
            if kind is PICK:
                return arguments[1 + int(first)]
        elif kind is WHERE and (arguments[1] is OFF or arguments[2] is OFF):
            if first._is_logical() and type(arguments[1]) is float and arguments[1] == 1:
                return first  # as a local derivative, true or false is a switch already
            switch = self._emit(kind, *arguments)
            recording.switches[switch.position] = arguments[2] is OFF
            return switch
        if kind is SUM and len(arguments) == 2:
            kind = ADD
        return Symbol(recording, recording.emit(kind, positions_of(arguments, recording)))  # `_emit`, less a call

    def _require(self) -> None:
        self.recording.requirements.append(self.position)

    def _is_on(self) -> Number:
        if self.position not in self.recording.switches:
            return self if self._is_logical() else True
        condition = Symbol(self.recording, self.recording.operations[self.position].arguments[0])
        return condition != 0 if self.recording.switches[self.position] else condition == 0

    def _is_logical(self) -> bool:
        return self.recording.operations[self.position].kind in LOGICAL

    _plus, __radd__ = _operator(Primitive.ADD), _operator(Primitive.ADD, swap=True)
    __sub__, __rsub__ = _operator(Primitive.SUB, neutral=0), _operator(Primitive.SUB, swap=True)
    _times, __rmul__ = _operator(Primitive.MUL, neutral=1), _operator(Primitive.MUL, swap=True, neutral=1)
    __truediv__, __rtruediv__ = _operator(Primitive.DIV, neutral=1), _operator(Primitive.DIV, swap=True)
    _power, __rpow__ = _operator(Primitive.POW, neutral=1), _operator(Primitive.POW, swap=True)
    __lt__, __gt__ = _operator(Primitive.LT), _operator(Primitive.LT, swap=True)
    __le__, __ge__ = _operator(Primitive.LE), _operator(Primitive.LE, swap=True)
    _equal, _unequal = _operator(Primitive.EQ), _operator(Primitive.NE)
    __and__ = __rand__ = _connective(Primitive.AND, "&")
    __or__ = __ror__ = _connective(Primitive.OR, "|")
    __xor__ = __rxor__ = _connective(Primitive.NE, "^")
    vars().update(DIVISION_METHODS)
    __hash__ = None  # type: ignore[assignment]

    def __add__(self, other: object) -> Symbol:
        recording = self.recording
        if recording.operations[self.position].kind in LOGICAL and is_a_condition(other):
            conditions = (each.position for each in (self, other) if type(each) is Symbol)
            is_numpys = any(map(recording.may_be_numpys, conditions))
            if is_numpys and is_users(sys._getframe(1)):  # np.sum and its kin do count them
                raise NotCompilable(
                    "cannot compile `+` between two conditions on NumPy's or a scan's numbers: "
                    "in NumPy, True + True is True. Write `a | b` for either one, or `1 * a + 1 * b` to count them."
                )
        return self._plus(other)

    def __mul__(self, other: object) -> Symbol:
        if type(other) is Symbol and self._is_logical() and other._is_logical():
            return self & other
        return self._times(other)

    def __pow__(self, exponent: object) -> Number:
        return 1.0 if _is_zero(exponent) else self._power(exponent)

    def __eq__(self, other: object) -> Symbol:  # type: ignore[override]
        return self._emit(Primitive.NOT, self) if _is_zero(other) and self._is_logical() else self._equal(other)

    def __ne__(self, other: object) -> Symbol:  # type: ignore[override]
        return self if _is_zero(other) and self._is_logical() else self._unequal(other)

    def __invert__(self) -> NoReturn:
        raise NotCompilable(
            "cannot compile `~` on a condition: on a Python bool, ~True is -2. Write `condition == False`."
        )

    def __neg__(self) -> Symbol:
        return self._emit(NEG, self)

    def __pos__(self) -> Symbol:
        return self

    def __abs__(self) -> Symbol:
        operation = self.recording.operations[self.position]
        # |−x| is |x|, so that σ(x) and σ(−x) share their exponential.
        arguments = operation.arguments if operation.kind is NEG else (self.position,)
        return Symbol(self.recording, self.recording.emit(ABS, arguments))

    def __bool__(self) -> bool:
        return bool(self.recording.decide(self, False, _NO_BRANCH))

    def __index__(self) -> int:
        if sys._getframe(1).f_code is NamedRow.__getitem__.__code__:
            raise TypeError("an Array looks a symbol up by itself")
        return int(self.recording.decide(self, True, _NO_INDEX))

    def __int__(self) -> int:
        is_whole = self._is_logical() or self.recording.is_whole(self.position)
        whole = self if is_whole else ON_NUMBERS["trunc"](self)
        return int(self.recording.decide(whole, True, _NO_INDEX))

    def __round__(self, digits: int | None = None) -> Any:
        rounded = round_to(self, digits)
        # At a near tie, NumPy's numbers round by another rule than Python's. Only the eager engine knows which it has.
        if digits and self.recording.may_be_numpys(self.position):
            holds((rounded == round_as_numpy(self, digits)) | (self != self))
        return rounded

    _refuse_digits = __floor__ = __ceil__ = _refusal(
        "`float` or this `math` function of", "Use the cg. function, such as cg.exp, or cg.where."
    )

    def __float__(self) -> float:
        return float(bool(self)) if self._is_logical() else self._refuse_digits()

    __array_ufunc__, __array_function__ = numpys_ufunc, array_function
    # On a plain object array, NumPy calls number.exp() for np.exp, and so on.
    vars().update({name: function for name, function in SPELLINGS.items() if name in ON_NUMBERS})

    def __format__(self, _spec: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        recording, branches = self.recording, self.recording.branches
        is_allowed = recording.allows_text and (not branches or is_only_for_show(sys._getframe(1)))
        if not (is_allowed or (branches and branches.allows_text())):
            raise turns_into_text()
        return f"<number %{self.position} of a function being compiled>"


def _is_zero(number: object) -> bool:
    return isinstance(number, float | int) and number == 0
