"""Symbols stand where floats would, and write down the arithmetic that is done to them.

Constants stay plain floats, so Python itself folds them. An operation that was recorded before is reused.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np

from ..conversion import each, is_number
from ..primitives import Number, Unknown
from .program import BEFORE, LOGICAL, Operation

MOST_OPERANDS = 2_000_000
_LEFT_OVER = (
    "this Value was made while a function was being compiled, and holds no number. "
    "A function that is compiled, as by predict or fit, must not keep Values from one call for the next."
)


class Recording:
    """A program as it is being written. Its methods take and give positions in that program."""

    def __init__(self, undecidable: Callable[[int, str], NoReturn]) -> None:
        self.operations: list[Operation] = []
        self.stages: list[int] = []
        self.details: dict[int, Any] = {}
        self.requirements: list[int] = []
        self.switches: set[int] = set()  # the `where`s that have False, a cut path, as one branch
        self.undecidable = undecidable  # called when Python needs the actual number of a symbol
        self.room, self.is_open = 0.0, False
        self._known: dict[Any, int] = {}

    @contextmanager
    def open(self, room: float = math.inf) -> Iterator[None]:
        """Only within this may operations be added, with at most `room` arguments among them."""
        self.room, self.is_open = room, True
        try:
            yield
        finally:
            self.room, self.is_open = 0.0, False

    def leaf(self, kind: str, stage: int, detail: Any = None) -> int:
        """A new number that comes from outside the program."""
        position = len(self.operations)
        self.operations.append((kind, ()))
        self.stages.append(stage)
        if detail is not None:
            self.details[position] = detail
        return position

    def position(self, number: Number) -> int:
        """Where a symbol or a constant is."""
        if type(number) is Symbol:
            if number.recording is not self:
                raise TypeError(_LEFT_OVER)
            return number.position
        number = float(number)
        key = number if number and number == number else repr(number)  # keeps -0.0 apart from 0.0
        position = self._known.get(key)
        if position is None:
            position = self._known[key] = self.leaf("constant", BEFORE, number)
        return position

    def emit(self, kind: str, arguments: tuple[int, ...], stage: int = BEFORE) -> int:
        """Where this operation is, after adding it if it is new. Its stage is at least `stage`."""
        operation, stages = (kind, arguments), self.stages
        following = len(stages)
        position = self._known.setdefault(operation, following)
        if position == following:
            for argument in arguments:
                if stages[argument] > stage:
                    stage = stages[argument]
            self.operations.append(operation)
            stages.append(stage)
        self.room -= len(arguments)
        if self.room < 0:
            if not self.is_open:
                raise TypeError(_LEFT_OVER)
            raise ValueError(
                f"the function is too large to compile: one row takes more than {MOST_OPERANDS // 2:,} operations, "
                "counting each term of a dot. If it loops over the data, write it for one row and pass arrays."
            )
        return position

    def is_logical(self, position: int) -> bool:
        """Whether the operation there gives true or false."""
        return self.operations[position][0] in LOGICAL


def _operator(kind: str, *, swap: bool = False, neutral: float | None = None) -> Callable[[Symbol, Any], Any]:
    def method(self: Symbol, other: Any) -> Any:
        if type(other) is not Symbol:
            if isinstance(other, np.ndarray):
                python = getattr(operator, {"div": "truediv", "and": "and_", "or": "or_"}.get(kind, kind))
                return each(python, other, self) if swap else each(python, self, other)
            if not is_number(other):
                return NotImplemented
            if other == neutral:
                return self
        recording = self.recording
        a, b = self.position, recording.position(other)
        return Symbol(recording, recording.emit(kind, (b, a) if swap else (a, b)))

    return method


def _refusal(what: str, advice: str) -> Callable[..., NoReturn]:
    def method(self: Symbol, *_: Any) -> NoReturn:
        self.recording.undecidable(
            self.position,
            f"cannot compile {what} a number that depends on the row or on a parameter: it would be worked out "
            f"once and reused for every row. {advice}",
        )

    return method


class Symbol(Unknown):
    """The number at one position of a recording."""

    __slots__ = ("recording", "position")

    def __init__(self, recording: Recording, position: int) -> None:
        self.recording = recording
        self.position = position

    def _emit(self, kind: str, *arguments: Number) -> Symbol:
        recording = self.recording
        return Symbol(recording, recording.emit(kind, tuple(map(recording.position, arguments))))

    def _record(self, name: str, *arguments: Number) -> Number:
        first, recording = arguments[0], self.recording
        if name == "require":
            return recording.requirements.append(self.position)
        if len(arguments) == 1:
            return self if name in ("sum", "max", "min") else Symbol(recording, recording.emit(name, (self.position,)))
        if name == "gate" and type(first) is not Symbol:
            return first * arguments[1] if first else 0.0
        if name == "pick" and type(first) is not Symbol:
            return arguments[1 + int(first)]
        result = self._emit("add" if name == "sum" and len(arguments) == 2 else name, *arguments)
        if name == "where" and (arguments[1] is False or arguments[2] is False):
            self.recording.switches.add(result.position)
        return result

    __add__, __radd__ = _operator("add"), _operator("add", swap=True)
    __sub__, __rsub__ = _operator("sub", neutral=0), _operator("sub", swap=True)
    __mul__, __rmul__ = _operator("mul", neutral=1), _operator("mul", swap=True, neutral=1)
    __truediv__, __rtruediv__ = _operator("div", neutral=1), _operator("div", swap=True)
    _power, __rpow__ = _operator("pow", neutral=1), _operator("pow", swap=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", swap=True)
    __le__, __ge__ = _operator("le"), _operator("le", swap=True)
    _equal, _unequal = _operator("eq"), _operator("ne")
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __xor__ = __rxor__ = _unequal
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 50

    def __pow__(self, exponent: Any) -> Number:
        return 1.0 if _is_zero(exponent) else self._power(exponent)

    def __eq__(self, other: Any) -> Any:
        return ~self if _is_zero(other) and self.recording.is_logical(self.position) else self._equal(other)

    def __ne__(self, other: Any) -> Any:
        return self if _is_zero(other) and self.recording.is_logical(self.position) else self._unequal(other)

    def __invert__(self) -> Symbol:
        return self._emit("not", self)

    def __neg__(self) -> Symbol:
        return self._emit("neg", self)

    def __pos__(self) -> Symbol:
        return self

    def __abs__(self) -> Symbol:
        return self._emit("abs", self)

    __bool__ = _refusal(
        "an `if`, `and`, `or`, `max` or `min` on",
        "Use cg.where(condition, a, b), cg.max, cg.min or cg.clip, and join conditions with & and |. "
        "To compare a whole array, compare its entries one by one.",
    )
    __float__ = __round__ = __floor__ = __ceil__ = __mod__ = __floordiv__ = _refusal(
        "`float`, `round` or a `math` function of", "Use the cg. function, such as cg.exp, or cg.where."
    )
    __int__ = __index__ = _refusal("`int` of, or indexing by,", "Use cg.pick(sequence, index).")

    def __getattr__(self, name: str) -> Callable[[], Symbol]:
        # NumPy calls number.exp() for np.exp(number), and so on.
        kind = name.replace("arc", "a")
        if kind not in ("exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "acos", "atan", "tanh"):
            raise AttributeError(name)
        return lambda: self._emit(kind, self)

    def __format__(self, _spec: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return f"<number %{self.position} of a function being compiled>"


def _is_zero(number: Any) -> bool:
    return isinstance(number, float | int) and number == 0


def is_finite(recording: Recording, position: int) -> bool:
    """Whether the operation there is a constant other than inf or NaN."""
    return recording.operations[position][0] == "constant" and math.isfinite(recording.details[position])
