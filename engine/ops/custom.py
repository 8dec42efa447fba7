"""`cg.op`: an operation of the user's own."""

from collections.abc import Callable
from typing import Any, cast, overload

import numpy as np

from ..core.node import number_of
from ..core.numbers import Number, Recorder, as_number, recorder_among
from ..core.op import LocalDerivatives, Op
from ..core.pickling import stored
from ..core.primitives import by_ieee
from ..value import Value, as_value
from .branching import forked
from .broadcasting import Result, Scalar, broadcast
from .nested import Numbers, object_array


def op(value: Callable[..., Numbers], slopes: Callable[..., Numbers], *, name: str | None = None) -> "_Function":
    """Make a new operation from its value and its local derivatives.

    Both functions take the operands' numbers. `slopes` returns the partial derivative by each operand; for a single
    operand a bare number will do. Write them with arithmetic, `if` and `cg.` functions,
    and the op can also be compiled and differentiated again.

    >>> cube = op(lambda x: x**3, lambda x: 3 * x**2, name="cube")
    >>> cube(2.0)
    8.0
    """
    if not (callable(value) and callable(slopes)):
        raise TypeError("cg.op takes two functions: one for the value and one for the slopes")
    if name is None:
        name = getattr(value, "__name__", "<unnamed>")
        name = "op" if name.startswith("<") else name
    return _Function(Op(name, _Forward(value, name), _Rule(slopes, name)))


# These are classes and not closures, so that a graph that uses them can be pickled.


@stored
class _Function:
    def __init__(self, op: Op) -> None:
        self.op, self.__name__ = op, op.name

    @overload
    def __call__(self, *operands: float) -> float: ...
    @overload
    def __call__(self, *operands: Scalar) -> Value: ...
    @overload
    def __call__(self, *operands: Numbers) -> np.ndarray: ...
    def __call__(self, *operands: Numbers) -> Result:
        return broadcast(self.op, *operands)

    def __repr__(self) -> str:
        return f"<cleargrad op {self.__name__}>"


class _UsersCode:
    def __init__(self, function: Callable[..., Numbers], name: str) -> None:
        self.function, self.name = function, name

    def _run(self, numbers: tuple[Number, ...]) -> Any:
        if recorder_among(numbers) is None:
            try:
                return by_ieee(self.function, *numbers)
            except ZeroDivisionError:  # a cg. function gave it one of Python's floats; Values divide as IEEE does
                results = object_array(self.function(*map(as_value, numbers)))
                return list(map(number_of, results.flat)) if results.ndim else number_of(results.item())
        try:
            return forked(self.function, *numbers)
        except TypeError as error:
            error.add_note(
                f"To compile the op {self.name!r} or differentiate it again, write it with arithmetic and "
                "cg. functions: cg.exp for math.exp, and so on."
            )
            raise


@stored
class _Forward(_UsersCode):
    def __call__(self, *numbers: Number) -> Number:
        recorder = recorder_among(numbers)
        if recorder is not None and recorder._goes_by_name:
            return cast(Number, recorder)
        return _plain(self._run(numbers))


@stored
class _Rule(_UsersCode):
    @property
    def __name__(self) -> str:
        return f"{self.name}_rule"

    def __call__(self, *numbers: Number) -> LocalDerivatives:
        derivatives = self._run(numbers)
        if not (isinstance(derivatives, list | tuple) or np.ndim(derivatives)):
            derivatives = [derivatives]
        if len(derivatives) != len(numbers):
            raise ValueError(f"the op {self.name!r} has {len(numbers)} operands, but gave {len(derivatives)} slopes")
        return list(map(_plain, derivatives))


def _plain(number: Number) -> Number:
    return number if isinstance(number, Recorder) else as_number(number)
