"""A number that comes from the row alone. Eagerly it would be a float; in a trace it has to be a Value."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ...ops.op import Op
from ...value import Value
from .refusals import NotCompilable, Place, users_line

_data: ContextVar[list[Value]] = ContextVar("data")
_refusals: ContextVar[list[tuple[NotCompilable, Place | None]]] = ContextVar("refusals")


def as_datum(value: Value) -> Value:
    """`value`, marked for as long as `marking_data` lasts."""
    if (marked := _data.get(None)) is not None:
        marked.append(value)
        value.__class__ = Datum
    return value


@contextmanager
def marking_data() -> Iterator[None]:
    """Afterwards they are ordinary Values again, which the compiler hashes far more quickly."""
    marked, refusals = list[Value](), list[tuple[NotCompilable, Place | None]]()
    data_token, refusals_token = _data.set(marked), _refusals.set(refusals)
    try:
        yield
        if refusals:  # the code that looked it up took the error for "not found"
            refusal, place = refusals[0]
            raise refusal.with_traceback(None).at(place)
    finally:
        _data.reset(data_token)
        _refusals.reset(refusals_token)
        for value in marked:
            value.__class__ = Value


def _inherited(result: Any) -> Any:
    is_datum = type(result) is Value and all(type(part) is Datum or part.is_constant for part in result.operands)
    return as_datum(result) if is_datum else result


def _operator(method: Callable[..., Any], *, is_reflected: bool = False) -> Callable[..., Any]:
    def operate(self: Value, *other: object) -> object:
        if is_reflected and isinstance(other[0], Value):
            return NotImplemented  # Python asks a subclass first, but the other's own operator is quicker
        return _inherited(method(self, *other))

    return operate


class Datum(Value):
    """A float is found in a dict or a set by its number and a Value by its identity, so this refuses to be."""

    __slots__ = ()

    def __hash__(self) -> int:
        if str(sys._getframe(1).f_globals.get("__name__")).startswith("cleargrad."):
            return object.__hash__(self)
        refusal = NotCompilable(
            "cannot compile looking up a number from the row in a dict or a set. Use cg.pick(options, index), "
            "or compare it, as in cg.where((x == 2) | (x == 3), a, b)."
        )
        _refusals.get([]).append((refusal, users_line(sys._getframe())))
        raise refusal

    def _apply(self, op: Op, operands: tuple[Value, ...]) -> Any:
        return _inherited(super()._apply(op, operands))

    for _name in "add", "sub", "mul", "truediv", "pow":
        vars()[f"__{_name}__"] = _operator(getattr(Value, f"__{_name}__"))
        vars()[f"__r{_name}__"] = _operator(getattr(Value, f"__r{_name}__"), is_reflected=True)
    __neg__, _transform = _operator(Value.__neg__), _operator(Value._transform)


Datum.__name__ = "Value"  # which is what Python's own messages should call it
