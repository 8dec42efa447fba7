"""The log of a run: its entries, and how the middle of a long run is dropped.

Any turn of a loop may be its last, so every turn is logged in full. When the next one begins, it is dropped for a
`Gap`, unless it is among the first few.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .statements import Statement

FIRST_TURNS = 3  # of each loop
_MOST_ENTRIES = 9000

Scope = tuple[int, str]  # the depth of a call, and its function's name
GLOBALS: Scope = 0, ""
Variables = dict[tuple[Scope, str], Any]
Numbers = list[tuple[Any, Any]]  # the .data and .grad of each of some nodes


@dataclass(slots=True, eq=False)
class Line:
    """A statement has run, or has got as far as a call of one of the script's functions."""

    statement: Statement
    scope: Scope
    serial: int  # the nodes that exist by now are those with a lower one
    printed: int  # how many pieces of text have been printed by now
    variables: Variables
    nodes: list[Any]
    numbers: Numbers
    made: list[tuple[Any, int]]  # the new nodes of a learner's own engine, each with a serial number of ours
    tool: str = ""  # the name of a function such as `fit`, if the statement called one
    is_entry: bool = False  # a call has just begun, and the statement is its `def`


@dataclass(slots=True, eq=False)
class Pass:
    """A backward pass has run."""

    result: Any
    statement: Statement
    earlier: dict[int, Any]  # the leaves' gradients before it, by id
    nodes: list[Any]  # the leaves first
    numbers: Numbers  # as it left them


@dataclass(slots=True, eq=False)
class Turn:
    """A turn of a loop with a backward pass in it begins here."""

    number: int  # from 0, over all loops
    loop: Statement


@dataclass(slots=True, eq=False)
class Gap:
    """Stands for entries that were dropped. It keeps what they left behind."""

    variables: Variables = field(default_factory=dict)
    latest: list[Line | Pass] = field(default_factory=list)  # the last of those entries, for their nodes' numbers


Entry = Line | Pass | Turn | Gap


class Log:
    """The `entries` that are kept, and the loss of every turn."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.losses: list[tuple[Statement, Any]] = []  # each with the head of its loop
        self._turn_counts = Counter[Statement]()
        self._latest_turn: Turn | None = None
        self._latest_start = 0

    def add(self, entry: Entry) -> None:
        """Add an entry. If there are too many, as in a long loop with no backward pass, the middle third goes."""
        self.entries.append(entry)
        if len(self.entries) > _MOST_ENTRIES:
            self._drop(_MOST_ENTRIES // 3, 2 * _MOST_ENTRIES // 3)

    def begin_turn(self, loop: Statement, latest: Pass) -> None:
        """A backward pass has run in `loop`, so a turn began when its head last ran. A second pass begins no other."""
        entries, start = self.entries, len(self.entries)
        for start in reversed(range(len(entries))):
            entry = entries[start]
            if type(entry) is Line and entry.statement is loop:
                break
            if type(entry) is Pass:
                # `while True:` need not be reported as a line, but then the same call of backward comes round again.
                if entry.statement is not latest.statement:
                    return
                start += 1
                break
        previous, previous_start = self._latest_turn, self._latest_start
        is_in_the_middle = previous and previous.loop is loop and self._turn_counts[loop] > FIRST_TURNS
        if is_in_the_middle and previous_start < start and entries[previous_start] is previous:
            start = self._drop(previous_start, start)
        self._latest_turn, self._latest_start = Turn(len(self.losses), loop), start
        entries.insert(start, self._latest_turn)
        self._turn_counts[loop] += 1
        self.losses.append((loop, latest.result.data))

    def _drop(self, start: int, end: int) -> int:
        """Put a gap in place of these entries, and return the index of the entry after it."""
        if start and type(self.entries[start - 1]) is Gap:
            start -= 1
        gap = Gap()
        for entry in self.entries[start:end]:
            if type(entry) is Line:
                gap.variables.update(entry.variables)
                gap.latest.append(entry)
            elif type(entry) is Pass:
                gap.latest.append(entry)
            elif type(entry) is Gap:
                gap.variables.update(entry.variables)
        self.entries[start:end] = [gap]
        if self._latest_start >= end:
            self._latest_start -= end - start - 1
        return start + 1
