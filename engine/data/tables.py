"""Turns users' lists, arrays and DataFrames into arrays of numbers, or says which cell is at fault."""

import datetime
import math
import re
from collections import Counter, namedtuple
from collections.abc import Iterable, Iterator, Sized
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.numbers import Recorder
from ..ops.array import NamedRow
from .dependence import refuse_to_cut, variables_in_play

_ENCODE = "Drop the column, or encode it: X = pandas.get_dummies(X, drop_first=True)"

Table = Iterable[object]  # a list, an array, a DataFrame or a column, with an entry for each row


def column_names(table: object) -> list[str] | None:
    """A DataFrame's column names, or None for anything else."""
    return [str(name) for name in table.columns] if hasattr(table, "columns") else None


def as_numbers(table: Any, name: str) -> np.ndarray:
    """`table` as an array of a real dtype, with rows on the first axis. Missing entries become NaN.

    An array that is numeric already is not copied.
    """
    if type(table) is np.ndarray and table.ndim and table.dtype.kind in "fiub":
        return table
    table = list(table) if isinstance(table, Iterator) else table
    if hasattr(table, "toarray"):  # a sparse matrix, such as OneHotEncoder gives
        table = table.toarray()
    _refuse_masks(table, name)
    try:
        cells = np.asarray(table)
    except ValueError as error:
        shapes = [np.shape(np.array(row, dtype=object)) for row in table]
        odd = next((row for row, shape in enumerate(shapes) if shape != shapes[0]), None)
        detail = error if odd is None else f"row 0 has shape {shapes[0]} and row {odd} has shape {shapes[odd]}"
        raise ValueError(f"the rows of {name} differ in length: {detail}") from None
    if cells.ndim == 0:
        raise ValueError(f"{name} must be a list, an array or a DataFrame with one entry for each row, not {table!r}")
    if cells.dtype.kind in "fiub":
        return cells

    if cells.dtype.kind not in "OU":
        raise ValueError(f"{_place(table, name, (0,) * cells.ndim)}: {_why_not_a_number(cells.flat[0], name)}")
    numbers, cells = np.empty(cells.shape), np.asarray(cells, object)
    if variables_in_play():
        refuse_to_cut(cell for cell in cells.flat if hasattr(cell, "operands"))
    for index, cell in np.ndenumerate(cells):
        try:
            numbers[index] = cell.data if isinstance(cell, Recorder) and hasattr(cell, "data") else float(cell)
        except (TypeError, ValueError):
            if cell is not None and str(cell) != "<NA>":
                raise ValueError(f"{_place(table, name, index)}: {_why_not_a_number(cell, name)}") from None
            numbers[index] = math.nan
    return numbers


def _refuse_masks(table: Any, name: str) -> None:
    """np.asarray would drop a mask, of the table or of a row, and keep the numbers under it."""
    if isinstance(table, np.ndarray) and hasattr(table, "mask"):
        are_masked: Iterable[object] = map(np.any, np.atleast_1d(np.ma.getmaskarray(table)))
    elif isinstance(table, list | tuple) and any(hasattr(kind, "mask") for kind in set(map(type, table))):
        are_masked = map(np.ma.is_masked, table)
    else:
        return
    for row, is_masked in enumerate(are_masked):
        if is_masked:
            raise ValueError(f"{name}, row {row}: the number is missing (masked). Drop such rows or fill them in")


def as_finite(table: Table, name: str) -> np.ndarray:
    """`table` as a row-major float64 array with at least one row, and no NaN or inf."""
    numbers = np.ascontiguousarray(as_numbers(table, name), dtype=float)
    if len(numbers) == 0:
        raise ValueError(f"{name} has 0 rows, and at least 1 is needed")
    finite = np.isfinite(numbers)
    if np.count_nonzero(finite) < finite.size:  # `all` takes several times as long on a single row
        index = np.unravel_index(finite.argmin(), finite.shape)
        cause = "is missing (NaN). Drop such rows or fill them in" if np.isnan(numbers[index]) else "is infinite"
        raise ValueError(f"{_place(table, name, index)}: the number {cause}")
    return numbers


def feature_matrix(X: Any, fitted_names: list[str] | None, name: str = "X") -> np.ndarray:
    """`X` as finite floats. If both it and the model have column names, they are matched by name."""
    names = column_names(X)
    if names is not None and fitted_names is not None and names != fitted_names:
        X = X[[X.columns[position] for position in _positions(names, fitted_names, name)]]
    kinds = X.dtypes if hasattr(getattr(X, "dtypes", None), "items") else {None: getattr(X, "dtype", None)}
    for column, kind in kinds.items():
        if type(kind).__name__ == "CategoricalDtype" and name[-1] != "y":  # as targets, categories can be classes
            place = name if column is None else f"{name}, column {column!r}"
            raise ValueError(f"{place} is categorical, so its values are names and not amounts. {_ENCODE}")
    return as_finite(X, name)


def in_fitted_order(row: Any, fitted_names: list[str] | None) -> Any:
    """One row of a DataFrame with its entries matched by name, as `feature_matrix` does. Any other as it is."""
    if not fitted_names:
        return row
    names = list(map(str, row.index)) if hasattr(row, "to_frame") else getattr(row, "column_names", None)
    if isinstance(row, tuple) and hasattr(row, "_fields"):
        names = list(row._fields)
    if names is None or set(fitted_names).isdisjoint(names):
        return row
    if hasattr(row, "to_frame"):
        return NamedRow.of(feature_matrix(row.to_frame().T, fitted_names, "the row")[0], fitted_names)
    if isinstance(row, tuple):  # from itertuples, which renames a column whose name has a space
        is_in_order = tuple(names) == namedtuple("Row", fitted_names, rename=True)._fields  # type: ignore[attr-defined]
        return row if is_in_order else [row[at] for at in _positions(names, fitted_names, "the row")]
    return row if names == fitted_names else type(row).of(row[_positions(names, fitted_names, "the row")], fitted_names)


def _positions(names: list[str], fitted_names: list[str], name: str) -> list[int]:
    if names == fitted_names:
        return list(range(len(names)))
    position_of, counts = {column: position for position, column in enumerate(names)}, Counter(names + fitted_names)
    if missing := [column for column in fitted_names if column not in position_of]:
        raise ValueError(f"{name} lacks the columns {missing} that the model was fitted on; it has {names}")
    if repeated := [column for column in fitted_names if counts[column] > 2]:
        raise ValueError(f"several columns are called {repeated[0]!r}, so they cannot be matched by name")
    return [position_of[column] for column in fitted_names]


def require_same_order(**tables: Any) -> None:
    """Rows are paired by position. Refuse pandas tables whose indexes say that they would be paired wrongly."""
    indexes = [(name, table.index) for name, table in tables.items() if hasattr(table, "iloc")]
    for (first, a), (second, b) in pairwise(indexes):
        if len(a) == len(b) and not a.equals(b) and set(a) == set(b):
            raise ValueError(
                f"{first} and {second} have the same index in different orders. To pair the rows by index, "
                f"pass {second}.loc[{first}.index]; to pair them by position, pass {second}.to_numpy()."
            )


def are_constant(columns: np.ndarray) -> np.ndarray:
    """For each column, whether its numbers differ by no more than rounding, as 0.3 and 0.1 + 0.2 do."""
    high, low = columns.max(axis=0), columns.min(axis=0)
    return high / 2 - low / 2 <= 4 * np.finfo(float).eps * np.maximum(abs(high), abs(low))


def require_same_rows(**arrays: Sized) -> None:
    """Raise a ValueError that gives the row counts, unless they are all equal."""
    if len({len(array) for array in arrays.values()}) > 1:
        counts = " and ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise ValueError(f"the numbers of rows differ: {counts}")


def scaled_columns(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns brought near 1 by powers of two, which changes no digit."""
    scale = column_scales(table)
    return table / scale, scale


def column_scales(table: np.ndarray) -> np.ndarray:
    """For each column, the power of two that divides its largest magnitude to between 1 and 2."""
    return np.ldexp(1.0, np.frexp(np.maximum(table.max(axis=0), -table.min(axis=0)))[1] - 1)


def _place(table: Any, name: str, index: tuple[int | np.intp, ...]) -> str:
    place = name
    names = column_names(table)
    if names is not None:
        place += f", column {names[index[1]]!r}"
    elif len(index) > 1:
        place += f", column {', '.join(map(str, index[1:]))}"
    elif getattr(table, "name", None) is not None:
        place += f", column {table.name!r}"
    place += f", row {index[0]}"
    if hasattr(table, "iloc") and table.index[index[0]] != index[0]:
        place += f" (index {table.index[index[0]]})"
    return place


def _why_not_a_number(cell: object, name: str) -> str:
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return f"{cell} is a duration. Make it a number: column.dt.total_seconds()"
    if isinstance(cell, datetime.date | np.datetime64) or re.match(r"\d{4}-\d\d-\d\d", str(cell)):
        days = "(pandas.to_datetime(column) - pandas.Timestamp('2000')).dt.days"
        return f"{cell} is a date. Make it a number of days: {days}"
    if isinstance(cell, complex | np.complexfloating):
        return f"{cell} is not a real number. Complex data not supported: make columns of its .real and .imag"
    if not isinstance(cell, str):
        return f"{cell!r} is not a number"
    shown = repr(cell if len(cell) <= 40 else cell[:40] + "...")
    if re.search(r"\d[;\t]", cell):
        return f"{shown} holds several numbers. Read the file with its separator, as in read_csv(..., sep=';')"
    if re.fullmatch(r"\s*[-+]?[\d.]*,[\d,.]+\s*", cell):
        return f"{shown} is text with a comma. Read the file with read_csv(..., decimal=',') or thousands=','"
    if not any(character.isalnum() for character in cell):
        return f"{shown} is text, probably for a missing number. Read the file with na_values={shown}, then dropna()"
    if name[-1] == "y":
        return f"{shown} is text, not a number. Number the classes: classes, y = numpy.unique(y, return_inverse=True)"
    return f"{shown} is text, not a number. {_ENCODE}"
