"""A function as traced for one set of row shapes, and the programs built from that so far."""

import gc
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from .interface import Backend, Outcome, Runner
from .ir.passes import optimize
from .ir.program import Program
from .trace.gradient import Guard, forward_program, gradient_program
from .trace.tracing import Trace


class Version:
    """Its programs go by their guard. None is the forward program."""

    def __init__(self, trace: Trace, backend: Backend) -> None:
        self.trace, self._backend = trace, backend
        self.guard = Guard.NONE  # what the gradient has needed so far
        self._captured = list(trace.captured)
        self._runners: dict[Guard | None, Runner] = {}
        self._lock = threading.RLock()  # programs are built one at a time, as each adds to the trace's recording

    def run(
        self, guard: Guard | None, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None = None
    ) -> Outcome:
        """Run a program, building it first if need be."""
        runner = self._runners.get(guard) or self._load(guard)
        return runner.run(theta, [value.data for value in self._captured] if self._captured else [], arrays, rows)

    def program(self, guard: Guard | None, *, padded: bool = False) -> Program:
        """A new, optimised program."""
        with self._lock, self.trace.recording.open(), without_garbage_collection():
            trace = self.trace
            return optimize(forward_program(trace) if guard is None else gradient_program(trace, guard, padded=padded))

    def _load(self, guard: Guard | None) -> Runner:
        with self._lock, without_garbage_collection():
            if guard not in self._runners:
                self._runners[guard] = self._backend.load(self.program(guard, padded=self._backend.pads_rows))
            return self._runners[guard]


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Compiling makes many small objects and few cycles. Searching them again and again doubles its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
