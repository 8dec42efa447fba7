"""A second tier of fusion: merges neighbouring small steps into one expression, whose numbers stay in registers.

Unlike `fusion`, it takes in results that have several uses, short sums and dots, and additions to the per-lane sums.
The whole forward and backward pass of a small curve fit becomes one step. Such a kernel serves one program alone and is
slow to compile, so only a program that has run for a while gets them. It does the same arithmetic in the same order, so
no result changes by a bit.
"""

from collections import Counter
from itertools import chain, groupby

from ...core.primitives import Primitive
from . import kernels, loop_kernels
from .formulas import Line, LineKind, Source, cost
from .kernel_writer import Spec
from .steps import Step

_MOST_IN_A_KERNEL, _MOST_IN_ALL = 400, 1200  # in the units of `cost`
_MOST_TERMS = 16
_SHORTEST_RUN = 6  # so many steps of one kernel in a row are as quick in that kernel's own loop


def merged(steps: list[Step], per_row: bool = True) -> list[Step]:
    """Fewer steps that do the same as `steps`. Unless they run `per_row`, only those in loops are worth merging."""
    readers = _readers(steps)
    result: list[Step] = []
    merger, spent, depth = _Merger(per_row), 0, 0
    for _, same_kernel in groupby(steps, key=lambda one: one.kernel):
        run = list(same_kernel)
        for one in run:
            depth += (one.kernel.write is loop_kernels.repeat) - (one.kernel.write is loop_kernels.end)
            is_repeated = per_row or depth > 0
            fits = is_repeated and len(run) < _SHORTEST_RUN and spent < _MOST_IN_ALL and _is_small(one)
            if not fits or cost(merger.lines) > _MOST_IN_A_KERNEL:
                result += merger.finish(readers)
                spent += cost(merger.lines)
                merger = _Merger(per_row)
            if fits:
                merger.add(one)
            else:
                result.append(one)
    return result + merger.finish(readers)


def _readers(steps: list[Step]) -> Counter[int]:
    """How often the steps read each position."""
    return Counter(chain.from_iterable(one.reads for one in steps))


def _is_small(one: Step) -> bool:
    write, settings = one.kernel
    is_a_sum = write is kernels.accumulate or (
        write is kernels.reduction and settings[1] in (Primitive.SUM, Primitive.DOT)
    )
    return write is kernels.expression or (is_a_sum and len(one.reads) <= _MOST_TERMS)


class _Merger:
    """Builds one formula out of the steps that are added to it."""

    def __init__(self, per_row: bool) -> None:
        self._per_row = per_row
        self.lines: list[Line] = [(Source.ZERO, ())]
        self._steps: list[Step] = []
        self._line_of: dict[int, int] = {}  # for each position
        self._leaves: list[int] = []
        self._products: list[tuple[int, int]] = []  # two lines each
        self._sums: list[int] = []  # the place that each product is added to

    def add(self, one: Step) -> None:
        self._steps.append(one)
        write, settings = one.kernel
        lines = [0]  # the step's own lines, after the zero
        if write is kernels.accumulate:
            (width,) = settings
            for start in range(width + 1, len(one.table), width + 1):
                factor, *places = one.table[start : start + width + 1]
                self._products += [(self._read(common), self._read(factor)) for common in one.table[:width]]
                self._sums += places
        elif write is kernels.expression:
            leaves = iter(one.reads)
            for kind, earlier in settings[1]:
                if isinstance(kind, Source):
                    lines.append(0 if kind is Source.ZERO else self._read(next(leaves), kind))
                else:
                    lines.append(self._line(kind, *(lines[1 + index] for index in earlier)))
        else:
            kind, operands = settings[1], list(map(self._read, one.reads))
            size = 2 if kind is Primitive.DOT else 1
            for start in range(0, len(operands), size):
                lines.append(self._line(kind, *operands[start : start + size], lines[-1]))
        self._line_of.update(zip(reversed(one.writes), reversed(lines)))

    def _line(self, kind: LineKind, *earlier: int) -> int:
        self.lines.append((kind, earlier))
        return len(self.lines) - 1

    def _read(self, position: int, source: Source = Source.LOCAL) -> int:
        """The line that holds a number. If no added step has computed or loaded it, that is a new leaf."""
        if position not in self._line_of:
            self._line_of[position] = self._line(source if self._per_row else Source.SHARED)
            self._leaves.append(position)
        return self._line_of[position]

    def finish(self, readers: Counter[int]) -> list[Step]:
        """The merged step, if there is one. It stores only the numbers that other steps read."""
        if not self._steps:
            return []
        inside = _readers(self._steps)
        writes = [position for one in self._steps for position in one.writes if readers[position] > inside[position]]
        results = tuple(self._line_of[position] for position in writes)
        kernel = Spec(kernels.straight_line, (self._per_row, tuple(self.lines), results, tuple(self._products)))
        return [Step(kernel, self._leaves + writes + self._sums, writes, self._leaves)]
