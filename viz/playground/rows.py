"""Splits a file's text into cells, and tells its header and its data from the titles, notes and totals around them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from .cells import is_a_number, is_missing, readings

_SEPARATORS = "\t;|, "
_SAMPLE, _LONGEST_FOOTER = 100, 6
_SUMMARY = re.compile(r"(grand )?(totals?|sum|average|mean|median|std|sd|min|max)[:.]?", re.IGNORECASE)

Row = list[str]


def split(text: str, most: int) -> tuple[str, list[str], list[Row]]:
    """The separator, the columns' names and the rows. It reads only a little way past `most` rows."""
    try:
        separator = max(_SEPARATORS, key=lambda separator: _how_well_it_splits(text, separator))
        names, body = _header_and_body(_without_totals(_rows(text, separator, most + _SAMPLE)))
    except csv.Error as error:
        raise ValueError(f"the file cannot be read as CSV: {error}. Is a quotation mark left open?") from None
    for cell in (cell for row in body for cell in row if cell.count("\n") > 1):
        if len(swallowed := cell.split("\n")[1].split(separator)) > 1 and any(map(is_a_number, swallowed)):
            raise ValueError(f"a quotation mark is left open, in the cell that starts {cell[:30]!r}")
    return separator, names, body


def counts_up(numbers: np.ndarray) -> bool:
    """In whole steps."""
    steps = np.diff(numbers[np.isfinite(numbers)])
    return bool((steps >= 1).all() and not (steps % 1).any())


def _rows(text: str, separator: str, most: int) -> list[Row]:
    """Without blank rows, and without blank cells at a row's end."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader)
    trimmed = (row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)] for row in rows)
    return list(islice((row for row in trimmed if row and not re.match(r"```|sep=|\x1a", row[0])), most))


def _how_well_it_splits(text: str, separator: str) -> float:
    """The share of its cells that are numbers, in the rows that it splits. The first separator wins a tie."""
    rows = _rows(text[:100_000], separator, _SAMPLE)
    shares = [
        sum(map(is_a_number, row))
        / len(row)
        * (separator != "," or not any(";" in cell and cell[0].isdigit() for cell in row))
        for row in rows
        if len(row) > 1
    ]
    return (sum(shares) + 0.01 * len(shares)) * (0.3 if separator == " " else 1)


def _header_and_body(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """A title may come before the header."""
    counts = [sum(map(is_a_number, row)) for row in rows[: 2 * _SAMPLE]]
    if not any(counts):
        raise ValueError("the file has no rows of numbers" if rows else "the file is empty")
    usual = Counter(filter(None, counts)).most_common(1)[0][0]
    width = Counter(len(row) for row, count in zip(rows, counts) if count == usual).most_common(1)[0][0]
    start = next(at for at, count in enumerate(counts) if 2 * count > usual and 2 * len(rows[at]) > width)

    def fullness(at: int) -> tuple[int, float]:
        """Of two full rows together, the lower gives the units if its words are shorter."""
        words = {cell for cell in rows[at] if not is_missing(cell) and not is_a_number(cell)}
        is_units = (
            at > 0
            and len(rows[at - 1]) >= len(rows[at])
            and (len("".join(rows[at])) < len("".join(rows[at - 1])) or all(cell[:1] in "([-" for cell in rows[at]))
        )
        return min(len(words), width), at - 1.5 * is_units

    header = max(range(start), key=fullness, default=None)
    if header is not None and 2 * fullness(header)[0] < width:
        header = None
    if header is None and _numbers_the_columns(rows[start], rows[start + 1 : start + _SAMPLE]):
        header = start
    names, body = ([], rows[start:]) if header is None else (rows[header], rows[header + 1 :])
    if (
        names
        and len(names) == width - 1
        and counts_up(np.array([readings(row[0])[0] for row in body]))
        and is_a_number(body[-1][0])
    ):
        names = ["", *names]  # as R writes a table
    if max(width, len(names)) < 2:
        raise ValueError(
            "the file has one column, and two are needed. Are its cells separated by commas, semicolons or tabs?"
        )
    if header is not None and len(names) < width and all(names):
        raise ValueError(
            f"the header has {len(names)} cells but most rows have {width}. "
            "Is a comma both the separator and the decimal mark?"
        )
    distinct: dict[str, None] = {}
    for at, name in enumerate(names + [""] * (width - len(names)), 1):
        name = " ".join(name.removeprefix("# " * (at == 1)).split()) or f"column {at}"
        distinct[f"{name} (column {at})" if name in distinct else name] = None
    return list(distinct), body


def _column(rows: Sequence[Row], at: int, mark: int = 0) -> list[float]:
    return [number for row in rows if at < len(row) and not math.isnan(number := readings(row[at])[mark])]


def _without_totals(rows: list[Row]) -> list[Row]:
    """Among the last rows, one that is called a summary, or whose numbers are the sums of those above."""

    def is_the_sum(cell: str, above: list[Row], at: int) -> bool:
        columns = (_column(above, at, mark) for mark in (0, 1))
        return any(
            len(numbers) > 3 and total and math.isclose(sum(numbers), total, rel_tol=1e-4)
            for numbers, total in zip(columns, readings(cell))
        )

    def is_a_total(at: int) -> bool:
        row = rows[at]
        if _SUMMARY.fullmatch(next(filter(None, row))):
            return not row[0] or sum(other[0] == row[0] for other in rows) == 1
        places = [place for place, cell in enumerate(row) if is_a_number(cell)]
        return bool(places and places[0]) and all(is_the_sum(row[place], rows[:at], place) for place in places)

    footer = max(len(rows) - _LONGEST_FOOTER, 1)
    return [row for at, row in enumerate(rows) if at < footer or not is_a_total(at)]


def _numbers_the_columns(first: Row, others: list[Row]) -> bool:
    """As 0, 1, 2 or 2019, 2020 do, above numbers of quite another kind."""
    places = [at for at, cell in enumerate(first) if is_a_number(cell)]
    numbers = np.array([readings(first[at])[0] for at in places])

    def stands_out(at: int, number: float) -> bool:
        below = _column(others, at) + _column(others, at, 1)
        are_fractions = not any(row[at].lstrip("-").isdigit() for row in others if at < len(row))
        return len(below) > 3 and (are_fractions or number > 10 * max(map(abs, below)))

    is_a_run = len(places) > 1 and all(first[at].isdigit() for at in places) and (np.diff(numbers) == 1).all()
    return bool(is_a_run) and all(map(stands_out, places, numbers))
