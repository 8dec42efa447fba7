"""Reads a column as numbers or as labels, and notes each cell that is not taken just as it is written.

A cell such as `1.250` has two readings, and the column's other cells decide between them. Beside `2.5` it is 1.25,
and beside `2,5` it is 1250. If no cell tells, the rest of the file may; otherwise the column is refused.
"""

import math
import re
import unicodedata
from collections import Counter
from functools import cached_property

import numpy as np

from .cells import is_missing, readings
from .notes import MOST_EXAMPLES, examples, left_out, name_lines, quoted

MOST_CLASSES = 10


class Column:
    """A column's cells, with the file's line for each. Call `choose_decimal_mark` before reading its `entries`."""

    def __init__(self, name: str, cells: list[str], lines: list[int]) -> None:
        self.name, self.cells, self.lines = name, cells, lines
        self._counts = Counter(cells)
        self._readings = {cell: found for cell in self._counts if (found := readings(cell))}
        if any(re.fullmatch(r"\d\+", cell) for cell in self._counts):  # Beside the grade 2+, the grade 2- is not −2.
            self._readings = {cell: found for cell, found in self._readings.items() if not cell.endswith("-")}
        self._words = [cell for cell in self._counts if cell not in self._readings and not self._is_a_gap(cell)]
        self.is_numeric = self._is_mostly_numbers()
        self.sure_marks = {mark for found in self._readings.values() if len(found) == 1 for mark in found}
        self._mark = "," if self.sure_marks == {","} else "."
        self._guessed: set[str] = set()  # cells such as 1.234 beside 850
        self.refusal = ""  # why its numbers cannot be read, if they cannot

    def choose_decimal_mark(self, files_mark: str | None, separator: str) -> None:
        """If no cell tells how to read one such as `1,250`, take the mark of the file's other columns, or refuse."""
        if len(self.sure_marks) == 1 or not self.is_numeric:
            return
        ambiguous = [cell for cell, found in self._readings.items() if len(set(found.values())) > 1]
        if any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in self._counts):
            self._guessed = set(ambiguous)
        padded = [cell for cell in ambiguous if cell in self._guessed and cell.endswith("0")]
        # Only between commas is it safe to take a mark for a thousands separator on the word of other columns.
        is_safe = separator == "," or all(str(files_mark) in cell for cell in ambiguous)
        if padded and not self.sure_marks:  # Whatever wrote 1.200 for 1.2 would have written 850.000 for 850.
            self._mark = "," if "." in padded[0] else "."
        elif files_mark and is_safe and not self.sure_marks:
            self._mark = files_mark
        elif ambiguous:
            by_point, by_comma = self._readings[ambiguous[0]].values()
            self.refusal = (
                f"nothing in the column {self.name!r} tells whether {self._located(ambiguous[0])} is {by_point:g} or "
                f"{by_comma:g}. Save the file without thousands separators, or with another count of decimals."
            )

    def _is_a_gap(self, cell: str) -> bool:
        """Whether the cell is missing. Among others of its kind it is a label instead: - beside +, or NA beside EU."""
        if not is_missing(cell):
            return False
        if cell.isalpha():
            return {_letter_cases(other) for other in self._counts if not is_missing(other)} != {_letter_cases(cell)}
        return not (cell.startswith(("-", "–")) and "+" in self._counts)

    def _is_mostly_numbers(self) -> bool:
        """A few recurring labels such as 0, 1, 2 and 3+ do not count as numbers."""
        numbers = [self._counts[cell] for cell in self._readings]
        words = [self._counts[cell] for cell in self._words]
        if not words:
            return bool(numbers)
        share_of_words = sum(words) / sum(words + numbers)
        are_labels = len(words + numbers) <= MOST_CLASSES and max(words) > 1 and share_of_words > 0.1
        return len(numbers) > 1 and share_of_words < 0.4 and not are_labels

    def _number(self, cell: str) -> float:
        found = self._readings.get(cell, {})
        return found.get(self._mark, next(iter(found.values()), math.nan))

    @cached_property
    def _labels(self) -> dict[str, str]:
        """Each cell's label. A word gets its commonest spelling, but in a code such as AA, Aa or aa, case matters."""
        spellings: dict[str, str] = {}
        labels = dict.fromkeys(self._counts, "")
        for cell, _ in self._counts.most_common():
            if not self._is_a_gap(cell):
                label, key = _tidied(cell), _folded(cell)
                is_a_word = len(set(filter(str.isalpha, key))) > 2 or key == "no"
                labels[cell] = spellings.setdefault(key, label) if is_a_word else label
        return labels

    @cached_property
    def entries(self) -> np.ndarray:
        """Each row's number, with NaN for a gap, or else each row's label, with an empty text for a gap."""
        if self.is_numeric:
            numbers = {cell: self._number(cell) for cell in self._counts}
            return np.array([numbers[cell] for cell in self.cells])
        return np.array([self._labels[cell] for cell in self.cells], object)

    @cached_property
    def gaps(self) -> np.ndarray:
        """For each row, whether its cell is missing or unreadable."""
        return np.isnan(self.entries) if self.is_numeric else self.entries == ""

    @cached_property
    def distinct(self) -> int:
        """How many different entries it has."""
        return len(set(self.entries[~self.gaps].tolist()))

    # ---- What the user is told ----

    def example_of_text(self) -> str:
        """The first cell that is not a number, and its line."""
        return self._located(self._words[0])

    def _located(self, cell: str) -> str:
        return f"{quoted(cell)} on line {self.lines[self.cells.index(cell)]}"

    def note_on_gaps(self) -> str:
        """The note on the rows that are left out because of this column."""
        rows = np.flatnonzero(self.gaps)
        written = examples(quoted(self.cells[row]) if self.cells[row] else "empty" for row in rows)
        return left_out(f"where {self.name!r} is missing or unreadable ({written})", (self.lines[row] for row in rows))

    def notes(self) -> list[str]:
        """The notes on cells that are not taken as they are written, or not as one might expect."""
        if self.is_numeric:
            plain = re.compile(rf"[-+−]?\d*\{self._mark}?\d*([eE][-+]?\d+)?")
            unusual = [cell for cell in self._readings if cell in self._guessed or not plain.fullmatch(cell)]
            return self._note({cell: f"is read as {self._number(cell):.15g}" for cell in unusual})
        labels = {cell: label for cell, label in self._labels.items() if label}
        notes = self._note({cell: f"is read as {label!r}" for cell, label in labels.items() if label != _tidied(cell)})
        notes += self._note(
            {cell: "is a label, not a gap" for cell in labels if cell.isalpha() and is_missing(labels[cell])}
        )
        notes += self._note({cell: "is a label, not a number" for cell in labels if re.match(r"[-+]?\d", cell)})
        lookalikes = Counter(map(_folded, set(self._labels.values())))
        if alike := sorted({label for label in labels.values() if lookalikes[_folded(label)] > 1}):
            notes.append(f"In {self.name!r}, these are different labels: {', '.join(map(quoted, alike))}.")
        return notes

    def _note(self, outcomes: dict[str, str]) -> list[str]:
        """A sentence on what became of these cells, if there are any, with one example of each way of writing them."""
        if not outcomes:
            return []
        by_form = {re.sub(r"\d+", "0", cell): cell for cell in reversed(outcomes)}
        told = examples(f"{quoted(cell)} {outcomes[cell]}" for cell in by_form.values())
        if len(outcomes) > min(len(by_form), MOST_EXAMPLES):
            told += ", and so on"
        lines = (line for line, cell in zip(self.lines, self.cells) if cell in outcomes)
        return [f"In {self.name!r}, {told}: {name_lines(lines, most=20)}."]


def _tidied(cell: str) -> str:
    """The cell without differences that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _folded(cell: str) -> str:
    """The cell without differences of case, or a full stop at its end."""
    return _tidied(unicodedata.normalize("NFKC", cell)).casefold().rstrip(".")


def _letter_cases(cell: str) -> str:
    """`NA` and `EU` both give `AA`, while `Asia` gives `Aaaa`."""
    return re.sub("[a-z]", "a", re.sub("[A-Z]", "A", cell))
