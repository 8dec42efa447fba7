"""Reads a CSV file as people really save it, and picks the columns to learn from."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np

from .cells import is_a_number, is_missing, numbers_in, readings, votes

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CLASSES = 5_000_000, 20_000, 200, 10
_SEPARATORS = "\t;|, "
_SAMPLE = 100
_LIKELY_TARGETS = {"target", "label", "class", "y", "outcome", "species"}
_ROW_NUMBERS = re.compile(
    r"(row|obs)?[ _]?(id|index|idx|no\.?|n|nr\.?|number|names)?|#|unnamed: 0|column \d+", re.IGNORECASE
)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|average|mean)\b", re.IGNORECASE)

Row = list[str]


@dataclass
class Column:
    """`numbers` has NaN, and `labels` an empty text, where there is none."""

    numbers: np.ndarray
    labels: list[str]

    @property
    def is_numeric(self) -> bool:
        """Whether most of what it has is numbers."""
        return bool(np.isfinite(self.numbers).sum() > 0.6 * sum(map(bool, self.labels)))

    @property
    def distinct(self) -> int:
        """How many different entries it has."""
        return len(np.unique(self.numbers[np.isfinite(self.numbers)]) if self.is_numeric else set(self.labels) - {""})


@dataclass
class Selection:
    """The rows that are whole. `classes` names the targets 0, 1 and so on, unless they are amounts."""

    X: np.ndarray
    y: np.ndarray
    classes: list[str] | None
    note: str


@dataclass
class Sheet:
    """A table's columns by name, and the name of its file."""

    name: str
    columns: dict[str, Column]

    def inputs(self) -> list[str]:
        """The columns that could be features."""
        return [name for name, column in self.columns.items() if column.is_numeric]

    def targets(self) -> list[str]:
        """The columns that could be learnt."""
        return [
            name
            for name, column in self.columns.items()
            if column.distinct > 1 and (column.is_numeric or column.distinct <= MOST_CLASSES)
        ]

    def likely_target(self) -> str:
        """One with a telling name, else the first of text, else the last."""
        if not (names := self.targets()):
            raise ValueError(
                f"no column can be learnt: a target needs numbers that vary, or 2 to {MOST_CLASSES} labels"
            )
        telling = [name for name in names if name.lower() in _LIKELY_TARGETS]
        return [*telling[::-1], *(name for name in names if not self.columns[name].is_numeric), names[-1]][0]

    def likely_features(self, target: str) -> list[str]:
        """Those that vary, less one that only numbers the rows and any that is mostly empty."""
        columns = [(name, self.columns[name]) for name in self.inputs() if name != target]
        useful = [
            (name, column)
            for name, column in columns
            if column.distinct > 1 and np.isfinite(column.numbers).mean() > 0.5
        ]
        counters = [name for name, column in useful if _ROW_NUMBERS.fullmatch(name) and _counts_up(column.numbers)]
        return [name for name, _ in useful if name not in counters] or [name for name, _ in useful]

    def has_classes(self, target: str) -> bool:
        """Whether it is more likely to hold classes than amounts."""
        column = self.columns[target]
        return (
            not column.is_numeric
            or column.distinct == 2
            or (column.distinct <= min(5, len(column.labels) // 2) and not np.nansum(column.numbers % 1))
        )

    def select(self, features: Sequence[str], target: str, as_classes: bool) -> Selection:
        """The rows that have all of these."""
        for name in *features, target:
            if name not in self.columns:
                raise ValueError(f"there is no column {name!r}; there are {', '.join(map(repr, self.columns))}")
            if not self.columns[name].is_numeric and (name != target or not as_classes):
                example = next(filter(None, self.columns[name].labels), "")
                raise ValueError(f"the column {name!r} holds text such as {example!r}, not numbers")
        if not features:
            raise ValueError(f"there is no column of numbers to predict {target!r} from")
        aim, X = self.columns[target], np.column_stack([self.columns[name].numbers for name in features])
        gaps = np.column_stack([np.isnan(X), np.isnan(aim.numbers) if aim.is_numeric else np.equal(aim.labels, "")])
        is_whole = ~gaps.any(axis=1)
        note = f"{is_whole.sum():,} rows."
        if not is_whole.all():
            worst = [*features, target][gaps.sum(axis=0).argmax()]
            note += f" {(~is_whole).sum():,} left out for a missing or unreadable cell, most often in {worst}."
        if is_whole.sum() < 2:
            raise ValueError(f"too few rows are whole: {note}")
        y = (aim.numbers if aim.is_numeric else np.array(aim.labels))[is_whole]
        if not as_classes:
            return Selection(X[is_whole], y, None, note)
        classes, y = np.unique(y, return_inverse=True)
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise ValueError(
                f"the column {target!r} has {len(classes):,} different entries; classes must be 2 to {MOST_CLASSES}"
            )
        return Selection(
            X[is_whole], y.astype(float), [f"{label:g}" if aim.is_numeric else str(label) for label in classes], note
        )


def _counts_up(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers[np.isfinite(numbers)])
    return bool((steps >= 1).all() and not (steps % 1).any())


def read_table(
    path: str | PathLike[str], features: Sequence[str], target: str, *, classes: bool | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """`X` and `y` from a CSV file, read as the playground reads it. Rows with a missing cell are left out.

    If the target holds `classes`, which is guessed by default, they are numbered from 0 in sorted order.
    """
    sheet = open_sheet(path)
    chosen = sheet.select(
        features, target, target in sheet.columns and sheet.has_classes(target) if classes is None else classes
    )
    return chosen.X, chosen.y


def open_sheet(path: str | PathLike[str]) -> Sheet:
    """The table in a file."""
    with open(path, "rb") as file:
        return parse_sheet(Path(path).name, file.read(MOST_BYTES + 1))


def parse_sheet(name: str, content: bytes) -> Sheet:
    """The table in a file's bytes."""
    if len(content) > MOST_BYTES:
        raise ValueError(f"the file is too large: the limit is {MOST_BYTES // 10**6} MB")
    try:
        text = content.decode("utf-8-sig")
        separator = max(_SEPARATORS, key=lambda separator: _how_well_it_splits(text, separator))
        rows = _rows(text, separator, MOST_ROWS + _SAMPLE)
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”.") from None
    except csv.Error as error:
        raise ValueError(f"the file cannot be read as CSV: {error}. Is a quotation mark left open?") from None
    names, body = _header_and_body(rows)
    if len(body) > MOST_ROWS or len(names) > MOST_COLUMNS:
        raise ValueError(f"the table is too large: the limits are {MOST_ROWS:,} rows and {MOST_COLUMNS} columns")
    for cell in (cell for row in body for cell in row if cell.count("\n") > 1):
        if len(swallowed := cell.split("\n")[1].split(separator)) > 1 and any(map(is_a_number, swallowed)):
            raise ValueError(f"a quotation mark is left open, in the cell that starts {cell[:30]!r}")

    # A row with too many cells has slipped, and none of them can be trusted.
    cells = list(
        zip(*((row + [""] * len(names))[: len(names)] if len(row) <= len(names) else [""] * len(names) for row in body))
    )
    pairs = [list(map(readings, column)) for column in cells]
    ballot = sum(map(votes, pairs), Counter[int]())
    mark = max(ballot, key=ballot.__getitem__) if ballot else 0 if separator != ";" else None
    return Sheet(
        name,
        {
            name: Column(np.array(numbers_in(name, read, mark)), _labels(column))
            for name, read, column in zip(names, pairs, cells)
        },
    )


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
    """A title may come before the header, and a total after the last row."""
    if rows and _SUMMARY.match(next(filter(None, rows[-1]))) and sum(row[0] == rows[-1][0] != "" for row in rows) < 2:
        rows = rows[:-1]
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
    names, body = ([], rows[start:]) if header is None else (rows[header], rows[header + 1 :])
    if (
        names
        and len(names) == width - 1
        and _counts_up(np.array([readings(row[0])[0] for row in body]))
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


def _labels(cells: Sequence[str]) -> list[str]:
    """Labels that differ only in case, in spacing or by a full stop are one, spelled as it most often is."""
    spellings: dict[str, str] = {}
    labels = {}
    for cell, _ in Counter(cells).most_common():
        key = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".")
        labels[cell] = "" if is_missing(cell) else spellings.setdefault(key, cell)
    return list(map(labels.__getitem__, cells))
