"""Finds the numbers for which a symbol cannot act as Python's own. A row that meets one is left to the eager engine.

- A float raises ZeroDivisionError or OverflowError where a symbol gives inf, and the function may catch that.
- `pd.isna` sees only a float's NaN, and NumPy has its own rules for putting NaNs in order.
- A scan may count in ints, which stay exact beyond 2⁵³. That shows in a remainder.
"""

import math
from collections.abc import Iterable, Iterator

from ... import rules
from ...core.primitives import Primitive
from ...ops import rounding
from ...state import State
from ...value import Value
from .recording import Recording
from .symbols import Symbol

_ON_WHOLE_NUMBERS = {rounding.FLOOR_DIVIDE, rounding.REMAINDER}
_MAY_RAISE = {
    *(Primitive.DIV, Primitive.FLOOR_DIVIDE, Primitive.REMAINDER, Primitive.POW),
    *(rules.DIVIDE, rules.POWER, rules.GENERAL_POWER, *_ON_WHOLE_NUMBERS),
}
_NAME_THE_ERROR = {"ZeroDivisionError", "OverflowError", "ArithmeticError"}
_ASK_IF_MISSING = {"isna", "notna", "isnull", "notnull"}
_PUT_IN_ORDER = {"argmax", "argmin", "sort", "argsort", "partition", "argpartition"}

# A number, and what its size has to stay below. With None, it only must not be NaN.
Bound = tuple[Symbol, float | None]


def bounds(
    recording: Recording, state: State, row_values: Iterable[Value], inputs: Iterable[int], has_branched: bool
) -> Iterator[Bound]:
    """What the numbers recorded so far have to keep to. The `inputs` are the positions that data arrives in."""
    names_the_error = not _NAME_THE_ERROR.isdisjoint(state.names)
    if names_the_error:
        for (kind, _), position in list(recording.computed_at.items()):
            if kind in _MAY_RAISE:
                yield Symbol(recording, position), math.inf
    may_catch_it = state.may_catch_errors
    for node in row_values if may_catch_it or recording.leaf_at else ():
        if may_catch_it and node.op in _MAY_RAISE and type(node._data) is Symbol:
            yield node._data, math.inf
        if recording.leaf_at and node.op in _ON_WHOLE_NUMBERS and type(node.inputs[0]) is Symbol:
            yield node.inputs[0], 2.0**53
    if state.names & _ASK_IF_MISSING or (has_branched and state.names & _PUT_IN_ORDER):
        for position in inputs:
            yield Symbol(recording, position), None


def require(number: Symbol, bound: float | None) -> None:
    """Make a row fail its checks unless the number keeps to the bound."""
    (number == number if bound is None else abs(number) < bound)._require()
