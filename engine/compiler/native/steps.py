"""A step: one call of one kernel."""

from collections.abc import Sequence

from .kernels import Spec

# One kernel's work: the kernel, its table, and the positions that it writes and that it reads. The table
# holds positions, which become addresses later, and `literal` numbers. There can be a million: hence a tuple.
Step = tuple[Spec, Sequence[int], Sequence[int], Sequence[int]]


def step(kernel: Spec, table: Sequence[int], writes: Sequence[int] = (), reads: Sequence[int] = ()) -> Step:
    """A step, by default one that touches no slot."""
    return kernel, table, writes, reads


def literal(number: int) -> int:
    """Marks a table entry as a plain number. Positions are never negative."""
    return ~int(number)
