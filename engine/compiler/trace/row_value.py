"""`RowValue`: a number that comes from the row alone, while a function is being recorded.

Eagerly such a number is a float, but in a trace it has to be a Value. The user's code must not go another way for that
reason. So `isinstance(x, float)` is true of it, and `{2: a}.get(x)`, which would quietly find nothing, is refused.
"""

import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ...core.graph import forward_order
from ...data.dependence import variables_in_play
from ...ops.rounding import round_to
from ...value import Value
from .refusals import NotCompilable, users_line_now
from .symbols import numpys_ufunc

_marked: ContextVar[list[Value]] = ContextVar("marked")
_set_class = vars(object)["__class__"].__set__


def as_row_value(value: Value) -> Value:
    """`value` itself, made a `RowValue` for as long as `marking_row_values` lasts."""
    marked = _marked.get(None)
    if marked is not None:
        marked.append(value)
        _set_class(value, RowValue)
    return value


@contextmanager
def marking_row_values() -> Iterator[list[Value]]:
    """Collects the `RowValue`s. Afterwards they are ordinary Values again, which are far quicker to hash."""
    marked: list[Value] = []
    _marked.set(marked)  # a recording has a context of its own, so this needs no reset
    try:
        yield marked
    finally:
        for value in marked:
            _set_class(value, Value)


def plain_number_of(thing: Any) -> Any:
    """The symbol of a `RowValue`, unless `cg.grad` has made a real Value of it. Anything else as it is."""
    if type(thing) is not RowValue:
        return thing
    variables = variables_in_play()
    return thing if variables and not variables.isdisjoint(forward_order(thing)) else thing.data


def marked_row_values() -> list[Value]:
    """Those so far."""
    return _marked.get([])


def _is_asked_by_us() -> bool:
    """Whether the caller's caller is cleargrad's own code, which needs the truth."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") == "abc":
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).startswith("cleargrad.")


def _looks_it_up() -> NotCompilable:
    return NotCompilable(
        "cannot compile looking up a number from the row, or from a scan, in a dict or a set. "
        "Use cg.pick(options, index), or compare it, as in `x in (2, 3)`."
    ).at(users_line_now())


def _inherited(result: Any) -> Any:
    """A result that is computed only from the row and from constants is a `RowValue` too."""
    if type(result) is not Value:
        return result
    for operand in result.operands:
        if type(operand) is not RowValue and not operand.is_constant:
            return result
    return as_row_value(result)


def _operator(method: Callable[..., Any], *, is_reflected: bool = False) -> Callable[..., Any]:
    def operate(self: Value, *other: object) -> object:
        if is_reflected and isinstance(other[0], Value):
            return NotImplemented  # Python asks a subclass first, but the other's own operator is quicker
        return _inherited(method(self, *other))

    return operate


class RowValue(Value):
    """A Value that passes for a float in any code but ours."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this."""
        if sys._getframe(1).f_code.co_name == "__instancecheck__" and sys._getframe(2).f_code.co_name == "get_loc":
            raise _looks_it_up()  # pandas finds a label in a range without hashing it
        return RowValue if _is_asked_by_us() else float

    def __hash__(self) -> int:
        """A float is found in a dict or a set by its number, and a Value by its identity."""
        if _is_asked_by_us():
            return object.__hash__(self)
        raise _looks_it_up()

    def _as_plain_number(self) -> Any:
        """So `Value(pixel)` works, as it does on a float."""
        number = plain_number_of(self)
        return None if number is self else number

    def __index__(self) -> int:
        if _is_asked_by_us():  # NumPy asks this of any index, before an Array can look it up
            raise TypeError("'Value' object cannot be interpreted as an integer")
        return operator.index(self.data)  # type: ignore[arg-type]

    def __int__(self) -> int:
        return int(self.data)

    def __float__(self) -> float:
        """Without this, Python would take `__index__` for it."""
        if _is_asked_by_us():
            raise TypeError("must be real number, not Value")
        return float(self.data)

    def __round__(self, digits: int | None = None) -> Any:
        round(self.data, digits)  # for the symbol's check on its input
        return round_to(self, digits)

    # No method here may use `super()`. With that, calling `vars()` would drop `__class__` from the class.
    for _name in "add", "sub", "mul", "truediv", "pow":
        vars()[f"__{_name}__"] = _operator(getattr(Value, f"__{_name}__"))
        vars()[f"__r{_name}__"] = _operator(getattr(Value, f"__r{_name}__"), is_reflected=True)
    __neg__, __array_ufunc__ = _operator(Value.__neg__), numpys_ufunc
    _apply, _apply_unary = _operator(Value._apply), _operator(Value._apply_unary)  # type: ignore[misc]


RowValue.__name__ = "Value"  # which is what Python's own messages should call it
