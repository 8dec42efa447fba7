"""Finds rows such as totals and averages. A row is a summary only if its label and its arithmetic both say so.

Below the rows `Anna,1,10`, `Bob,2,40` and `Zoe,9,30`:

    Total,12,80    is left out, since both numbers are the sums of their columns
    Max,3,5        is kept and noted, since Max may be a student
    Avg,7,7        is refused, since it can hardly be data and yet is no average
    ,12,80         is kept and noted, since it has no label
"""

import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from .cells import MARKS, is_a_number, readings
from .notes import examples, left_out, name_lines, quoted
from .rows import Row

Statistic = Callable[[np.ndarray], Any]

# The words that a label may have, and what a row with such a label would hold.
_STATISTICS: dict[str, list[Statistic]] = {
    r"(sub)?total[es]?|sum|summe|gesamt|somme|suma|totaal": [np.sum],
    r"averages?|avg|means?|mittelwert|\w*durchschnitt|moyenne|promedio|m[eé]dia|gemiddelde|ø": [np.mean],
    r"median": [np.median],
    r"std?\.? ?dev\w*|std|sd|deviation": [np.std, partial(np.std, ddof=1)],
    r"var|variance": [np.var, partial(np.var, ddof=1)],
    r"count|^n$": [len],
    r"min|minimum|lowest|low": [np.min],
    r"max|maximum|highest|high": [np.max],
    r"range": [np.ptp],
    r"mode|points possible|out of|weights?": [],  # No arithmetic can confirm these, so they are only noted.
}
_LABEL = re.compile(rf"\b(?:{'|'.join(_STATISTICS)})\b", re.IGNORECASE)
_ALSO_NAMES = {"max", "min", "n", "sd", "var", "high", "low", "range", "media"}  # Data has such labels too.
_MOST_SUMMARIES = 50


def without_summaries(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """The rows that are data, and notes on the summaries and on any row that might be one."""
    labels = _labels_by_line(rows)
    unlabelled = [row for row in rows if row.line not in labels]
    last_line_of_data = (unlabelled or rows)[-1].line
    kept: list[Row] = []
    summaries, doubtful, group_start = {}, {}, 0
    for row in rows:
        if label := labels.get(row.line):
            statistics = _statistics_called(label)
            is_also_a_name = label.lower() in _ALSO_NAMES
            # With only a number or two, a student called Max may well tie for the top mark.
            may_be_chance = is_also_a_name and len(labels) == 1 and row.number_count < 3
            is_only_a_label = label == next(filter(None, row.cells)) and bool(_LABEL.fullmatch(label.rstrip(":.")))
            is_a_footer = row.line > last_line_of_data and is_only_a_label and not is_also_a_name
            groups = kept, kept[group_start:], unlabelled  # for a total, a subtotal, and a total at the top
            if not may_be_chance and any(_summarises(row, group, statistics, is_a_footer) for group in groups):
                summaries[row.line], group_start = quoted(label), len(kept)
                continue
            if is_a_footer and statistics:
                raise ValueError(
                    f"line {row.line} is called {quoted(label)}, but its numbers do not follow from those above. "
                    "Delete it if it is a summary, or rename it if it is data."
                )
            doubtful[row.line] = quoted(label)
        kept.append(row)

    notes = []
    if summaries:
        notes.append(left_out(f"as a summary of other rows ({examples(summaries.values())})", summaries))
    if doubtful:
        notes.append(
            f"Kept as data, since only the label ({examples(doubtful.values())}) suggests a summary: "
            f"{name_lines(doubtful)}. Delete any that is one."
        )
    if len(kept) > 4 and kept[-1].line not in labels and _is_an_unlabelled_total(kept[-1], kept[:-1]):
        notes.append(f"Line {kept[-1].line} is the sum or the mean of the rows above. If it is a summary, delete it.")
    return kept, notes


def _labels_by_line(rows: list[Row]) -> dict[int, str]:
    """The labels that suggest a summary. A row's label is its first cell that starts with a letter."""
    firsts = {row.line: next((cell for cell in row.cells if cell[:1].isalpha()), "") for row in rows}
    counts = Counter(firsts.values())
    # A label that recurs, as "average" does among "good" and "poor", is a category. Only totals come once a group.
    labels = {
        line: label
        for line, label in firsts.items()
        if _LABEL.search(label) and (counts[label] == 1 or "total" in label.lower())
    }
    last_line_of_data = max((row.line for row in rows if row.line not in labels and len(row.cells) > 1), default=0)
    return {
        line: label
        for line, label in labels.items()
        if line > last_line_of_data or (label.lower() not in _ALSO_NAMES and len(labels) <= _MOST_SUMMARIES)
    }


def _statistics_called(label: str) -> list[Statistic]:
    named = (words for words in _STATISTICS if re.search(rf"\b(?:{words})\b", label, re.IGNORECASE))
    return [statistic for words in named for statistic in _STATISTICS[words]]


def _is_an_unlabelled_total(row: Row, above: list[Row]) -> bool:
    """It takes three rows that are not zero, since among zeros a row is the sum of the others by chance."""
    places = [place for place, cell in enumerate(row.cells) if any(readings(cell).values())]
    addends = [other for other in above if any(any(readings(other.cell(place)).values()) for place in places)]
    return len(addends) > 2 and _summarises(row, above, [np.sum] if row.cells[0] else [np.sum, np.mean])


def _summarises(row: Row, others: list[Row], statistics: list[Statistic], is_a_footer: bool = False) -> bool:
    """Whether most of the row's numbers are one of the statistics of their columns, to the digits that are shown.

    In a footer one number will do, and it need only be near: a total may have rates beside its sums, and may have
    been added up before the rounding.
    """
    tolerance = 0.005 if is_a_footer else 1e-6

    def agrees(place: int, mark: str) -> bool:
        shown = readings(row.cells[place]).get(mark)
        numbers = [readings(other.cell(place)).get(mark) for other in others]
        column = np.array([number for number in numbers if number is not None])
        if shown is None or len(column) < 2:
            return False
        last_digit = 10.0 ** min(int(Decimal(repr(shown)).normalize().as_tuple().exponent), 0)
        with np.errstate(all="ignore"):
            return any(abs(each(column) - shown) <= 0.51 * last_digit + tolerance * abs(shown) for each in statistics)

    places = [place for place, cell in enumerate(row.cells) if is_a_number(cell)][:8]  # A few are evidence enough.
    agreeing = sum(any(agrees(place, mark) for mark in MARKS) for place in places)
    return agreeing > (0 if is_a_footer else len(places) / 2)
