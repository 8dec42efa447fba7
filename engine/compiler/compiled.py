"""`cg.compile`, and the function object that it returns."""

import inspect
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..numbers.conversion import flatten
from ..numbers.tables import Table, as_numbers, require_same_rows
from ..value import Value
from .arrays.printer import print_module
from .backends import BackendName, choose_backend
from .blame import blame
from .ir.program import Program
from .trace.gradient import Guard
from .trace.tracing import RowFunction, Trace
from .version import Version, without_garbage_collection


def compile(
    function: RowFunction,
    parameters: Iterable[Value] = (),
    *,
    threads: int | None = None,
    backend: BackendName | None = None,
    vector_bits: int | None = None,
) -> "Compiled":
    """Turn scalar code for one row of data into a fast function of whole arrays.

    `function` gets one row of each array, as Values, and may use `parameters` and any other Value. It is
    traced at the first call. Plain numbers that it reads, and random draws, are fixed from then on.

    `threads` limits the cores used; results do not depend on it. `backend` is "native", the default where
    llvmlite is installed, or "numpy". `vector_bits` asks for narrower vectors than the processor's widest.

    >>> w = Value(3.0)
    >>> fast = compile(lambda x, y: (w * x - y) ** 2, [w])
    >>> fast.backward([1, 2], [2, 4]), w.grad
    (2.5, 5.0)
    """
    return Compiled(function, parameters, threads=threads, backend=backend, vector_bits=vector_bits)


class Compiled:
    """A compiled function. See `compile`."""

    def __init__(
        self,
        function: RowFunction,
        parameters: Iterable[Value] = (),
        *,
        threads: int | None = None,
        backend: BackendName | None = None,
        vector_bits: int | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"cg.compile takes a function of one row of data, not {type(function).__name__}")
        choose_backend(backend, threads, vector_bits)  # so that a bad option is refused now
        self.function = function
        self.parameters = checked_parameters(parameters)
        self._options = threads, backend, vector_bits
        self._versions: dict[tuple[tuple[int, ...], ...], Version] = {}  # by the shapes of a row

    def __call__(self, *arrays: Table) -> np.ndarray:
        """The function's result, or its row of results, for each row."""
        return self.evaluate(self._theta(), *arrays)

    def evaluate(self, theta: ArrayLike, *arrays: Table) -> np.ndarray:
        """The same as a call, if the parameters had the numbers `theta`."""
        theta = self._checked(theta)
        version, arrays = self._prepare(arrays)
        outcome, shape = version.run(None, theta, arrays), version.trace.result_shape
        if outcome.is_alarmed:
            blame(self.function, version, None, theta, arrays)
        if not arrays:
            return outcome.vector.reshape(shape)[()]
        shape = len(arrays[0]), *shape
        return np.empty(shape) if outcome.per_row is None else outcome.per_row.reshape(shape)

    def backward(self, *arrays: Table) -> float:
        """Return the mean over the rows, and add its gradient to each parameter's `.grad`."""
        mean, gradient = self.value_and_grad(self._theta(), *arrays)
        for parameter, slope in zip(self.parameters, gradient.tolist()):
            parameter.grad += slope
        return mean

    def value_and_grad(self, theta: ArrayLike, *arrays: Table) -> tuple[float, np.ndarray]:
        """The mean over the rows and its gradient, if the parameters had the numbers `theta`."""
        theta = self._checked(theta)
        version, arrays = self._prepare(arrays)
        return self._gradient(version, theta, arrays, None)

    def source(self, *arrays: Table) -> str:
        """The text of a stand-alone module that defines `value_and_grad(theta, *arrays)` in array code."""
        version, _ = self._prepare(arrays)
        captured = [value.data for value in version.trace.captured]
        with without_garbage_collection():
            return print_module(version.program(Guard.RISKY), list(version.trace.row_shapes), captured)

    def program(self, *arrays: Table) -> Program:
        """The forward and backward pass as the back ends receive it. Print it to see what was compiled."""
        version, _ = self._prepare(arrays)
        return version.program(Guard.NONE)

    def batches(
        self, theta: np.ndarray, arrays: Sequence[Table], size: int, shuffler: np.random.Generator
    ) -> Iterator[tuple[float, np.ndarray, int]]:
        """One epoch of `value_and_grad`, with each batch's count of rows. Change `theta` in place between them."""
        theta = self._checked(theta)
        version, arrays = self._prepare([np.ascontiguousarray(array, float) for array in arrays])
        count = len(arrays[0])
        order = shuffler.permutation(count).astype(np.int64, copy=False) if size < count else None
        for start in range(0, count, size):
            rows = None if order is None else order[start : start + size]
            yield *self._gradient(version, theta, arrays, rows), min(size, count - start)

    def __reduce__(self) -> tuple[object, ...]:
        # Machine code cannot be copied, so a copy compiles again.
        return Compiled, (self.function, self.parameters), {"_options": self._options}

    def _theta(self) -> list[float]:
        return [parameter._data for parameter in self.parameters]

    def _checked(self, theta: ArrayLike) -> np.ndarray:
        theta = np.asarray(theta, float)
        if theta.shape != (len(self.parameters),):
            given = f"{len(theta)} numbers" if theta.ndim == 1 else f"shape {theta.shape}"
            raise ValueError(f"theta has {given}, but there are {len(self.parameters)} parameters")
        return theta

    def _prepare(self, tables: Sequence[Table]) -> tuple[Version, tuple[np.ndarray, ...]]:
        arrays: list[np.ndarray] = []
        shapes = []
        for table in tables:
            if type(table) is not np.ndarray or table.dtype.kind not in "fiub" or not table.ndim:
                table = as_numbers(table, self._names(len(tables))[len(arrays)])
            arrays.append(table)
            shapes.append(table.shape[1:])
            if len(table) != len(arrays[0]):
                require_same_rows(**dict(zip(self._names(len(tables)), arrays)))
        if arrays and not len(arrays[0]):
            raise ValueError("the data has 0 rows, and at least 1 is needed")

        version = self._versions.get(tuple(shapes))
        if version is None or (version.trace.assumed and not version.trace.is_current()):
            sample = {name: np.asarray(array[0]) for name, array in zip(self._names(len(arrays)), arrays)}
            with without_garbage_collection():
                trace = Trace(self.function, self.parameters, sample)
            threads, backend, vector_bits = self._options
            version = self._versions[tuple(shapes)] = Version(trace, choose_backend(backend, threads, vector_bits))
        return version, tuple(arrays)

    def _names(self, count: int) -> list[str]:
        """What the function calls its arguments, for messages and printed source."""
        try:
            arguments = inspect.signature(self.function).parameters.values()
        except ValueError:
            arguments = {}.values()
        names = [argument.name for argument in arguments if argument.kind < argument.VAR_POSITIONAL]
        return names[:count] + [f"data{index}" for index in range(len(names), count)]

    def _gradient(
        self, version: Version, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> tuple[float, np.ndarray]:
        guard = version.guard
        outcome = version.run(guard, theta, arrays, rows)
        mean = outcome.mean
        if outcome.saw_nan or not math.isfinite(mean):
            if guard is Guard.ALL or outcome.is_alarmed or not math.isfinite(mean):
                blame(self.function, version, guard, theta, arrays, rows)
            version.guard = Guard.ALL  # the NaN may be only a 0 × inf
            return self._gradient(version, theta, arrays, rows)
        return mean, outcome.vector


def checked_parameters(parameters: object) -> list[Value]:
    """`parameters` as a flat list of distinct Values."""
    if callable(parameters):
        raise TypeError("expected a list of Values, such as model.parameters(), not a model or a method")
    values = flatten(parameters)
    first_at: dict[Value, int] = {}
    for index, value in enumerate(values):
        if not isinstance(value, Value):
            raise TypeError(f"parameter {index} is {value!r}, but parameters must be Values")
        if first_at.setdefault(value, index) != index:
            raise ValueError(f"parameters {first_at[value]} and {index} are the same Value; list each one once")
    return values
