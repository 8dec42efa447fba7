"""Turns users' lists, arrays and DataFrames into arrays of numbers, or says which cell is at fault."""

import math
import re
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from .recorders import Recorder

Table = Iterable[object]  # a list, an array, a DataFrame or a column, with an entry for each row


def column_names(table: object) -> list[str] | None:
    """A DataFrame's column names, or None for anything else."""
    return [str(name) for name in table.columns] if hasattr(table, "columns") else None


def as_numbers(table: Any, name: str) -> np.ndarray:
    """`table` as an array of a real dtype, with rows on the first axis. Missing entries become NaN.

    An array that is numeric already is not copied.
    """
    if np.ma.isMaskedArray(table):
        table = np.ma.filled(table.astype(float), np.nan)
    try:
        cells = np.asarray(list(table) if isinstance(table, Iterator) else table)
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
        raise ValueError(f"{_place(table, name, (0,) * cells.ndim)}: {cells.dtype} is not a real number type")
    numbers = np.empty(cells.shape)
    for index, cell in np.ndenumerate(cells.astype(object)):
        try:
            numbers[index] = cell.data if isinstance(cell, Recorder) and hasattr(cell, "data") else float(cell)
        except (TypeError, ValueError):
            if cell is not None and str(cell) != "<NA>":
                raise ValueError(f"{_place(table, name, index)}: {_why_not_a_number(cell)}") from None
            numbers[index] = math.nan
    return numbers


def as_finite(table: Table, name: str) -> np.ndarray:
    """`table` as a row-major float64 array with at least one row, and no NaN or inf."""
    numbers = np.ascontiguousarray(as_numbers(table, name), dtype=float)
    if len(numbers) == 0:
        raise ValueError(f"{name} has 0 rows, and at least 1 is needed")
    finite = np.isfinite(numbers)
    if not finite.all():
        index = np.unravel_index(finite.argmin(), finite.shape)
        cause = "is missing (NaN). Drop such rows or fill them in" if np.isnan(numbers[index]) else "is infinite"
        raise ValueError(f"{_place(table, name, index)}: the number {cause}")
    return numbers


def feature_matrix(X: Any, fitted_names: list[str] | None, name: str = "X") -> np.ndarray:
    """`X` as finite floats. If both it and the model have column names, they are matched by name."""
    names = column_names(X)
    if names is not None and fitted_names is not None and names != fitted_names:
        if missing := [column for column in fitted_names if column not in names]:
            raise ValueError(f"{name} lacks the columns {missing} that the model was fitted on; it has {names}")
        if repeated := [column for column in fitted_names if names.count(column) + fitted_names.count(column) > 2]:
            raise ValueError(f"several columns are called {repeated[0]!r}, so they cannot be matched by name")
        X = X[[X.columns[names.index(column)] for column in fitted_names]]
    return as_finite(X, name)


def in_fitted_order(row: Any, fitted_names: list[str] | None) -> Any:
    """One row of a DataFrame with its entries matched by name, as `feature_matrix` does. Any other as it is."""
    is_named = fitted_names and hasattr(row, "to_frame") and not set(fitted_names).isdisjoint(map(str, row.index))
    return feature_matrix(row.to_frame().T, fitted_names, "the row")[0] if is_named else row


def require_same_rows(**arrays: Sized) -> None:
    """Raise a ValueError that gives the row counts, unless they are all equal."""
    if len({len(array) for array in arrays.values()}) > 1:
        counts = " and ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise ValueError(f"the numbers of rows differ: {counts}")


def scaled_columns(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns brought near 1 by powers of two, which changes no digit."""
    scale = np.ldexp(1.0, np.frexp(np.maximum(table.max(axis=0), -table.min(axis=0)))[1] - 1)
    return table / scale, scale


def _place(table: Any, name: str, index: tuple[int | np.intp, ...]) -> str:
    place = name
    if (names := column_names(table)) is not None:
        place += f", column {names[index[1]]!r}"
    elif len(index) > 1:
        place += f", column {', '.join(map(str, index[1:]))}"
    elif getattr(table, "name", None) is not None:
        place += f", column {table.name!r}"
    place += f", row {index[0]}"
    if hasattr(table, "iloc") and (label := table.index[index[0]]) != index[0]:
        place += f" (index {label})"
    return place


def _why_not_a_number(cell: object) -> str:
    if not isinstance(cell, str):
        return f"{cell!r} is not a number"
    shown = repr(cell if len(cell) <= 40 else cell[:40] + "...")
    if re.search(r"\d[;\t]", cell):
        return f"{shown} holds several numbers. Read the file with its separator, as in read_csv(..., sep=';')"
    if re.fullmatch(r"\s*[-+]?[\d.]*,[\d,.]+\s*", cell):
        return f"{shown} is text with a comma. Read the file with read_csv(..., decimal=',') or thousands=','"
    if not any(character.isalnum() for character in cell):
        return f"{shown} is text, probably for a missing number. Read the file with na_values={shown}, then dropna()"
    return f"{shown} is text, not a number. Drop the column, or encode it, as pandas.get_dummies does"
