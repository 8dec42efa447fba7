"""`cg.scan`: a `for` loop in a form that the compiler can keep as a loop."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from .nested import as_result_array, is_collection, object_array
from .structures import copied, like

Step = Callable[[Any, Any], tuple[Any, Any]]
Scanner = Callable[[Step, Any, Any, int], tuple[Any, Any]]  # takes the step, the state, the xs and the length


def scan(step: Step, state: Any, xs: Any = None, *, length: int | None = None) -> tuple[Any, Any]:
    """Call `state, output = step(state, x)` for each `x` of `xs`. Returns the last state, and the outputs as an array.

    A state is a number, an array, or a tuple of them. So is an output, or else it is None. `xs` is a sequence, or a
    tuple of sequences that advance together. Without `xs`, the step is taken `length` times, and `x` is None.

    Compiled code keeps this as a loop, so it takes no longer to compile a million steps than to compile ten.
    There, the state has to keep its shape, and the step must change nothing outside itself.

    >>> def deposit(balance, amount):
    ...     balance = 1.5 * balance + amount
    ...     return balance, balance
    >>> scan(deposit, 0.0, [100, 100, 100])
    (475.0, array([100., 250., 475.]))
    """
    if not callable(step):
        raise TypeError(f"scan's first argument is the function step(state, x), not {type(step).__name__}")
    xs = _as_sequences(xs)
    lengths = [] if length is None else [operator.index(length)]
    if xs is not None:
        lengths += map(len, xs) if are_several(xs) else [len(xs)]
    if not lengths:
        raise TypeError("scan needs xs, or else the number of steps, as in scan(step, state, length=100)")
    if len(set(lengths)) > 1 or lengths[0] < 0:
        raise ValueError(f"scan needs one length that is at least 0, but was given {' and '.join(map(str, lengths))}")
    return scanner.get()(step, state, xs, lengths[0]) if lengths[0] else (state, np.empty(0))


def run_steps(step: Step, state: Any, xs: Any, length: int) -> tuple[Any, list[Any]]:
    """The loop itself. Each step gets copies, so that it may change them in place, as it may in compiled code."""
    outputs = []
    for index in range(length):
        state, output = checked_pair(step(copied(state, _widened), copied(item_of(xs, index), _as_item)))
        outputs.append(copied(output))
    return state, outputs


def _widened(array: np.ndarray) -> np.ndarray:
    """A copy in which a step can store any float."""
    return array.astype(float if array.dtype.kind in "fiu" else array.dtype)


def _as_item(array: np.ndarray) -> np.ndarray:
    """A copy. Integers stay so, to serve as indices, and are read-only, since a float stored there would be cut off."""
    if array.dtype.kind not in "iu":
        return _widened(array)
    array = array.astype(np.int64)
    array.flags.writeable = False
    return array


def _scan_eagerly(step: Step, state: Any, xs: Any, length: int) -> tuple[Any, Any]:
    state, outputs = run_steps(step, state, xs, length)
    return state, stacked(outputs)


# While a function is being compiled, the compiler puts its own scanner here.
scanner: ContextVar[Scanner] = ContextVar("scanner", default=_scan_eagerly)


def checked_pair(returned: object) -> tuple[Any, Any]:
    """What a step returned, as its state and its output."""
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise TypeError("a scan's step has to return a pair, (state, output). If it has no output, return state, None.")
    return returned[0], returned[1]


def are_several(xs: object) -> bool:
    """Whether `xs` is a tuple of sequences, and not one sequence."""
    return isinstance(xs, tuple) and len(xs) > 0 and all(map(is_collection, xs))


def item_of(xs: Any, index: int) -> Any:
    """The `x` for one step."""
    if are_several(xs):
        return like(xs, [sequence[index] for sequence in xs])
    return None if xs is None else xs[index]


def stacked(outputs: Sequence[Any]) -> Any:
    """The outputs of all the steps as one array, or for tuples as a tuple of arrays."""
    first = outputs[0]
    if isinstance(first, tuple):
        return like(first, [stacked(parts) for parts in zip(*outputs, strict=True)])
    if isinstance(first, dict):
        return {key: stacked([output[key] for output in outputs]) for key in first}
    if all(output is None for output in outputs):
        return None
    if any(output is None for output in outputs) or len({object_array(output).shape for output in outputs}) > 1:
        raise ValueError("a scan's outputs are stacked into an array, so every step has to give one of the same shape")
    return as_result_array(object_array(list(outputs)))


def _as_sequences(xs: Any) -> Any:
    """`xs` in a form whose items go by their position."""
    if are_several(xs):
        return like(xs, [_as_sequences(sequence) for sequence in xs])
    if hasattr(xs, "to_numpy"):
        xs = xs.to_numpy()
    if type(xs) is np.ndarray and xs.dtype.kind in "fiu":  # narrower types would overflow, or round
        return xs.astype(np.result_type(xs.dtype, np.int64 if xs.dtype.kind != "f" else float), copy=False)
    if xs is not None and not (is_collection(xs) or isinstance(xs, Iterator)):
        raise TypeError(f"scan's xs is a sequence with an item for each step, not {xs!r}. For a count, write length=.")
    return list(xs) if isinstance(xs, Iterator) else xs
