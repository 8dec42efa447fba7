"""Reads a CSV file as people really save it, and picks the columns to learn from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from .cells import is_a_number, is_missing, numbers_in, readings, votes
from .rows import counts_up, split

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CLASSES = 5_000_000, 20_000, 200, 10
_LIKELY_TARGETS = {"target", "label", "class", "y", "outcome", "species"}
_ROW_NUMBERS = re.compile(
    r"(row|obs)?[ _]?(id|index|idx|no\.?|n|nr\.?|number|names)?|#|unnamed: 0|column \d+", re.IGNORECASE
)
_IDENTIFIERS = re.compile(r"(?i:(.*[ _])?id|sample[ _](number|no\.?))|.*[a-z]I[dD]")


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

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).labels)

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
        """One with a telling name, else the last if it holds classes, else the first of text, else the last."""
        if not (names := self.targets()):
            raise ValueError(
                f"no column can be learnt: a target needs numbers that vary, or 2 to {MOST_CLASSES} labels"
            )
        telling = [name for name in names if name.lower() in _LIKELY_TARGETS]
        of_text = [name for name in names if not self.columns[name].is_numeric]
        return [*telling[::-1], *filter(self.has_classes, names[-1:]), *of_text, names[-1]][0]

    def likely_features(self, target: str) -> list[str]:
        """Those that vary, less one that only numbers the rows and any that is mostly empty."""
        columns = [(name, self.columns[name]) for name in self.inputs() if name != target]
        useful = [
            (name, column)
            for name, column in columns
            if column.distinct > 1 and np.isfinite(column.numbers).mean() > 0.5
        ]
        counters = [name for name, column in useful if _ROW_NUMBERS.fullmatch(name) and counts_up(column.numbers)]
        counters += [name for name, _ in useful if _IDENTIFIERS.fullmatch(name)]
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
        is_unlabelled = np.equal(aim.labels, "")
        # Classes such as 0, 1, 2 and 3+ are mostly numbers, but not all.
        is_numeric = aim.is_numeric and not (as_classes and (np.isnan(aim.numbers) & ~is_unlabelled).mean() > 0.1)
        gaps = np.column_stack([np.isnan(X), np.isnan(aim.numbers) if is_numeric else is_unlabelled])
        is_whole = ~gaps.any(axis=1)
        note = f"{is_whole.sum():,} rows."
        if not is_whole.all():
            worst = [*features, target][gaps.sum(axis=0).argmax()]
            note += f" {(~is_whole).sum():,} left out for a missing or unreadable cell, most often in {worst}."
        if is_whole.sum() < 2:
            raise ValueError(f"too few rows are whole: {note}")
        y = (aim.numbers if is_numeric else np.array(aim.labels))[is_whole]
        if not as_classes:
            return Selection(X[is_whole], y, None, note)
        classes, y = np.unique(y, return_inverse=True)
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise ValueError(
                f"the column {target!r} has {len(classes):,} different entries; classes must be 2 to {MOST_CLASSES}"
            )
        return Selection(
            X[is_whole], y.astype(float), [f"{label:g}" if is_numeric else str(label) for label in classes], note
        )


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
        separator, names, body = split(content.decode("utf-8-sig"), MOST_ROWS)
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”.") from None
    if len(body) > MOST_ROWS or len(names) > MOST_COLUMNS:
        raise ValueError(f"the table is too large: the limits are {MOST_ROWS:,} rows and {MOST_COLUMNS} columns")

    # A row with too many cells has slipped, and none of them can be trusted.
    cells = list(
        zip(*((row + [""] * len(names))[: len(names)] if len(row) <= len(names) else [""] * len(names) for row in body))
    )
    pairs = [list(map(readings, column)) for column in cells]
    ballot = sum(map(votes, pairs), Counter[int]())
    is_a_point = separator == "," or (separator != ";" and not any("," in "".join(row) for row in body))
    mark = max(ballot, key=ballot.__getitem__) if ballot else 0 if is_a_point else None
    return Sheet(
        name,
        {
            name: Column(np.array(numbers_in(name, read, mark)), _labels(column))
            for name, read, column in zip(names, pairs, cells)
        },
    )


def _labels(cells: Sequence[str]) -> list[str]:
    """Labels that differ only in case, in spacing or by a full stop are one, spelled as it most often is.

    Among text, a mark for a missing cell is a label if it is as common as one: NA can be North America.
    """
    counts = Counter(cells)
    has_numbers = any(map(is_a_number, counts))
    spellings: dict[str, str] = {}
    labels = {}
    for cell, count in counts.most_common():
        key = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".")
        is_a_gap = is_missing(cell) and (has_numbers or count < max(0.25 * len(cells), 3))
        labels[cell] = "" if is_a_gap else spellings.setdefault(key, cell)
    return list(map(labels.__getitem__, cells))
