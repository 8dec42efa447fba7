"""Reads a column as numbers or as labels, and notes each cell that is not taken just as it is written."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np

from .cells import is_missing, readings
from .notes import name_lines, quoted

MOST_CLASSES = 10


class Column:
    """`lines` has the file's line for each cell. `marks` has the decimal marks that some cell is sure to use."""

    def __init__(self, name: str, cells: list[str], lines: list[int]) -> None:
        self.name, self.cells, self.lines = name, cells, lines
        self._counts = Counter(cells)
        self._readings = {cell: found for cell in self._counts if (found := readings(cell))}
        if any(re.fullmatch(r"\d\+", cell) for cell in self._counts):  # beside the mark 2+, the mark 2- is not −2
            self._readings = {cell: found for cell, found in self._readings.items() if not cell.endswith("-")}
        self._words = [cell for cell in self._counts if cell not in self._readings and not self._is_a_gap(cell)]
        self.is_numeric = self._has_amounts()
        self.marks = {mark for found in self._readings.values() if len(found) == 1 for mark in found}
        self._mark = next(iter(self.marks)) if len(self.marks) == 1 else "."
        self._unsure: set[str] = set()  # cells such as 1.234 beside 850
        self.doubt = ""  # why its numbers cannot be read, if so

    def settle_the_mark(self, usual_mark: str | None, separator: str) -> None:
        """Where no other cell tells how to read one such as `1,250`, take the `usual_mark` if any, or else `doubt`."""
        if len(self.marks) == 1 or not self.is_numeric:
            return
        doubtful = [cell for cell, found in self._readings.items() if len(set(found.values())) > 1]
        has_hundreds = any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in self._counts)
        self._unsure = {*doubtful} if has_hundreds else set()
        padded = [cell for cell in self._unsure if cell.endswith("0")]
        if padded and not self.marks:  # whatever wrote 1.200 for 1.2 would have written 850.000 for 850
            self._mark = "," if "." in padded[0] else "."
            return
        # Only between commas is it safe to take a mark for a separator of thousands.
        if usual_mark and not self.marks and (separator == "," or all(usual_mark in cell for cell in doubtful)):
            self._mark = usual_mark
        elif doubtful:
            by_point, by_comma = self._readings[doubtful[0]].values()
            self.doubt = (
                f"nothing in the column {self.name!r} tells whether {self._located(doubtful[0])} is {by_point:g} or "
                f"{by_comma:g}. Save the file without thousands separators, or with another count of decimals."
            )

    def _is_a_gap(self, cell: str) -> bool:
        """A mark for a missing cell is a label among others of its kind: - beside +, or NA beside EU and AS."""
        if not is_missing(cell):
            return False
        if cell.isalpha():
            others = (other for other in self._counts if not is_missing(other))
            return {_pattern(other) for other in others} != {_pattern(cell)}
        return not (cell.startswith(("-", "–")) and "+" in self._counts)

    def _has_amounts(self) -> bool:
        """Whether it is mostly numbers, and not a few labels such as 0, 1, 2 and 3+."""
        numbers = [self._counts[cell] for cell in self._readings]
        words = [self._counts[cell] for cell in self._words]
        if not words:
            return bool(numbers)
        share_of_words = sum(words) / (sum(words) + sum(numbers))
        are_labels = len(numbers) + len(words) <= MOST_CLASSES and max(words) > 1 and share_of_words > 0.1
        return len(numbers) > 1 and share_of_words < 0.4 and not are_labels

    def _number(self, cell: str) -> float:
        found = self._readings.get(cell, {})
        return found.get(self._mark, next(iter(found.values()), math.nan))

    @cached_property
    def _labels(self) -> dict[str, str]:
        """For each cell. A word is spelled as it most often is, but in a code such as AA, Aa or aa, case matters."""
        spellings: dict[str, str] = {}
        labels = {}
        for cell, _ in self._counts.most_common():
            label = _tidied(cell)
            key = _folded(cell)
            is_a_word = len(set(filter(str.isalpha, key))) > 2 or key == "no"
            labels[cell] = "" if self._is_a_gap(cell) else spellings.setdefault(key, label) if is_a_word else label
        return labels

    @cached_property
    def entries(self) -> np.ndarray:
        """Its numbers, with NaN for a gap, or else its labels, with an empty text for one."""
        if self.is_numeric:
            numbers = {cell: self._number(cell) for cell in self._counts}
            return np.array([numbers[cell] for cell in self.cells])
        return np.array([self._labels[cell] for cell in self.cells], object)

    @cached_property
    def gaps(self) -> np.ndarray:
        """For each row, whether it has no entry."""
        return np.isnan(self.entries) if self.is_numeric else self.entries == ""

    @cached_property
    def distinct(self) -> int:
        """How many different entries it has."""
        return len(set(self.entries[~self.gaps].tolist()))

    def example_of_text(self) -> str:
        """Its first cell that is not a number, and where that is."""
        return self._located(self._words[0])

    def _located(self, cell: str) -> str:
        return f"{quoted(cell)} on line {self.lines[self.cells.index(cell)]}"

    def notes(self) -> list[str]:
        """What a user of this column must be told, other than its gaps."""
        if self.is_numeric:
            plain = re.compile(rf"[-+−]?\d*\{self._mark}?\d*([eE][-+]?\d+)?")
            return self._note(
                lambda cell: cell in self._unsure or (cell in self._readings and not plain.fullmatch(cell)),
                lambda cell: f"is read as {self._number(cell):.15g}",
            )
        labels = self._labels
        lookalikes = Counter(map(_folded, set(labels.values())))
        notes = [
            *self._note(
                lambda cell: labels[cell] not in ("", _tidied(cell)), lambda cell: f"is read as {labels[cell]!r}"
            ),
            *self._note(
                lambda cell: cell.isalpha() and is_missing(labels[cell] or "x"), lambda _: "is a label, not a gap"
            ),
            *self._note(lambda cell: bool(re.match(r"[-+]?\d", cell)), lambda _: "is a label, not a number"),
        ]
        if alike := sorted({label for label in labels.values() if label and lookalikes[_folded(label)] > 1}):
            notes.append(f"In {self.name!r}, these are different labels: {', '.join(map(quoted, alike))}.")
        return notes

    def _note(self, applies: Callable[[str], bool], outcome: Callable[[str], str]) -> list[str]:
        """A sentence on the cells that it applies to, if any, with an example of each way that they are written."""
        cells = dict.fromkeys(filter(applies, self._counts))
        if not cells:
            return []
        examples = {re.sub(r"\d+", "0", cell): cell for cell in reversed(cells)}
        told = ", ".join(f"{quoted(cell)} {outcome(cell)}" for cell in list(examples.values())[:8])
        if len(cells) > min(len(examples), 8):
            told += ", and so on"
        lines = (line for line, cell in zip(self.lines, self.cells) if cell in cells)
        return [f"In {self.name!r}, {told}: {name_lines(lines, most=20)}."]


def _tidied(cell: str) -> str:
    """Without the differences that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _folded(cell: str) -> str:
    return _tidied(unicodedata.normalize("NFKC", cell)).casefold().rstrip(".")


def _pattern(cell: str) -> str:
    return re.sub("[a-z]", "a", re.sub("[A-Z]", "A", cell))
