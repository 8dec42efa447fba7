"""A number that comes from the row alone. Eagerly it would be a float; in a trace it has to be a Value."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from ...core.op import Op
from ...value import Value
from .refusals import NotCompilable, users_line

_data: ContextVar[list[Value]] = ContextVar("data")
_set_class = vars(object)["__class__"].__set__


def as_datum(value: Value) -> Value:
    """`value`, marked for as long as `marking_data` lasts."""
    if (marked := _data.get(None)) is not None:
        marked.append(value)
        _set_class(value, Datum)
    return value


@contextmanager
def marking_data() -> Iterator[list[Value]]:
    """Afterwards they are ordinary Values again, which the compiler hashes far more quickly."""
    token = _data.set(marked := list[Value]())
    try:
        yield marked
    finally:
        with suppress(ValueError):  # after Ctrl-C, this may run only when the recording's context has gone
            _data.reset(token)
        for value in marked:
            _set_class(value, Value)


def _is_asked_by_us() -> bool:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") == "abc":
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).startswith("cleargrad.")


def _inherited(result: Any) -> Any:
    if type(result) is not Value:
        return result
    for operand in result.operands:
        if type(operand) is not Datum and not operand.is_constant:
            return result
    return as_datum(result)


def _operator(method: Callable[..., Any], *, is_reflected: bool = False) -> Callable[..., Any]:
    def operate(self: Value, *other: object) -> object:
        if is_reflected and isinstance(other[0], Value):
            return NotImplemented  # Python asks a subclass first, but the other's own operator is quicker
        return _inherited(method(self, *other))

    return operate


class Datum(Value):
    """Other people's code must not be able to tell it from a float, and go on as if that made no difference."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this."""
        return Datum if _is_asked_by_us() else float

    def __hash__(self) -> int:
        """A float is found in a dict or a set by its number, and a Value by its identity."""
        if _is_asked_by_us():
            return object.__hash__(self)
        raise NotCompilable(
            "cannot compile looking up a number from the row in a dict or a set. Use cg.pick(options, index), "
            "or compare it, as in cg.where((x == 2) | (x == 3), a, b)."
        ).at(users_line(sys._getframe()))

    def _apply(self, op: Op, operands: tuple[Value, ...]) -> Any:
        return _inherited(super()._apply(op, operands))

    def _apply_unary(self, op: Op) -> Any:
        return _inherited(super()._apply_unary(op))

    for _name in "add", "sub", "mul", "truediv", "pow":
        vars()[f"__{_name}__"] = _operator(getattr(Value, f"__{_name}__"))
        vars()[f"__r{_name}__"] = _operator(getattr(Value, f"__r{_name}__"), is_reflected=True)
    __neg__ = _operator(Value.__neg__)


Datum.__name__ = "Value"  # which is what Python's own messages should call it
