"""The forward pass of an array of Values in words, entry by entry."""

from contextlib import suppress
from itertools import islice

import numpy as np

from ..core.graph import forward_order
from ..core.node import number_of
from ..ops.array import as_table
from ..ops.nested import object_array
from ..value import Value, as_value
from .views import without_scaffolding
from .wording import Wording

_MOST_ENTRIES, _MOST_LINES = 100, 500
_SAMPLE = 10  # how many are kept of too many


def entries_of(values: object) -> np.ndarray:
    """What `explain` was given, as an array with a Value in it."""
    with suppress(ValueError):  # NumPy's, for rows that differ
        entries = object_array(values)
        if any(isinstance(entry, Value) for entry in entries.flat):
            return entries
    raise TypeError(
        "explain takes a Value, or an array or a list of Values whose rows have one shape, and this "
        f"{type(values).__name__} is not one. Plain numbers keep no record of how they were computed, so start from "
        "Value(...) or cg.array(...)."
    )


def worked_entries(entries: np.ndarray, precision: int) -> tuple[list[str], str]:
    """A line for each operation that led to the entries, in the order that they ran, and a table of the entries."""
    count = entries.size if entries.size <= _MOST_ENTRIES else _SAMPLE
    shown = {str(list(index)): as_value(entry) for index, entry in islice(np.ndenumerate(entries), count)}
    stand_ins = without_scaffolding(forward_order(*shown.values()))
    shown = {index: stand_ins.get(entry, entry) for index, entry in shown.items()}
    words = Wording(forward_order(*shown.values()), precision)
    words.outputs = {entry: index.strip("[]") for index, entry in reversed(shown.items())}

    # The leaves need no lines, since their numbers appear wherever they are used.
    nodes = [node for node in words.nodes if node.op or node in words.earlier_numbers]
    if len(nodes) <= _MOST_LINES:
        lines = list(map(words.computation, nodes))
    else:
        gap = f"… {len(nodes) - 2 * _SAMPLE:,} lines are left out …"
        lines = [*map(words.computation, nodes[:_SAMPLE]), gap, *map(words.computation, nodes[-_SAMPLE:])]

    for index, entry in shown.items():  # one that was only put in its place, as in A.T, has no line that names it
        name = words.name(entry)
        if not (entry.op and index in name.replace("][", ", ")):
            lines.append(f"entry {index} is " + " = ".join(dict.fromkeys([name, words.number(entry.data)])))
    if count < entries.size:
        lines.append(f"… and {entries.size - count:,} more entries. To see some of them, explain a slice.")
    return lines, as_table(entries, lambda entry: words.number(number_of(entry)))
