"""Merges a stretch of small, unlike steps into one kernel, which keeps their numbers in registers.

Such a kernel serves one program alone and is slow to compile, so only a program that has run for a while gets them.
It does the same arithmetic in the same order, so no result changes by a bit.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from ...core.primitives import Primitive
from . import kernels
from .emit import Var, vector
from .formulas import Formula, Line, Source, as_number, cost, evaluate, leaf_sources
from .kernels import Kernel, Spec
from .steps import Step, step

_MOST_IN_A_KERNEL, _MOST_IN_ALL = 400, 1200  # in the units of `cost`
_MOST_TERMS = 16
_SHORTEST_RUN = 6  # so many like steps in a row are as quick in their own kernel's loop

Product = tuple[int, int, int]  # two lines, and which sum they are added to


def merged(steps: list[Step]) -> list[Step]:
    """Steps that do the same as `steps`."""
    readers = Counter(chain.from_iterable(reads for _, _, _, reads in steps))
    result, stretch, spent = list[Step](), _Stretch(), 0
    for _, like in groupby(steps, key=lambda step: step[0]):
        for one in (run := list(like)):
            fits = len(run) < _SHORTEST_RUN and spent < _MOST_IN_ALL and _is_small(one)
            if not fits or cost(tuple(stretch.lines)) > _MOST_IN_A_KERNEL:
                result += stretch.as_steps(readers)
                stretch, spent = _Stretch(), spent + cost(tuple(stretch.lines))
            stretch.add(one) if fits else result.append(one)
    return result + stretch.as_steps(readers)


def _is_small(one: Step) -> bool:
    kernel, _, _, reads = one
    if kernel.write is kernels.reduction:
        return kernel.settings[1] in (Primitive.SUM, Primitive.DOT) and len(reads) <= _MOST_TERMS
    return kernel.write is kernels.expression or (kernel.write is kernels.accumulate and len(reads) <= _MOST_TERMS)


class _Stretch:
    """Some steps, as one formula."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.lines: list[Line] = [(Source.ZERO, ())]
        self._products: list[Product] = []
        self._line_of: dict[int, int] = {}
        self._leaves: list[int] = []
        self._sums: dict[int, int] = {}

    def add(self, one: Step) -> None:
        self.steps.append(one)
        kernel, table, writes, reads = one
        if kernel.write is kernels.accumulate:
            self._products += self._products_in(table, kernel.settings[0])  # type: ignore[arg-type]
            return
        if kernel.write is kernels.expression:
            leaves, lines = iter(table[len(writes) :]), list[int]()
            for kind, earlier in kernel.settings[1]:  # type: ignore[attr-defined]
                if isinstance(kind, Source):
                    lines.append(0 if kind is Source.ZERO else self._leaf(next(leaves), kind))
                else:
                    lines.append(self._line((kind, tuple(lines[index] for index in earlier))))
        else:
            kind, lines, terms = kernel.settings[1], [0], list(map(self._leaf, reads))
            for term in zip(terms[::2], terms[1::2]) if kind is Primitive.DOT else zip(terms):
                lines.append(self._line((kind, (*term, lines[-1]))))  # type: ignore[arg-type]
        self._line_of.update(zip(writes, lines[-len(writes) :]))

    def _products_in(self, table: Sequence[int], width: int) -> Iterator[Product]:
        for start in range(width + 1, len(table), width + 1):
            factor, *places = table[start : start + width + 1]
            for common, place in zip(table, places):
                yield self._leaf(common), self._leaf(factor), self._sums.setdefault(place, len(self._sums))

    def _line(self, line: Line) -> int:
        self.lines.append(line)
        return len(self.lines) - 1

    def _leaf(self, position: int, kind: Source = Source.OWN) -> int:
        if position not in self._line_of:
            self._line_of[position] = self._line((kind, ()))
            self._leaves.append(position)
        return self._line_of[position]

    def as_steps(self, readers: Counter[int]) -> list[Step]:
        if not self.steps:
            return []
        own = Counter(chain.from_iterable(reads for _, _, _, reads in self.steps))
        writes = [
            position for _, _, writes, _ in self.steps for position in writes if readers[position] > own[position]
        ]
        settings = tuple(self.lines), tuple(map(self._line_of.__getitem__, writes)), tuple(self._products)
        return [step(Spec(many_steps, settings), (*self._leaves, *writes, *self._sums), writes, self._leaves)]


def many_steps(k: Kernel, formula: Formula, stored: tuple[int, ...], products: tuple[Product, ...]) -> Var:
    """Table: where the formula's leaves are, where its `stored` lines go, and the sums that `products` are added to."""
    lanes, block = k.target.lanes, k.target.block
    kinds = leaf_sources(formula)
    leaves = (
        k.own.load(vector(block), k.table.word(index))
        if kind is Source.OWN
        else k.shared.load("double", k.table.word(index)).spread(block)
        for index, kind in enumerate(kinds)
    )
    lines = evaluate(formula, leaves, k.constant(vector(block), 0.0))
    for index, line in enumerate(stored, len(kinds)):
        k.own.store(as_number(lines[line]), k.table.word(index))
    sums = k.table.at(4 * (len(kinds) + len(stored)))
    for left, right, which in products:
        place, factors = k.own.at(sums.word(which)), (as_number(lines[left]), as_number(lines[right]))
        total = place.load(k.vector)
        for start in range(0, block, lanes):
            a, b = (factor.shuffle(factor, range(start, start + lanes)) for factor in factors)
            total = a.times_plus(b, total)
        place.store(total)
    return sums.at(4 * len({which for _, _, which in products}))
