"""`cg.compile`, and the function object that it returns."""

import gc
import importlib.util
import inspect
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NoReturn

import numpy as np

from ..functions import flatten
from ..tables import as_numbers, require_same_rows
from ..value import Value
from .gradient import forward_program, gradient_program
from .passes import optimize
from .program import Program
from .tracing import Trace, replay

# theta, the captured numbers, the data and a choice of its rows -> each row's results, the totals, "saw NaN"
Runner = Callable[..., tuple[Any, np.ndarray, bool]]
Backend = Literal["native", "numpy"]


def compile(
    function: Callable[..., Any],
    parameters: Iterable[Value] = (),
    *,
    threads: int | None = None,
    backend: Backend | None = None,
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
        function: Callable[..., Any],
        parameters: Iterable[Value] = (),
        *,
        threads: int | None = None,
        backend: Backend | None = None,
        vector_bits: int | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"cg.compile takes a function of one row of data, not {type(function).__name__}")
        if backend not in (None, "native", "numpy"):
            raise ValueError(f"backend must be 'native' or 'numpy', not {backend!r}")
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        self.function = function
        self.parameters = checked_parameters(parameters)
        self._options = threads, backend, vector_bits
        self._versions: dict[tuple[tuple[int, ...], ...], _Version] = {}  # by the shapes of a row

    def __call__(self, *arrays: Any) -> np.ndarray:
        """The function's result, or its row of results, for each row."""
        return self.evaluate(self._theta(), *arrays)

    def evaluate(self, theta: Any, *arrays: Any) -> np.ndarray:
        """The same as a call, if the parameters had the numbers `theta`."""
        theta = self._checked(theta)
        version, arrays = self._prepare(arrays)
        per_row, totals, saw_nan = version.run("forward", theta, arrays)
        if saw_nan and math.isnan(totals[0]):
            self._blame(version, "forward", theta, arrays)
        shape = version.trace.result_shape
        if not arrays:
            return totals[1:].reshape(shape)[()]
        return np.empty((len(arrays[0]), *shape)) if per_row is None else per_row.reshape(len(per_row), *shape)

    def backward(self, *arrays: Any) -> float:
        """Return the mean over the rows, and add its gradient to each parameter's `.grad`."""
        mean, gradient = self.value_and_grad(self._theta(), *arrays)
        for parameter, slope in zip(self.parameters, gradient.tolist()):
            parameter.grad += slope
        return mean

    def value_and_grad(self, theta: Any, *arrays: Any) -> tuple[float, np.ndarray]:
        """The mean over the rows and its gradient, if the parameters had the numbers `theta`."""
        theta = self._checked(theta)
        version, arrays = self._prepare(arrays)
        return self._gradient(version, theta, arrays, None)

    def source(self, *arrays: Any) -> str:
        """The text of a stand-alone module that defines `value_and_grad(theta, *arrays)` in array code."""
        from .arrays.printer import print_module

        version, _ = self._prepare(arrays)
        with version.building():
            program = optimize(gradient_program(version.trace, "risky", padded=False))
            captured = [value.data for value in version.trace.captured]
            return print_module(program, list(version.trace.row_shapes), captured)

    def program(self, *arrays: Any) -> Program:
        """The forward and backward pass as the back ends receive it. Print it to see what was compiled."""
        version, _ = self._prepare(arrays)
        with version.building():
            return optimize(gradient_program(version.trace, "none", padded=False))

    def batches(
        self, theta: np.ndarray, arrays: Sequence[Any], size: int, shuffler: np.random.Generator
    ) -> Iterator[tuple[float, np.ndarray, int]]:
        """One epoch of `value_and_grad`, with each batch's count of rows. Change `theta` in place between them."""
        theta = self._checked(theta)
        version, arrays = self._prepare([np.ascontiguousarray(array, float) for array in arrays])
        count = len(arrays[0])
        order = shuffler.permutation(count).astype(np.int64, copy=False) if size < count else None
        for start in range(0, count, size):
            rows = None if order is None else order[start : start + size]
            yield *self._gradient(version, theta, arrays, rows), min(size, count - start)

    def __reduce__(self) -> tuple[Any, ...]:
        # Machine code cannot be copied, so a copy compiles again.
        return Compiled, (self.function, self.parameters), {"_options": self._options}

    def _theta(self) -> list[float]:
        return [parameter._data for parameter in self.parameters]

    def _checked(self, theta: Any) -> np.ndarray:
        theta = np.asarray(theta, float)
        if theta.shape != (len(self.parameters),):
            given = f"{len(theta)} numbers" if theta.ndim == 1 else f"shape {theta.shape}"
            raise ValueError(f"theta has {given}, but there are {len(self.parameters)} parameters")
        return theta

    def _prepare(self, tables: Sequence[Any]) -> tuple["_Version", tuple[np.ndarray, ...]]:
        arrays, shapes = list[np.ndarray](), []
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
            with _without_garbage_collection():
                trace = Trace(self.function, self.parameters, dict(zip(self._names(len(arrays)), shapes)))
            version = self._versions[tuple(shapes)] = _Version(trace, *self._options)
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
        self, version: "_Version", theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> tuple[float, np.ndarray]:
        purpose = version.gradient
        _, totals, saw_nan = version.run(purpose, theta, arrays, rows)
        mean = totals.item(1)
        if saw_nan or not math.isfinite(mean):
            if purpose == "quick" and math.isfinite(totals.item(0) + mean):
                version.gradient = "guarded"  # the NaN may be only a 0 × inf; see gradient.Guard
                return self._gradient(version, theta, arrays, rows)
            self._blame(version, purpose, theta, arrays, rows)
        return mean, totals[2:]

    def _blame(
        self,
        version: "_Version",
        purpose: str,
        theta: Any,
        arrays: Sequence[np.ndarray],
        rows: np.ndarray | None = None,
    ) -> NoReturn:
        """Find the first row that goes wrong by halving, and let the eager engine say what is wrong with it."""
        if rows is not None:
            arrays = [array[rows] for array in arrays]

        def fault(start: int, end: int) -> int:
            _, totals, saw_nan = version.run(purpose, theta, [array[start:end] for array in arrays])
            if math.isnan(totals[0]):
                return 3
            return 0 if purpose == "forward" else 2 if not math.isfinite(totals[1]) else int(saw_nan)

        start, end = 0, len(arrays[0]) if arrays else 1
        worst = fault(start, end)
        while end - start > 1:
            middle = (start + end) // 2
            start, end = (start, middle) if fault(start, middle) >= worst else (middle, end)

        place = f"row {start if rows is None else rows[start]}: " if arrays else ""
        row = {name: np.asarray(array[start], float) for name, array in zip(version.trace.row_shapes, arrays)}
        try:
            replay(self.function, dict(zip(self.parameters, map(float, theta))), row).backward()
        except (FloatingPointError, IndexError, ValueError) as error:
            kind = next(kind for kind in (FloatingPointError, IndexError, ValueError) if isinstance(error, kind))
            raise kind(f"{place}{error}").with_traceback(error.__traceback__) from None
        raise FloatingPointError("no single row is at fault, but adding the rows up overflows or gives inf − inf")


class _Version:
    """The function as traced for one set of row shapes, and the programs built from that so far."""

    def __init__(self, trace: Trace, threads: int | None, backend: Backend | None, vector_bits: int | None) -> None:
        self.trace, self._threads, self._vector_bits = trace, threads, vector_bits
        self._is_native = backend == "native" or (backend is None and has_llvmlite())
        self.gradient = "quick"
        self._captured = list(trace.captured)
        self._runners: dict[str, Runner] = {}
        self._lock = threading.Lock()

    def run(
        self, purpose: str, theta: Any, arrays: Sequence[np.ndarray], rows: np.ndarray | None = None
    ) -> tuple[Any, np.ndarray, bool]:
        """Run the "forward", "quick" or "guarded" program, building it first if need be."""
        runner = self._runners.get(purpose) or self._build(purpose)
        return runner(theta, self._captured and [value._data for value in self._captured], arrays, rows)

    @contextmanager
    def building(self) -> Iterator[None]:
        """Programs are built one at a time, because each adds to the trace's recording."""
        with self._lock, self.trace.recording.open(), _without_garbage_collection():
            yield

    def _build(self, purpose: str) -> Runner:
        with self.building():
            if purpose not in self._runners:
                if purpose == "forward":
                    program = forward_program(self.trace)
                else:
                    program = gradient_program(
                        self.trace, "none" if purpose == "quick" else "all", padded=self._is_native
                    )
                self._runners[purpose] = self._runner(optimize(program))
            return self._runners[purpose]

    def _runner(self, program: Program) -> Runner:
        if self._is_native:
            from .native.runtime import NativeProgram

            return NativeProgram(program, self._vector_bits, self._threads)
        from .arrays.runtime import NumPyProgram

        return NumPyProgram(program)


def checked_parameters(parameters: Any) -> list[Value]:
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


def has_llvmlite() -> bool:
    """Whether native code can be made here."""
    try:
        return importlib.util.find_spec("llvmlite") is not None
    except (ImportError, ValueError):
        return False


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Compiling makes many small objects and few cycles. Searching them again and again doubles its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
