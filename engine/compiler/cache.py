"""The compiler's one cache. Its key is the recording that a program was built from, and not the function.

So a function can be recorded as often as need be: if the recording comes out the same, nothing is compiled. If it
differs only in some constants, those are lifted: they become inputs of the program. So `lambda x: rate * x` is compiled
for the first `rate`, again for the second, and never after that.
"""

from collections.abc import Hashable
from itertools import count
from typing import Any

from ..core.passes import LOOP
from .interface import Backend
from .trace.symbols import positions_of
from .trace.tracing import Trace

_MOST_RECORDINGS, _MOST_OPERATIONS = 32, 300_000  # the limits on what is kept once no function uses it

Programs = dict[Hashable, Any]  # those that have been built from one recording so far

recent: dict[object, tuple[Programs, int]] = {}  # with their recordings' lengths, oldest first


class CacheEntry:
    """Finds the `programs` for a trace. `previous` is the entry for the last trace of the same function."""

    def __init__(self, trace: Trace, backend: Backend, previous: "CacheEntry | None") -> None:
        self.results = results_of(trace)  # first, since it may add constants
        self._structure = backend, _operations(trace), self.results
        self._constants = dict(trace.recording.constant_at)
        self._lifted: set[int] = set()  # the positions of the constants that have differed between recordings
        if previous and previous._structure != self._structure:
            previous = None
        if previous:
            self._lifted = previous._lifted | {at for _, at in self._constants.items() - previous._constants.items()}
        for position in sorted(self._lifted):
            trace.lift(position)
        self._fixed = tuple(trace.recording.constant_at.items())
        if previous and previous._fixed == self._fixed:
            self.programs: Programs = previous.programs
        else:
            self.programs = _look_up((self._structure, self._fixed), len(trace.recording.operations))


def _look_up(key: object, size: int) -> Programs:
    """The programs for this key. It becomes the most recent, and the oldest are dropped to make room."""
    if size > _MOST_OPERATIONS:
        return {}
    programs, _ = recent.pop(key, ({}, size))
    recent[key] = programs, size
    while len(recent) > _MOST_RECORDINGS or sum(size for _, size in list(recent.values())) > _MOST_OPERATIONS:
        recent.pop(list(recent)[0], None)
    return programs


def _operations(trace: Trace) -> Hashable:
    """All that a forward program is built from, but for the constants' numbers."""
    recording = trace.recording
    return (
        (trace.has_rows, len(trace.parameters), len(recording.operations)),
        tuple(argument.shape for argument in trace.arguments),
        tuple(recording.computed_at),
        tuple(recording.computed_at.values()),
        tuple(recording.columns.items()),
        tuple(recording.constants),
        tuple(recording.requirements),
        tuple(recording.switches.items()),
        tuple((position, numbers.tobytes()) for position, numbers in recording.tables.items()),
    )


def results_of(trace: Trace) -> Hashable:
    """Which of the recorded operations the function gives, and what it checks on the way."""
    graph = _graph(trace) if trace.parameters else ()
    return tuple(trace.outputs), trace.result_shape, trace.requirements, trace.draw_count, graph


def _graph(trace: Trace) -> Hashable:
    """What else a derivative is built from: `h` and `h.data` are one number, but only the first has a gradient."""
    recording, nodes = trace.recording, trace.all_nodes
    index_of = dict(zip([*trace.parameters, *nodes], count())).get
    described: list[Hashable] = [tuple(map(index_of, trace.results))]
    for node in nodes:
        if node.op is None:
            described.append(node.is_constant)
        else:
            rule = trace.custom_derivatives.get(node, node.op)
            described += rule, tuple(map(index_of, node.operands)), positions_of(trace.inputs_of(node), recording)
        if node.op is LOOP:
            described += node._data.position, tuple(map(index_of, node.outline))  # type: ignore[attr-defined]
    return tuple(described)
