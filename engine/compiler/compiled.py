"""`cg.compile`, and the function object that it returns."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..numbers.array import unmasked
from ..numbers.conversion import flatten
from ..numbers.tables import Table, as_numbers, column_names, require_same_order, require_same_rows
from ..ops.node import numbers_of
from ..ops.snapshots import Snapshot
from ..value import Value
from .arrays.printer import print_module
from .backends import BackendName, choose_backend
from .interface import Descent
from .ir.program import Program
from .jacobians import Jacobians, with_its_gradient
from .process import building
from .trace.builder import Guard
from .trace.refusals import NotCompilable
from .trace.tracing import Argument, RowFunction
from .version import Version

_Key = tuple[tuple[tuple[int, ...], tuple[str, ...] | None], ...]  # each array's shape of row, and its columns' names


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
    recorded at the first call, and again when a plain number or array that it reads has changed. What cannot be
    recorded, such as an `if` on the row or a random draw, is a TypeError.

    `threads` limits the cores used; results do not depend on it. `backend` is "native", the default where
    llvmlite is installed, or "numpy". `vector_bits` asks for narrower vectors than the processor's widest.
    With `strict=False`, a derivative gives inf and NaN as they are, where it would raise FloatingPointError.

    >>> w = Value(3.0)
    >>> fast = compile(lambda x, y: (w * x - y) ** 2, [w])
    >>> fast.backward([1, 2], [2, 4]), w.grad
    (2.5, 5.0)
    """
    return Compiled(function, parameters, threads=threads, backend=backend, vector_bits=vector_bits, strict=strict)


class Compiled:
    """A compiled function. See `compile`."""

    _warms_up = False  # see `Version`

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
        self._snapshot: Snapshot | None = None
        self._jacobians: dict[_Key, Jacobians] = {}
        self._gradient: Compiled | None = None  # the function's, for its Hessian
        self._versions: dict[_Key, Version] = {}
        self._signature: list[str] | None = None

    def __call__(self, *arrays: Table) -> np.ndarray:
        """The function's result, or its row of results, for each row."""
        version, theta, numbers = self._prepare(None, arrays)
        return version.evaluate(theta, numbers)

    def evaluate(self, theta: ArrayLike, *arrays: Table) -> np.ndarray:
        """The same as a call, if the parameters had the numbers `theta`."""
        version, theta, numbers = self._prepare(theta, arrays)
        return version.evaluate(theta, numbers)

    def backward(self, *arrays: Table) -> float:
        """Return the mean over the rows, and add its gradient to each parameter's `.grad`."""
        version, theta, numbers = self._prepare(None, arrays)
        mean, gradient = version.gradient(theta, numbers, None, self.strict)
        for parameter, slope in zip(self.parameters, gradient.tolist()):
            parameter.grad += slope
        return mean

    def value_and_grad(self, theta: ArrayLike, *arrays: Table, strict: bool | None = None) -> tuple[float, np.ndarray]:
        """The mean over the rows and its gradient, if the parameters had the numbers `theta`."""
        version, theta, numbers = self._prepare(theta, arrays)
        return version.gradient(theta, numbers, None, self.strict if strict is None else strict)

    def jacobian(self, theta: ArrayLike, *arrays: Table, strict: bool | None = None) -> np.ndarray:
        """The slope of each row's result by each parameter, shaped `(rows, *result, parameters)`."""
        slopes, result_shape = self._slopes(theta, arrays, self.strict if strict is None else strict, averaged=False)
        return slopes.reshape(*slopes.shape[:-2], *result_shape, len(self.parameters))

    def hessian(self, theta: ArrayLike, *arrays: Table, strict: bool | None = None) -> np.ndarray:
        """The second derivatives of the mean over the rows, by each pair of parameters."""
        if self._gradient is None:
            gradient = Compiled(with_its_gradient(self.function, self.parameters), self.parameters)
            gradient._options, gradient._signature = self._options, self._names(len(arrays))
            self._gradient = gradient
        return self._gradient._slopes(theta, arrays, self.strict if strict is None else strict, averaged=True)[0][1:]

    def source(self, *arrays: Table) -> str:
        """The text of a stand-alone module that defines `value_and_grad(theta, *arrays)` in array code."""
        version = self._for_any_theta(arrays)
        names, captured = [argument.name for argument in version.trace.arguments], tuple(version.trace.captured)
        if version.trace.draw_count and not arrays:
            raise NotCompilable("cannot print a function that draws random numbers and has no rows; give it an array")
        with building():
            return print_module(version.program(Guard.RISKY), [*names, "draws"], numbers_of(captured))

    def program(self, *arrays: Table) -> Program:
        """The forward and backward pass as the back ends receive it. Print it to see what was compiled."""
        return self._for_any_theta(arrays).program(Guard.NONE)

    def batches(
        self, theta: np.ndarray, arrays: Sequence[Table], size: int, shuffler: np.random.Generator
    ) -> Iterator[tuple[float, np.ndarray, int]]:
        """One epoch of `value_and_grad`, with each batch's count of rows. Change `theta` in place between them."""
        return cast(Iterator[tuple[float, np.ndarray, int]], self._epoch(theta, arrays, size, shuffler, None))

    def __reduce__(self) -> tuple[object, ...]:
        # Machine code cannot be copied, so a copy compiles again.
        return Compiled, (self.function, self.parameters), {"_options": self._options, "strict": self.strict}

    def _prepare(
        self, theta: ArrayLike | None, tables: Sequence[Table]
    ) -> tuple[Version, np.ndarray, list[np.ndarray]]:
        """With None for `theta`, it is the parameters' own numbers."""
        numbers = self._own_numbers() if theta is None else self._checked(theta)
        key, arrays = self._numbers(tables)
        version = self._version(key, arrays, numbers)
        if theta is None and (error := version.stale()):
            raise error
        return version, numbers, arrays

    def _own_numbers(self) -> np.ndarray:
        self._snapshot = Snapshot.of(self.parameters, self._snapshot)
        return self._snapshot.numbers()

    def _slopes(
        self, theta: ArrayLike, tables: Sequence[Table], strict: bool, averaged: bool
    ) -> tuple[np.ndarray, tuple[int, ...]]:
        theta, (key, arrays) = self._checked(theta), self._numbers(tables)
        version, jacobians = self._version(key, arrays, theta), self._jacobians.get(key)
        if jacobians is None or jacobians.version is not version:
            jacobians = self._jacobians[key] = Jacobians(version, averaged)
        return jacobians(theta, arrays, strict), version.trace.result_shape

    def _epoch(
        self,
        theta: np.ndarray,
        arrays: Sequence[Table],
        size: int,
        shuffler: np.random.Generator,
        descent: Descent | None,
    ) -> Iterator[tuple[float, np.ndarray | None, int]]:
        """With a `descent`, none of the user's code runs between the batches, and one check serves them all.

        The back end may then take the steps too, and those batches come as one, with no gradient.
        """
        key, numbers = self._numbers(arrays)
        numbers = [np.ascontiguousarray(array, float) for array in numbers]
        count = len(numbers[0])
        order = shuffler.permutation(count).astype(np.int64, copy=False) if size < count else None
        version, start, may_descend = None, 0, True
        while start < count:
            if version is None or version.fixed_theta or descent is None:
                version = self._version(key, numbers, now := self._checked(theta))
            if descent is not None and order is not None and may_descend:
                done, mean = version.descend(descent, numbers, order[start:], size)
                if may_descend := done > 0:
                    yield mean, None, done
                    start += done
                    continue
            rows = None if order is None else order[start : start + size]
            yield *version.gradient(now, numbers, rows, self.strict), min(size, count - start)
            start += size

    def _for_any_theta(self, tables: Sequence[Table]) -> Version:
        return self._prepare(np.full(len(self.parameters), np.nan), tables)[0]

    def _checked(self, theta: ArrayLike) -> np.ndarray:
        theta = np.asarray(theta if type(theta) is np.ndarray else unmasked(theta), float)
        if theta.shape != (len(self.parameters),):
            given = f"{len(theta)} numbers" if theta.ndim == 1 else f"shape {theta.shape}"
            raise ValueError(f"theta has {given}, but there are {len(self.parameters)} parameters")
        return theta

    def _numbers(self, tables: Sequence[Table]) -> tuple[_Key, list[np.ndarray]]:
        arrays: list[np.ndarray] = []
        key: _Key = ()
        for table in tables:
            columns = None
            if type(table) is not np.ndarray or table.dtype.kind not in "fiub" or not table.ndim:
                names, columns = self._names(len(tables)), tuple(column_names(table) or ()) or None
                require_same_order(**dict(zip(names, tables)))
                table = as_numbers(table, names[len(arrays)])
            arrays.append(table)
            key += ((table.shape[1:], columns),)
            if len(table) != len(arrays[0]):
                require_same_rows(**dict(zip(self._names(len(tables)), arrays)))
        if arrays and not len(arrays[0]):
            raise ValueError("the data has 0 rows, and at least 1 is needed")
        return key, arrays

    def _version(self, key: _Key, arrays: Sequence[np.ndarray], theta: np.ndarray) -> Version:
        version = self._versions.get(key)
        if version is None or not version.is_current():
            version = self._versions[key] = self._new_version(key, arrays)
        if version.fixed_theta and not version.takes(theta):
            version = self._versions[key] = self._new_version(key, arrays)  # the other thread may be no concern of ours
            if not version.takes(theta):
                raise NotCompilable(
                    "cannot compile a function that reads a parameter in another thread: its number there would be "
                    "fixed. Do all the work in one thread; compiled code uses the other cores by itself."
                )
        return version

    def _new_version(self, key: _Key, arrays: Sequence[np.ndarray]) -> Version:
        threads, backend, vector_bits = self._options
        backend_in_use = choose_backend(backend, threads, vector_bits)
        return Version(self.function, self.parameters, self._arguments(key), arrays, backend_in_use, self._warms_up)

    def _arguments(self, key: _Key) -> list[Argument]:
        described = zip(self._names(len(key)), key)
        return [Argument(name, shape, list(columns) if columns else None) for name, (shape, columns) in described]

    def _names(self, count: int) -> list[str]:
        """What the function calls its arguments, for messages and printed source."""
        if self._signature is None:
            try:
                arguments = inspect.signature(self.function).parameters.values()
            except ValueError:
                arguments = {}.values()
            self._signature = [argument.name for argument in arguments if argument.kind < argument.VAR_POSITIONAL]
        return self._signature[:count] + [f"data{index}" for index in range(len(self._signature), count)]


def checked_parameters(parameters: object) -> list[Value]:
    """`parameters` as a flat list of distinct Values."""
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
