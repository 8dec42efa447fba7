"""`cg.compile`, and the function object that it returns.

This file only turns a call's tables into arrays, and finds the `Specialization` for their shape of row. A repeated call
of a small function takes a few microseconds, so every step from a public method to `Executable.run` counts.
"""

import inspect
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..calculus import graph_jacobian
from ..core.graph import forward_order
from ..core.numbers import unmasked
from ..core.pickling import stored
from ..data.rows import Argument, RowFunction, results_of
from ..data.tables import Table, as_numbers, column_names, require_same_order, require_same_rows
from ..ops.nested import flatten
from ..state.reporting import Opaque
from ..state.snapshots import Snapshot
from ..value import Value
from .arrays.printer import print_module
from .backends import BackendName, choose_backend
from .eager import computed_beforehand, is_strict, single_result
from .executable import GRADIENT, JACOBIAN, MEAN_JACOBIAN, RESULTS, Executable, Job
from .ir.program import Program
from .process import without_collecting
from .specialization import Specialization
from .trace.builder import Guard
from .trace.refusals import NotCompilable

_FLOAT = np.dtype(float)


def compile(
    function: RowFunction,
    parameters: Iterable[Value] = (),
    *,
    threads: int | None = None,
    backend: BackendName | None = None,
    vector_bits: int | None = None,
    strict: bool = True,
) -> "Compiled":
    """Turn scalar code for one row of data into a fast function of whole arrays.

    `function` gets one row of each array, as Values, and may use `parameters` and any other Value. It is
    recorded at the first call, and again when any object that it can reach has changed. A file or a clock is read
    only then. What cannot be recorded, such as a `while` on the row or a random draw, is a TypeError.

    `threads` limits the cores used; results do not depend on it. `backend` is "native", the default where
    llvmlite is installed, or "numpy". `vector_bits` asks for narrower vectors than the processor's widest.
    With `strict=False`, a derivative gives inf and NaN as they are, where it would raise FloatingPointError.

    >>> w = Value(3.0)
    >>> fast = compile(lambda x, y: (w * x - y) ** 2, [w])
    >>> fast.backward([1, 2], [2, 4]), w.grad
    (2.5, 5.0)
    """
    return Compiled(function, parameters, threads=threads, backend=backend, vector_bits=vector_bits, strict=strict)


@stored
class Compiled(Opaque):
    """A compiled function. See `compile`."""

    def __init__(
        self,
        function: RowFunction,
        parameters: Iterable[Value] = (),
        *,
        threads: int | None = None,
        backend: BackendName | None = None,
        vector_bits: int | None = None,
        strict: bool = True,
    ) -> None:
        if not callable(function):
            raise TypeError(f"cg.compile takes a function of one row of data, not {type(function).__name__}")
        choose_backend(backend, threads, vector_bits)  # so that a bad option is refused now
        self.function = function
        self.parameters = checked_parameters(parameters)
        self.strict = strict
        self._options = threads, backend, vector_bits
        self._snapshot = Snapshot(self.parameters)
        self._specializations: dict[Hashable, Specialization] = {}

    def __call__(self, *arrays: Table) -> np.ndarray:
        """The function's result, or its row of results, for each row."""
        results = self._run(RESULTS, None, arrays)[1]
        return results if arrays else results[()]

    def evaluate(self, theta: ArrayLike, *arrays: Table) -> np.ndarray:
        """The same as a call, if the parameters had the numbers `theta`."""
        results = self._run(RESULTS, theta, arrays)[1]
        return results if arrays else results[()]

    def backward(self, *arrays: Table) -> float:
        """Return the mean over the rows, and add its gradient to each parameter's `.grad`."""
        mean, gradient = self._run(GRADIENT, None, arrays)
        for parameter, derivative in zip(self.parameters, gradient.tolist()):
            parameter.grad += derivative
        return mean

    def value_and_grad(self, theta: ArrayLike, *arrays: Table, strict: bool | None = None) -> tuple[float, np.ndarray]:
        """The mean over the rows and its gradient, if the parameters had the numbers `theta`."""
        return self._run(GRADIENT, theta, arrays, strict)

    def jacobian(self, theta: ArrayLike, *arrays: Table, strict: bool | None = None) -> np.ndarray:
        """The derivative of each row's result by each parameter, shaped `(rows, *result, parameters)`."""
        return self._run(JACOBIAN, theta, arrays, strict)[1]

    def hessian(self, theta: ArrayLike, *arrays: Table, strict: bool | None = None) -> np.ndarray:
        """The second derivatives of the mean over the rows, by each pair of parameters."""
        return self._run(MEAN_JACOBIAN, theta, arrays, strict)[1][1:]  # see `with_its_gradient`

    @without_collecting
    def source(self, *arrays: Table) -> str:
        """The text of a stand-alone module that defines `value_and_grad(theta, *arrays)` in array code."""
        executable, program = self._program(arrays, Guard.RISKY)
        if executable.trace.draw_count and not arrays:
            raise NotCompilable("cannot print a function that draws random numbers and has no rows; give it an array")
        names = [argument.name for argument in executable.trace.arguments]
        return print_module(program, [*names, "draws"], np.asarray(executable.captured_numbers()).tolist())

    def program(self, *arrays: Table) -> Program:
        """The forward and backward pass as the back ends receive it. Print it to see what was compiled."""
        return self._program(arrays, Guard.NONE)[1]

    def batches(
        self, theta: np.ndarray, arrays: Sequence[Table], size: int, shuffler: np.random.Generator
    ) -> Iterator[tuple[float, np.ndarray, int]]:
        """One epoch of `value_and_grad`, with each batch's count of rows. Change `theta` in place between them."""
        specialization, numbers = self._specialization(arrays)
        numbers = [np.ascontiguousarray(array, float) for array in numbers]
        count = len(numbers[0])
        order = shuffler.permutation(count).astype(np.int64, copy=False) if size < count else None
        for start in range(0, count, size):
            now = self._checked(theta)
            rows = None if order is None else order[start : start + size]
            mean, gradient = specialization.current(now, numbers).run(GRADIENT, now, numbers, rows, self.strict)
            yield mean, gradient, min(size, count - start)

    def __reduce__(self) -> tuple[object, ...]:
        # Machine code cannot be copied, so a copy records the function again.
        return Compiled, (self.function, self.parameters), {"_options": self._options, "strict": self.strict}

    def _program(self, tables: Sequence[Table], guard: Guard) -> tuple[Executable, Program]:
        specialization, arrays = self._specialization(tables)
        any_theta = np.full(len(self.parameters), np.nan)
        executable = specialization.current(any_theta, arrays)
        found = executable.program(GRADIENT, guard)
        assert found is not None
        return executable, found[0]

    def _run(
        self, job: Job, theta: ArrayLike | None, tables: Sequence[Table], strict: bool | None = None
    ) -> tuple[float, np.ndarray]:
        """None for `theta` means the parameters' own numbers, and for `strict` what `compile` was given."""
        numbers = self._snapshot.numbers() if theta is None else self._checked(theta)
        specialization, arrays = self._specialization(tables, job is MEAN_JACOBIAN)
        executable = specialization.current(numbers, arrays)
        if theta is None and executable.computed_beforehand and executable.is_out_of_date():
            raise computed_beforehand(executable.computed_beforehand[0], "is out of date now that a number has changed")
        return executable.run(job, numbers, arrays, None, self.strict if strict is None else strict)

    def _checked(self, theta: ArrayLike) -> np.ndarray:
        if type(theta) is not np.ndarray or theta.dtype is not _FLOAT:
            theta = np.asarray(unmasked(theta), float)
        if theta.shape != (len(self.parameters),):
            given = f"{len(theta)} numbers" if theta.ndim == 1 else f"shape {theta.shape}"
            raise ValueError(f"theta has {given}, but there are {len(self.parameters)} parameters")
        return theta

    def _specialization(
        self, tables: Sequence[Any], with_gradient: bool = False
    ) -> tuple[Specialization, Sequence[np.ndarray]]:
        """The specialization for these tables, and the tables as arrays."""
        key: tuple[Any, ...] = (with_gradient, None)  # None stands for the columns' names; the shapes of row follow
        for table in tables:
            shape = table.shape if type(table) is np.ndarray and table.dtype.kind in "fiub" else None
            if not (shape and 0 < shape[0] == len(tables[0])):  # it needs converting, or an error
                tables, columns = self._as_arrays(tables)
                key = with_gradient, columns, *(array.shape[1:] for array in tables)
                break
            key += (shape[1:],)
        return self._specializations.get(key) or self._specialize(key), tables

    def _specialize(self, key: tuple[Any, ...]) -> Specialization:
        with_gradient, columns, *shapes = key
        described = zip(self._names(len(shapes)), shapes, columns or repeat(()))
        arguments = [Argument(name, shape, list(names) or None) for name, shape, names in described]
        function = with_its_gradient(self.function, self._snapshot.values) if with_gradient else self.function
        threads, backend, vector_bits = self._options
        specialization = Specialization(
            function, self.parameters, arguments, choose_backend(backend, threads, vector_bits)
        )
        self._specializations[key] = specialization
        return specialization

    def _as_arrays(self, tables: Sequence[Table]) -> tuple[list[np.ndarray], Hashable]:
        """The tables as arrays, and the names of each one's columns if any of them has names."""
        named = dict(zip(self._names(len(tables)), tables))
        require_same_order(**named)
        arrays = {name: as_numbers(table, name) for name, table in named.items()}
        require_same_rows(**arrays)
        if not all(map(len, arrays.values())):
            raise ValueError("the data has 0 rows, and at least 1 is needed")
        columns = tuple(tuple(column_names(table) or ()) for table in tables)
        return list(arrays.values()), columns if any(columns) else None

    def _names(self, count: int) -> list[str]:
        """What the function calls its arguments, for messages and printed source."""
        return self._signature[:count] + [f"data{index}" for index in range(len(self._signature), count)]

    @cached_property
    def _signature(self) -> list[str]:
        try:
            arguments = inspect.signature(self.function).parameters.values()
        except ValueError:
            return []
        return [argument.name for argument in arguments if argument.kind < argument.VAR_POSITIONAL]


def with_its_gradient(function: RowFunction, parameters: Sequence[Value]) -> RowFunction:
    """A function that gives the one result, and then its gradient. Rows 1 onward of its Jacobian are the Hessian."""

    def result_and_gradient(*row: object) -> list[Value]:
        result = single_result(results_of(function, row))
        if is_strict.get() and not math.isfinite(result.data):
            return [result]
        return [result, *graph_jacobian.gradient(forward_order(result), parameters, strict=False)]

    return result_and_gradient


def checked_parameters(parameters: object) -> list[Value]:
    """`parameters` as a flat list of Values. It is an error if one is no Value, or is there twice."""
    if callable(parameters):
        raise TypeError("expected a list of Values, such as model.parameters(), not a model or a method")
    values = flatten(parameters)
    if set(map(type, values)) == {Value} and len(set(values)) == len(values):
        return values
    first_at: dict[Value, int] = {}
    for index, value in enumerate(values):
        if not isinstance(value, Value):
            raise TypeError(f"parameter {index} is {value!r}, but parameters must be Values")
        if first_at.setdefault(value, index) != index:
            raise ValueError(f"parameters {first_at[value]} and {index} are the same Value; list each one once")
    return values
