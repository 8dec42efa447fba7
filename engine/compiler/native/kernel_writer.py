"""What every kernel is written with.

A kernel is called with three pointers: its table on the tape, shared memory, and its part's local memory. A table is a
list of 32-bit words, each a plain number or an offset in bytes into one of the two memories. The kernel reads its table
from start to end, and returns the address after it, which is where the next call stands.

In Python, a kernel is a function that takes a `Kernel` and writes instructions into it. This one copies cells:

    def copy(k: Kernel) -> None:
        with k.entries():                # the table is a length, and then two words for each entry
            source, destination = k.next_shared(), k.next_shared()
            destination.store(source.load("double"))
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from .emit import Function, Loop, Var, vector
from .layout import Target


class Spec(NamedTuple):
    """Identifies a kernel: the function that writes it, and that function's arguments after the `Kernel`."""

    write: Callable[..., None]
    settings: tuple[Any, ...] = ()


class Kernel(Function):
    """A kernel that is being written. `table` points to the first word that it has not read yet."""

    def __init__(self, name: str, target: Target) -> None:
        super().__init__(name, ["table", "shared", "local"])
        self.target, self.lanes = target, target.lanes
        self.has_fused_multiply_add = "+fma" in target.features.split(",") or "sse2" not in target.features
        self.table, self.shared, self.local = self.parameters
        self.vector = vector(self.lanes)
        self.vector_bytes = self.lanes * 8
        self.vector_offsets = range(0, target.slot_bytes, self.vector_bytes)  # within a slot

    # ---- Reading the table ----

    def take(self, words: Var | int) -> Var:
        """Move past so many words, and give a pointer to the first. After a move under `when`, set `table` again."""
        start = self.table
        self.table = start.at(words * 4)
        return start

    def next_word(self) -> Var:
        """Read a word as an integer."""
        return self.take(1).word()

    def next_local(self) -> Var:
        """Read a word as a pointer into local memory."""
        return self.local.at(self.next_word())

    def next_shared(self) -> Var:
        """Read a word as a pointer into shared memory."""
        return self.shared.at(self.next_word())

    def next_wide(self, type: str = "i64") -> Var:
        """Read two words as one 64-bit value."""
        return self.take(2).load(type)

    @contextmanager
    def entries(self, *carried: Var) -> Iterator[Loop]:
        """Loop over a list that starts with its length in words. The body reads one entry of it each time."""
        start, end = self.take(self.next_word()), self.table
        with self.do_while(start, *carried) as loop:
            self.table = loop.carried.pop(0)
            yield loop
            loop.carried, loop.condition = [self.table, *loop.carried], self.table.differs(end)
        del loop.carried[0]
        self.table = end

    # ---- Memory ----

    def header(self, field: int) -> Var:
        """A field of local memory's header."""
        return self.local.load("i64", field * 8)

    def job(self, field: Var | int, type: str = "i64") -> Var:
        """A field of the job."""
        return self.shared.load(type, field * 8)

    def array(self, field: Var | int) -> Var:
        """The data of the NumPy array in a field of the job. NumPy's C interface fixes where the pointer is."""
        return self.job(field, "ptr").load("ptr", object.__basicsize__)

    def load_slot(self, slot: Var) -> list[Var]:
        """The vectors of the slot that `slot` points to."""
        return [slot.load(self.vector, offset) for offset in self.vector_offsets]

    def store_slot(self, slot: Var, vectors: list[Var]) -> None:
        """Write the vectors of a slot."""
        for offset, value in zip(self.vector_offsets, vectors):
            slot.store(value, offset)

    # ---- Calling other kernels ----

    def run_tape(self, start: Var, end: Var, shared: Var, local: Var) -> None:
        """Make the calls on the tape from `start` to `end`. Each is a kernel's address, followed by its table."""
        with self.do_while(start) as loop:
            (call,) = loop.carried
            following = self.let("ptr", f"call ptr {call.load('ptr').name}({call.at(8)}, {shared}, {local})")
            loop.carried, loop.condition = [following], following.differs(end)

    def run_segment(self, segment: Var, shared: Var, local: Var) -> None:
        """Run a *segment* of tape, which is the address of two pointers: its start and its end."""
        self.run_tape(segment.load("ptr"), segment.load("ptr", 8), shared, local)
