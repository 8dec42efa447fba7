"""Reads a CSV file as people really save it, and picks the columns to learn from.

No row is left out, and no cell is changed, without a note that says which and why.
"""

import importlib
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from .columns import MOST_CLASSES, Column
from .header import find_layout
from .notes import left_out, quoted
from .rows import SAMPLE, split
from .summaries import without_summaries

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CATEGORIES = 5_000_000, 20_000, 200, 60
_LIKELY_TARGETS = {"target", "label", "class", "y", "outcome", "species"}
_ROW_NUMBERS = re.compile(r"(row|obs)?[ _]?(index|idx|no\.?|n|nr\.?|number)?|#|unnamed: 0|column \d+", re.IGNORECASE)
_IDENTIFIERS = re.compile(r"(?i:(.*[ _])?id|row ?names|sample[ _](number|no\.?))|.*[a-z]I[dD]")


@dataclass
class Selection:
    """The rows that are whole. `inputs` names the columns of `X`, and `classes` the targets 0, 1 and so on, if any."""

    X: np.ndarray
    y: np.ndarray
    inputs: list[str]
    classes: list[str] | None
    notes: list[str]


@dataclass
class Sheet:
    """A file's columns by name. `losses` tells of lines that are not in them, and `remarks` how the file was read."""

    name: str
    columns: dict[str, Column]
    losses: list[str]
    remarks: list[str]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).cells)

    def inputs(self) -> list[str]:
        """The columns that could be features."""
        return [
            name for name, column in self.columns.items() if column.is_numeric or 1 < column.distinct <= MOST_CATEGORIES
        ]

    def targets(self) -> list[str]:
        """The columns that could be learnt."""
        return [
            name
            for name, column in self.columns.items()
            if column.distinct > 1 and (column.is_numeric or column.distinct <= MOST_CLASSES)
        ]

    def categorical(self) -> list[str]:
        """The columns of labels."""
        return [name for name, column in self.columns.items() if not column.is_numeric]

    def likely_target(self) -> str:
        """The last, unless another has a telling name."""
        if not (names := self.targets()):
            raise ValueError(
                f"no column can be learnt: a target needs numbers that vary, or 2 to {MOST_CLASSES} labels"
            )
        telling = [name for name in names if name.lower() in _LIKELY_TARGETS]
        return (telling or list(filter(self._is_informative, names)) or names)[-1]

    def likely_features(self, target: str) -> list[str]:
        """Those that tell something about a row, or failing that, all."""
        names = [name for name in self.inputs() if name != target]
        return list(filter(self._is_informative, names)) or names

    def _is_informative(self, name: str) -> bool:
        """Whether it varies, is mostly filled, and does more than number or name the rows."""
        column = self.columns[name]
        if column.distinct < 2 or column.gaps.mean() >= 0.5 or _IDENTIFIERS.fullmatch(name):
            return False
        if not column.is_numeric:
            return column.distinct <= min(MOST_CLASSES, len(self) - 1)
        steps = np.diff(column.entries[~column.gaps])
        counts_up = (steps >= 1).all() and not (steps % 1).any()
        return not (counts_up and _ROW_NUMBERS.fullmatch(name))

    def has_classes(self, target: str) -> bool:
        """Whether it is more likely to hold classes than amounts."""
        column = self.columns[target]
        if not column.is_numeric:
            return True
        return column.distinct <= max(min(5, len(self) // 2), 2) and not np.nansum(column.entries % 1)

    def select(self, features: Sequence[str], target: str, as_classes: bool) -> Selection:
        """The rows that have all of these. A feature of labels becomes an input of 0 or 1 for each label."""
        if not features:
            raise ValueError(f"there is no column of numbers or categories to predict {target!r} from")
        sources = [self._column(name, MOST_CATEGORIES) for name in features]
        aim = self._column(target, MOST_CLASSES if as_classes else 0)
        used = list(dict.fromkeys([*sources, aim]))
        notes = self.losses + [_note_on_gaps(column) for column in used if column.gaps.any()]
        is_whole = ~np.any([column.gaps for column in used], axis=0)
        if is_whole.sum() < 2:
            raise ValueError(f"fewer than two rows are whole. {' '.join(notes)}".strip())
        notes += [note for column in used for note in column.notes()]

        inputs: list[tuple[str, np.ndarray]] = []
        for column in sources:
            entries = column.entries[is_whole]
            if column.is_numeric:
                inputs.append((column.name, entries))
            else:
                inputs += [(f"{column.name}={label}", entries == label) for label in np.unique(entries)]
        if len(inputs) > MOST_COLUMNS:
            raise ValueError(f"with one for each category there are {len(inputs)} inputs; the limit is {MOST_COLUMNS}")
        names, X = [name for name, _ in inputs], np.column_stack([numbers for _, numbers in inputs]).astype(float)
        if not as_classes:
            return Selection(X, aim.entries[is_whole], names, None, notes)
        classes, y = np.unique(aim.entries[is_whole], return_inverse=True)
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise ValueError(
                f"the column {target!r} has {len(classes):,} different entries; classes must be 2 to {MOST_CLASSES}"
            )
        labels = [f"{label:.15g}" if aim.is_numeric else label for label in classes]
        return Selection(X, y.astype(float), names, labels, notes)

    def _column(self, name: str, most_labels: int) -> Column:
        if name not in self.columns:
            raise ValueError(f"there is no column {name!r}; there are {', '.join(map(repr, self.columns))}")
        column = self.columns[name]
        if column.doubt:
            raise ValueError(column.doubt)
        if not column.distinct:
            raise ValueError(f"the column {name!r} is empty")
        if not column.is_numeric and column.distinct > most_labels:
            cause = f"the column {name!r} holds text such as {column.example_of_text()}, not numbers"
            if most_labels:
                cause += f", and its {column.distinct:,} labels are more than the limit of {most_labels}"
            raise ValueError(cause)
        return column


def _note_on_gaps(column: Column) -> str:
    rows = np.flatnonzero(column.gaps)
    written = dict.fromkeys(quoted(column.cells[row]) if column.cells[row] else "empty" for row in rows)
    reason = f"where {column.name!r} is missing or unreadable ({', '.join(list(written)[:8])})"
    return left_out(reason, (column.lines[row] for row in rows))


def read_table(
    path: str | PathLike[str], features: Sequence[str], target: str, *, classes: bool | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """`X` and `y` from a CSV file, read as the playground reads it.

    A feature of labels is one-hot: it gives a column of `X` for each label, in sorted order. A target of labels is
    numbered from 0 in sorted order, and so is one of numbers if `classes` is true.
    A warning names each line that is left out, as for a missing cell, and each cell that is not taken as written.
    """
    sheet = open_sheet(path)
    chosen = sheet.select(features, target, target in sheet.categorical() if classes is None else classes)
    if chosen.notes:
        warnings.warn("\n".join([f"{sheet.name}: {len(chosen.y):,} rows were read.", *chosen.notes]), stacklevel=2)
    return chosen.X, chosen.y


def open_sheet(path: str | PathLike[str]) -> Sheet:
    """The table in a file."""
    with open(path, "rb") as file:
        return parse_sheet(Path(path).name, file.read(MOST_BYTES + 1))


def parse_sheet(name: str, content: bytes) -> Sheet:
    """The table in a file's bytes."""
    if len(content) > MOST_BYTES:
        raise ValueError(f"the file is too large: the limit is {MOST_BYTES // 10**6} MB")
    # Its tests for sensible prose misjudge a table, and take £5 for Chinese. Given one character to judge, and no
    # limit, it goes by which of Excel's three encodings the bytes are valid in.
    encodings = ["utf_8", "utf_16", "cp1252"]
    charset_normalizer = importlib.import_module(
        "charset_normalizer"
    )  # so that `import cleargrad` does not wait for it
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=encodings, steps=1, chunk_size=1, threshold=100, preemptive_behaviour=False
    ).best()
    text = str(decoded)
    if decoded is None or text.count("\0") > len(text) / 4:
        raise ValueError("the file is not text in a known encoding. In a spreadsheet, save it as “CSV UTF-8”.")
    separator, rows = split(text, MOST_ROWS + SAMPLE)
    layout = find_layout(rows, separator, has_quoted_row_names='\n"' in text)
    if len(rows) == MOST_ROWS + SAMPLE or len(layout.body) > MOST_ROWS or len(layout.names) > MOST_COLUMNS:
        raise ValueError(f"the table is too large: the limits are {MOST_ROWS:,} rows and {MOST_COLUMNS} columns")
    body, summaries = without_summaries(layout.body)

    lines = [row.line for row in body]
    columns = {
        title: Column(title, [row.cell(place) for row in body], lines) for place, title in enumerate(layout.names)
    }
    usual_mark = _usual_mark(separator, {mark for column in columns.values() for mark in column.marks})
    for column in columns.values():
        column.settle_the_mark(usual_mark, separator)
    if decoded.encoding == "cp1252":
        layout.remarks.append("It is read as Western European text. If letters look wrong, save it as “CSV UTF-8”.")
    return Sheet(name, columns, layout.losses + summaries, layout.remarks)


def _usual_mark(separator: str, marks: set[str]) -> str | None:
    """Other columns can get a `1.250` refused, but they never make it 1250."""
    if separator == ",":
        return "."
    marks = marks or {"," if separator == ";" else "."}
    return marks.pop() if len(marks) == 1 else None
