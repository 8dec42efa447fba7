"""`cg.Array`: an array of Values, on which NumPy's functions are ours.

NumPy hands a call such as `np.maximum(values, 0)` to `apply_ufunc`, and one such as `np.where(...)` to
`apply_function`. They deal with NumPy's options, and look the function up by its name.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..core.numbers import Recorder, Unknown, unmasked
from ..core.pickling import stored
from ..value import Value

# Our versions of NumPy's ufuncs, their `reduce`s and its other functions, by name. ops/numpy_names.py has them.
UFUNCS: dict[str, Callable[..., Any]] = {}
REDUCTIONS: dict[str, Callable[..., Any]] = {}
FUNCTIONS: dict[str, Callable[..., Any]] = {}
_SUMS = "add", "matmul", "vecdot", "matvec", "vecmat"  # on booleans, NumPy adds by "or"
_get = np.ndarray.__getitem__


@stored
class NamedRow(np.ndarray):
    """A row that knows the names of its DataFrame's columns, so that a model can match them with its own."""

    column_names: list[str] | None = None

    def __array_wrap__(self, array: np.ndarray, context: object = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array  # what is computed from it is an ordinary array or number

    def __getitem__(self, index: Any) -> Any:
        try:
            return _get(self, index)
        except IndexError:
            if self.column_names and isinstance(index, str):
                return _get(self, self._positions[index])
            if self.column_names and isinstance(index, list) and all(isinstance(name, str) for name in index):
                return _get(self, [self._positions[name] for name in index])
            if not _has_a_value(index):
                raise
        return FUNCTIONS["__getitem__"](self, index)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.column_names or ())}

    def __iter__(self) -> Iterator[Any]:
        return iter(self.view(np.ndarray)) if self.ndim == 1 else super().__iter__()  # the first skips __getitem__

    @classmethod
    def of(cls, row: np.ndarray, column_names: list[str]) -> Self:
        """A view of `row`."""
        named = row.view(cls)
        named.column_names = column_names
        return named


@stored
class Array(NamedRow):
    """An object array of Values. NumPy's functions work on it, and mean the same eagerly and compiled.

    It prints as a table of its numbers, as an array of floats does. It also takes a format, as in `f"{A:.2f}"`.
    """

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:  # type: ignore[override]
        return apply_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Callable[..., Any], _types: Iterable[type], arguments: Iterable[Any], options: Mapping[str, Any]
    ) -> Any:
        return apply_function(function, arguments, options)

    def __str__(self) -> str:
        return str(_printable(self))

    def __repr__(self) -> str:
        return repr(_printable(self)).replace("array", "Array", 1)

    def __format__(self, spec: str) -> str:
        return as_table(self, lambda entry: format(entry, spec)) if spec else str(self)

    if TYPE_CHECKING:

        def __iter__(self) -> Iterator["Value | Array"]: ...  # type: ignore[override]

    @property  # type: ignore[misc]
    def real(self) -> Self:  # type: ignore[override]
        """The array itself. From NumPy 2.6 it would be a read-only copy, which `np.corrcoef` cannot write to."""
        return self

    def round(self, decimals: int = 0) -> Any:  # type: ignore[override]
        """`np.round`."""
        return np.round(self, decimals)

    def std(self, *arguments: Any, **options: Any) -> Any:
        """`np.std`."""
        return np.std(self, *arguments, **options)

    def astype(self, dtype: Any, *others: Any, **options: Any) -> Any:  # type: ignore[override]
        """As in NumPy. While tracing, a mask becomes numbers that are not known yet."""
        if self.dtype == object and self.size and _is_a_mask(self) and np.dtype(dtype).kind in "fiu":
            return np.where(self, 1.0, 0.0)
        return super().astype(dtype, *others, **options)

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        """`np.dot`."""
        return np.dot(self, other)


def as_table(entries: np.ndarray, text_of: Callable[[Any], str]) -> str:
    """The text of each entry, laid out as NumPy lays out an array, in columns that line up."""
    width = max((len(text_of(entry)) for entry in entries.flat), default=0)
    return np.array2string(np.asarray(entries), formatter={"all": lambda entry: text_of(entry).rjust(width)})


def _printable(array: Array) -> np.ndarray:
    """Its numbers as floats, if it has them all. Otherwise, as while tracing, each entry is left to print itself."""
    entries = array.view(np.ndarray)
    if entries.dtype != object or not entries.size:
        return entries
    numbers = [entry._data if isinstance(entry, Value) else entry for entry in entries.flat]
    if all(issubclass(kind, Real) for kind in set(map(type, numbers))):
        return np.array(numbers, dtype=float).reshape(entries.shape)
    return entries


def _has_a_value(index: object) -> bool:
    parts = index if isinstance(index, tuple) else (index,)
    return any(isinstance(entry, Recorder) for part in parts for entry in np.asarray(part, dtype=object).flat)


def as_ours(result: Any) -> Any:
    """An object array as an Array, also in a tuple or a list. Anything else as it is."""
    if isinstance(result, np.ndarray):
        if result.dtype == object:
            return result if isinstance(result, Array) else result.view(Array)
        return result.view(np.ndarray) if isinstance(result, Array) else result
    return type(result)(map(as_ours, result)) if type(result) in (tuple, list) else result


def _bare(operand: object) -> Any:
    """Something that NumPy will not hand back to us."""
    if isinstance(operand, Recorder):
        return np.array(operand, dtype=object)
    return operand.view(np.ndarray) if isinstance(operand, Array) else unmasked(operand)


def _is_a_mask(operand: object) -> bool:
    """While tracing, a comparison gives an array of symbols where it would give booleans."""
    if not isinstance(operand, np.ndarray):
        return isinstance(operand, bool | np.bool_)
    if operand.dtype != object:
        return operand.dtype == bool
    return all(type(entry) is bool or (isinstance(entry, Unknown) and entry._is_logical()) for entry in operand.flat)


def lacking(name: str, detail: str = "") -> TypeError:
    """The error for a function of NumPy's that does not work on Values."""
    return TypeError(
        f"cleargrad has no {name} for Values{detail}. Write it with other functions, or make it with cg.op. "
        "If it needs no gradient, give it cg.data(...)."
    )


def refuse_complex(operands: Iterable[Any]) -> None:
    """SciPy takes any array that is not of floats for a complex one, so a user may get here with no complex number."""
    if any(map(np.iscomplexobj, operands)):
        raise TypeError(
            "Values are real numbers, and cannot be combined with a complex array. If a function of SciPy's made "
            "that array, use cleargrad's in its place, such as cg.logsumexp for scipy.special.logsumexp."
        )


def _call(name: str, ours: Callable[..., Any], arguments: Iterable[Any], options: Mapping[str, Any]) -> Any:
    """Call our version of one of NumPy's functions, which may not have all of its options."""
    try:
        return ours(*arguments, **options)
    except TypeError:
        if inspect.isfunction(ours):
            try:
                inspect.signature(ours).bind(*arguments, **options)
            except TypeError as mismatch:
                raise lacking(f"np.{name}", f" with these arguments ({mismatch})") from None
        raise


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """`ufunc` or one of its methods, where an operand is a Value or an Array."""
    operands, out = list(map(_bare, inputs)), options.pop("out", [None])[0]
    if method == "at":
        operands[1] = inputs[1]
    if method == "__call__" and out is not None and options.get("where", True) is not True:
        mask = np.asarray(options.pop("where"))  # where it is false, `out` keeps what it has
        result = _fitting(apply_ufunc(ufunc, method, inputs, options), out)
        choose = FUNCTIONS["where"] if mask.dtype == object else np.where
        out[...] = choose(mask, np.asarray(result), np.asarray(out))
        return out
    has_objects = any(isinstance(operand, np.ndarray) and operand.dtype == object for operand in operands)
    # An Array of no objects is what `astype(bool)` leaves. A vectorised function is Python's, and takes Values.
    if not has_objects or ufunc.__name__.endswith("(vectorized)"):
        result = getattr(ufunc, method)(*operands, **options)
    else:
        result = _our_ufunc(ufunc.__name__, method, operands, options)
    if out is None or (out is inputs[0] and out.dtype != object and np.asarray(result).dtype == object):
        return as_ours(result)  # `floats += values` leaves the name with a new Array
    out[...] = _fitting(result, out)
    return out


def _our_ufunc(name: str, method: str, operands: list[Any], options: dict[str, Any]) -> Any:
    if name not in UFUNCS:
        raise lacking(f"np.{name}" if hasattr(np, name) else name)
    refuse_complex(operands)
    dtype = np.dtype(options.pop("dtype", None) or float)
    is_a_count = dtype.kind in "iu" and all(map(_is_a_mask, operands))
    if not (dtype.kind in "fO" or is_a_count or (dtype.kind == "b" and name.startswith("logical"))):
        raise TypeError(f"Values are floats, and np.{name} cannot make them {dtype}. Round them with np.trunc.")
    if options.get("where") is True:
        del options["where"]

    if method == "__call__" and name in _SUMS and all(map(_is_a_mask, operands)):
        return UFUNCS["not_equal"](_call(name, UFUNCS[name], operands, options), 0)
    if method == "reduce" and name == "add" and "where" in options:
        return np.add.reduce(FUNCTIONS["where"](options.pop("where"), *operands, 0.0), **options)
    if method == "reduce" and name in REDUCTIONS and options.keys() <= {"axis", "keepdims"}:
        return REDUCTIONS[name](*operands, axis=options.pop("axis", 0), **options)
    with np.errstate(all="ignore"):  # our functions give inf and NaN on purpose
        ours = UFUNCS[name] if method == "__call__" else getattr(UFUNCS[name], method)
        result = _call(name, ours, operands, options)
    if isinstance(result, np.ndarray) and result.size and all(type(entry) is bool for entry in result.flat):
        return result.astype(bool)
    return result


def _fitting(result: object, out: np.ndarray) -> object:
    if out.dtype != object and np.asarray(result).dtype == object:
        raise TypeError(f"an array of {out.dtype} cannot hold Values; make it with cg.array")
    return result


def apply_function(function: Callable[..., Any], arguments: Iterable[Any], options: Mapping[str, Any]) -> Any:
    """One of NumPy's other functions, where an argument is a Value or an Array."""
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    if name in ("array2string", "array_str", "array_repr"):
        arguments = [_printable(argument) if isinstance(argument, Array) else argument for argument in arguments]
    if name in FUNCTIONS:
        return as_ours(_call(name, FUNCTIONS[name], arguments, options))
    try:
        return as_ours(function.__wrapped__(*arguments, **options))  # type: ignore[attr-defined]
    except (AttributeError, TypeError) as error:
        if type(error).__module__.startswith("cleargrad"):  # the compiler's refusal says more
            raise
        raise lacking(f"np.{name}", f" ({str(error).partition('. ')[0]})") from error
