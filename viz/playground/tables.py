"""Reads a CSV file as people really save it, and picks the columns to learn from.

No row is left out, and no cell is changed, without a note that says which and why. `parse_sheet` takes a file through
these steps, each of which has a module:

    rows         finds the separator, and splits the text into rows of cells
    layout       finds the header, and leaves out titles, comments and broken rows
    summaries    leaves out totals and averages
    columns      reads each column as numbers or as labels, with `cells` for the spellings of a number
"""

import importlib
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from .columns import MOST_CLASSES, Column
from .layout import Layout
from .rows import SAMPLE, split
from .summaries import without_summaries

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CATEGORIES = 5_000_000, 20_000, 200, 60
_LIKELY_TARGETS = {"target", "label", "class", "y", "outcome", "species"}
_ROW_NUMBERS = re.compile(r"(row|obs)?[ _]?(index|idx|no\.?|n|nr\.?|number)?|#|unnamed: 0|column \d+", re.IGNORECASE)
_IDENTIFIERS = re.compile(r"(?i:(.*[ _])?id|row ?names|sample[ _](number|no\.?))|.*[a-z]I[dD]")


@dataclass
class Selection:
    """The rows to learn from. `inputs` names the columns of `X`. If `y` holds class numbers, `classes` names them."""

    X: np.ndarray
    y: np.ndarray
    inputs: list[str]
    classes: list[str] | None
    notes: list[str]


@dataclass
class Sheet:
    """A file's columns by name. `notes` say which lines were left out or changed, and `remarks` how it was read."""

    name: str
    columns: dict[str, Column]
    notes: list[str]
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
        """The first guess at a target: the last column, unless another has a telling name."""
        if not (names := self.targets()):
            raise ValueError(
                f"no column can be learnt: a target needs numbers that vary, or 2 to {MOST_CLASSES} labels"
            )
        telling = [name for name in names if name.lower() in _LIKELY_TARGETS]
        return (telling or list(filter(self._is_informative, names)) or names)[-1]

    def likely_features(self, target: str) -> list[str]:
        """The first guess at the features: the columns that tell something about a row, or failing that, all."""
        names = [name for name in self.inputs() if name != target]
        return list(filter(self._is_informative, names)) or names

    def _is_informative(self, name: str) -> bool:
        """Whether the column varies, is mostly filled, and does more than number or name the rows."""
        column = self.columns[name]
        if column.distinct < 2 or column.gaps.mean() >= 0.5 or _IDENTIFIERS.fullmatch(name):
            return False
        if not column.is_numeric:
            return column.distinct <= min(MOST_CLASSES, len(self) - 1)
        steps = np.diff(column.entries[~column.gaps])
        counts_up = (steps >= 1).all() and not (steps % 1).any()
        return not (counts_up and _ROW_NUMBERS.fullmatch(name))

    def has_classes(self, target: str) -> bool:
        """Whether the column is more likely to hold classes than amounts."""
        column = self.columns[target]
        if not column.is_numeric:
            return True
        return column.distinct <= max(min(5, len(self) // 2), 2) and not np.nansum(column.entries % 1)

    def select(self, features: Sequence[str], target: str, as_classes: bool) -> Selection:
        """The rows that have no gap in these columns. A feature of labels is one-hot encoded."""
        if not features:
            raise ValueError(f"there is no column of numbers or categories to predict {target!r} from")
        sources = [self._column(name, MOST_CATEGORIES) for name in features]
        targets = self._column(target, MOST_CLASSES if as_classes else 0)
        used = list(dict.fromkeys([*sources, targets]))
        notes = self.notes + [column.note_on_gaps() for column in used if column.gaps.any()]
        is_whole = ~np.any([column.gaps for column in used], axis=0)
        if is_whole.sum() < 2:
            raise ValueError(f"fewer than two rows are whole. {' '.join(notes)}".strip())
        notes += [note for column in used for note in column.notes()]

        names, inputs = [], []
        for column in sources:
            entries = column.entries[is_whole]
            if column.is_numeric:
                names.append(column.name)
                inputs.append(entries)
            else:
                for label in np.unique(entries):
                    names.append(f"{column.name}={label}")
                    inputs.append(entries == label)
        if len(names) > MOST_COLUMNS:
            raise ValueError(f"with one for each category there are {len(names)} inputs; the limit is {MOST_COLUMNS}")
        X = np.column_stack(inputs).astype(float)
        if not as_classes:
            return Selection(X, targets.entries[is_whole], names, None, notes)
        classes, y = np.unique(targets.entries[is_whole], return_inverse=True)
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise ValueError(
                f"the column {target!r} has {len(classes):,} different entries; classes must be 2 to {MOST_CLASSES}"
            )
        labels = [f"{label:.15g}" if targets.is_numeric else label for label in classes]
        return Selection(X, y.astype(float), names, labels, notes)

    def _column(self, name: str, most_labels: int) -> Column:
        """The column of this name, if it can be used. Otherwise the error says why not."""
        if name not in self.columns:
            raise ValueError(f"there is no column {name!r}; there are {', '.join(map(repr, self.columns))}")
        column = self.columns[name]
        if column.refusal:
            raise ValueError(column.refusal)
        if not column.distinct:
            raise ValueError(f"the column {name!r} is empty")
        if not column.is_numeric and column.distinct > most_labels:
            cause = f"the column {name!r} holds text such as {column.example_of_text()}, not numbers"
            if most_labels:
                cause += f", and its {column.distinct:,} labels are more than the limit of {most_labels}"
            raise ValueError(cause)
        return column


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
    from_bytes = importlib.import_module("charset_normalizer").from_bytes  # late, to keep `import cleargrad` quick
    # The library's tests for sensible prose misjudge a table, and take £5 for Chinese. Given one character to judge,
    # and no threshold, it goes by which of Excel's three encodings the bytes are valid in.
    encodings = ["utf_8", "utf_16", "cp1252"]
    decoded = from_bytes(
        content, cp_isolation=encodings, steps=1, chunk_size=1, threshold=100, preemptive_behaviour=False
    ).best()
    text = str(decoded)
    if decoded is None or text.count("\0") > len(text) / 4:
        raise ValueError("the file is not text in a known encoding. In a spreadsheet, save it as “CSV UTF-8”.")
    separator, rows = split(text, MOST_ROWS + SAMPLE)
    layout = Layout(rows, separator, has_quoted_row_names='\n"' in text)
    if len(rows) == MOST_ROWS + SAMPLE or len(layout.body) > MOST_ROWS or len(layout.names) > MOST_COLUMNS:
        raise ValueError(f"the table is too large: the limits are {MOST_ROWS:,} rows and {MOST_COLUMNS} columns")
    body, summaries = without_summaries(layout.body)

    lines = [row.line for row in body]
    columns = {
        title: Column(title, [row.cell(place) for row in body], lines) for place, title in enumerate(layout.names)
    }
    files_mark = _decimal_mark_of(columns.values(), separator)
    for column in columns.values():
        column.choose_decimal_mark(files_mark, separator)
    if decoded.encoding == "cp1252":
        layout.remarks.append("It is read as Western European text. If letters look wrong, save it as “CSV UTF-8”.")
    return Sheet(name, columns, layout.notes + summaries, layout.remarks)


def _decimal_mark_of(columns: Iterable[Column], separator: str) -> str | None:
    """The decimal mark of the file as a whole, or None if it uses both."""
    if separator == ",":
        return "."  # A comma in one quoted cell must not turn another column's 1.250 into 1250.
    marks = {mark for column in columns for mark in column.sure_marks} or {"," if separator == ";" else "."}
    return marks.pop() if len(marks) == 1 else None
