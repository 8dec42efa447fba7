"""Finds rows such as totals and averages. A row is one only if its label and its arithmetic both say so."""

import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from .cells import MARKS, is_a_number, readings
from .notes import left_out, name_lines, quoted
from .rows import Row

Statistic = Callable[[np.ndarray], Any]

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
    r"mode|points possible|out of|weights?": [],  # no arithmetic bears these out, so they are only pointed to
}
_LABEL = re.compile("|".join(rf"\b(?:{words})\b" for words in _STATISTICS), re.IGNORECASE)
_ALSO_NAMES = {"max", "min", "n", "sd", "var", "high", "low", "range", "media"}
_MOST_SUMMARIES = 50


def without_summaries(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """The rows that are data, and notes on the summaries and on any row that might be one."""
    labels = _labels(rows)
    unlabelled = [row for row in rows if row.line not in labels]
    unlabelled_end = unlabelled[-1].line if unlabelled else rows[-1].line
    kept: list[Row] = []
    summaries, doubtful, group_start = [], [], 0
    for row in rows:
        if label := labels.get(row.line):
            statistics = [
                statistic
                for words, choices in _STATISTICS.items()
                if re.search(rf"\b(?:{words})\b", label, re.IGNORECASE)
                for statistic in choices
            ]
            # With a number or two, it is no great chance for Max to tie for the top mark.
            may_be_chance = label.lower() in _ALSO_NAMES and len(labels) == 1 and sum(map(is_a_number, row.cells)) < 3
            groups = kept, kept[group_start:], unlabelled
            is_a_footer = row.line > unlabelled_end and label == next(filter(None, row.cells))
            is_a_footer &= bool(_LABEL.fullmatch(label.rstrip(":."))) and label.lower() not in _ALSO_NAMES
            if not may_be_chance and any(_summarises(row, group, statistics, is_a_footer) for group in groups):
                summaries.append(row)
                group_start = len(kept)
                continue
            if is_a_footer and statistics:
                raise ValueError(
                    f"line {row.line} is called {quoted(label)}, but its numbers do not follow from those above. "
                    "Delete it if it is a summary, or rename it if it is data."
                )
            doubtful.append(row)
        kept.append(row)

    def examples(chosen: list[Row]) -> str:
        return ", ".join(list(dict.fromkeys(quoted(labels[row.line]) for row in chosen))[:8])

    notes = []
    if summaries:
        notes.append(left_out(f"as a summary of other rows ({examples(summaries)})", (row.line for row in summaries)))
    if doubtful:
        notes.append(
            f"Kept as data, since only the label ({examples(doubtful)}) suggests a summary: "
            f"{name_lines(row.line for row in doubtful)}. Delete any that is one."
        )
    if len(kept) > 4 and kept[-1].line not in labels and _is_an_unlabelled_total(kept[-1], kept[:-1]):
        notes.append(f"Line {kept[-1].line} is the sum or the mean of the rows above. If it is a summary, delete it.")
    return kept, notes


def _labels(rows: list[Row]) -> dict[int, str]:
    """By line, the labels that suggest a summary."""
    firsts = {row.line: next((cell for cell in row.cells if cell[:1].isalpha()), "") for row in rows}
    counts = Counter(firsts.values())
    # A label that recurs, as "average" does among "good" and "poor", is a category. Only totals come once a group.
    labels = {
        line: label
        for line, label in firsts.items()
        if _LABEL.search(label) and (counts[label] == 1 or "total" in label.lower())
    }
    last_of_the_data = max((row.line for row in rows if row.line not in labels and len(row.cells) > 1), default=0)
    return {
        line: label
        for line, label in labels.items()
        if line > last_of_the_data or (label.lower() not in _ALSO_NAMES and len(labels) <= _MOST_SUMMARIES)
    }


def _is_an_unlabelled_total(row: Row, above: list[Row]) -> bool:
    """Among zeros, a row is the sum of the others by chance."""
    places = [place for place, cell in enumerate(row.cells) if any(readings(cell).values())]
    addends = [other for other in above if any(any(readings(other.cell(place)).values()) for place in places)]
    return len(addends) > 2 and _summarises(row, above, [np.sum] if row.cells[0] else [np.sum, np.mean])


def _summarises(row: Row, others: list[Row], statistics: list[Statistic], is_a_footer: bool = False) -> bool:
    """Whether most of its numbers are one of the statistics of their columns, to the digits that are shown.

    For a footer one will do, and nearly: a total has rates beside its sums, and was added up before the rounding.
    """

    share = 0.005 if is_a_footer else 1e-6

    def agrees(place: int, mark: str) -> bool:
        shown = readings(row.cells[place]).get(mark)
        numbers = [readings(other.cell(place)).get(mark) for other in others]
        column = np.array([number for number in numbers if number is not None])
        if shown is None or len(column) < 2:
            return False
        last_digit = 10.0 ** min(int(Decimal(repr(shown)).normalize().as_tuple().exponent), 0)
        with np.errstate(all="ignore"):
            return any(abs(each(column) - shown) <= 0.51 * last_digit + share * abs(shown) for each in statistics)

    places = [place for place, cell in enumerate(row.cells) if is_a_number(cell)][:8]  # a few are evidence enough
    return sum(any(agrees(place, mark) for mark in MARKS) for place in places) > (0 if is_a_footer else len(places) / 2)
