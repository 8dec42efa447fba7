"""The kernels that work number by number, and those that run the tape.

Most tables start with a count of entries, so that a run of like steps costs one call.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...core.primitives import Primitive
from . import layout
from .emit import Function, Loop, Var, vector
from .formulas import Formula, Source, as_number, compute, evaluate, leaf_sources
from .layout import VECTORS_PER_BLOCK, Target


class Spec(NamedTuple):
    """Names a kernel: the function that writes it, and that function's arguments after the `Kernel`."""

    write: Callable[..., Var]
    settings: tuple[object, ...] = ()


class Kernel(Function):
    """A function with the kernels' signature."""

    def __init__(self, name: str, target: Target) -> None:
        super().__init__(name, "ptr", ["table", "shared", "own"])
        self.target = target
        self.has_fused_multiply_add = "+fma" in target.features.split(",") or "sse2" not in target.features
        self.table, self.shared, self.own = self.parameters
        self.vector = vector(target.lanes)
        self.vector_bytes = target.lanes * 8
        self.vector_offsets = range(0, target.slot_bytes, self.vector_bytes)

    def header(self, field: Var | int, type: str = "i64") -> Var:
        """A field of own memory's header."""
        return self.own.load(type, field * 8)

    def job(self, field: Var | int, type: str = "i64") -> Var:
        """A field of the job."""
        return self.shared.load(type, field * 8)

    def array(self, field: Var | int) -> Var:
        """The data of the NumPy array in a field of the job. NumPy's C interface fixes where the pointer is."""
        return self.job(field, "ptr").load("ptr", object.__basicsize__)

    def slot(self, offset: Var) -> list[Var]:
        """Load the vectors of a slot."""
        pointer = self.own.at(offset)
        return [pointer.load(self.vector, start) for start in self.vector_offsets]

    def fill(self, offset: Var, vectors: list[Var]) -> None:
        """Store the vectors of a slot."""
        pointer = self.own.at(offset)
        for start, value in zip(self.vector_offsets, vectors):
            pointer.store(value, start)

    @contextmanager
    def entries(self, *carried: Var) -> Iterator[Loop]:
        """Loop over a counted table. `carried[0]` points to the entry; the body moves it past the entry."""
        with self.loop(self.table.word(), self.table.at(4), *carried) as loop:
            yield loop


# ---- Running the tape ----


def run_tape(k: Kernel, start: Var, end: Var, shared: Var, own: Var) -> None:
    """Write the loop that calls one kernel after another."""
    with k.repeat(start) as loop:
        (place,) = loop.carried
        kernel = place.load("ptr")
        following = k.let("ptr", f"call ptr {kernel.name}({place.at(8)}, {shared}, {own})")
        loop.carried, loop.index = [following], following.differs(end)


def run(k: Kernel) -> Var:
    """The way in from Python. Here `table` holds two pointers: the start and the end of a stretch of tape."""
    run_tape(k, k.table.load("ptr"), k.table.load("ptr", 8), k.shared, k.own)
    return k.table


def each_block(k: Kernel) -> Var:
    """Table: where the block's row numbers go, the `present` slot, the length of the tape to repeat."""
    rows, part, size = k.job(layout.SLAB_ROWS), k.header(layout.PART), k.target.block
    first, end = (((rows + (size - 1)) / size) * edge / k.job(layout.PART_COUNT) * size for edge in (part, part + 1))
    end = (rows < end).select(rows, end)
    row_numbers, present = k.own.at(k.table.word(0)), k.own.at(k.table.word(1))
    body = k.table.at(12)
    body_end = body.at(k.table.word(2))
    is_ordered = k.job(layout.ORDER).differs(0)
    with k.when(first < end), k.loop(end - first, step=size) as block:
        start = first + block.index
        left = end - start
        count = (left < size).select(left, size)
        k.own.store(start, layout.BLOCK_START * 8)
        k.own.store(count, layout.BLOCK_ROWS * 8)
        k.own.store((~is_ordered & count.equals(size)).cast("zext", "i64"), layout.BLOCK_IS_PLAIN * 8)
        lanes, last = k.counting(size), (count - 1).spread(size)
        row_numbers.store(start.spread(size) + (lanes < last).select(lanes, last))  # padding repeats the last row
        present.store((lanes <= last).select(1.0, 0.0))
        with k.when(is_ordered), k.loop(size * 8, step=8) as lane:
            row_numbers.store(k.array(layout.ORDER).load("i64", row_numbers.load("i64", lane.index) * 8), lane.index)
        run_tape(k, body, body_end, k.shared, k.own)
        k.own.store(k.constant("i64", 1), layout.HAS_SUMS * 8)
    return body_end


# ---- Expressions ----


def expression(k: Kernel, per_row: bool, formula: Formula, interleave: bool, result_count: int = 1) -> Var:
    """Entries: where the last lines of `formula` go, then where each of its leaves is.

    To `interleave` is to take a slot as one wide vector. That hides the latency of a long formula such as
    exp's, but is four times the code for LLVM to compile.
    """
    lanes = 1 if not per_row else k.target.block if interleave else k.target.lanes
    memory = k.own if per_row else k.shared
    kinds = leaf_sources(formula)
    with k.entries() as loop:
        (entry,) = loop.carried
        results = [memory.at(entry.word(index)) for index in range(result_count)]
        leaves = [
            k.own.at(entry.word(index))
            if kind is Source.OWN
            else k.shared.load("double", entry.word(index)).spread(lanes)
            for index, kind in enumerate(kinds, result_count)
        ]

        def write(offset: Var | int) -> None:
            loaded = (leaf if leaf.is_float else leaf.load(vector(lanes), offset) for leaf in leaves)
            lines = evaluate(formula, loaded, k.constant(vector(lanes), 0.0))
            for result, line in zip(results, lines[-result_count:]):
                result.store(as_number(line), offset)

        if lanes == k.target.lanes:
            with k.loop(k.target.slot_bytes, step=k.vector_bytes) as part:
                write(part.index)
        else:
            write(0)
        loop.carried = [entry.at(4 * (result_count + len(kinds)))]
    return loop.carried[0]


def reduction(k: Kernel, per_row: bool, kind: Primitive) -> Var:
    """A sum, max, min or dot. Entries: where the result goes, how many words follow, the terms."""

    def read(offset: Var) -> list[Var]:
        return k.slot(offset) if per_row else [k.shared.load("double", offset)]

    start = k.constant(
        k.vector if per_row else "double", {Primitive.MAX: -math.inf, Primitive.MIN: math.inf}.get(kind, 0.0)
    )
    with k.entries() as loop:
        (entry,) = loop.carried
        count, terms = entry.word(1), entry.at(8)
        with k.loop(
            count, *[start] * (VECTORS_PER_BLOCK if per_row else 1), step=2 if kind is Primitive.DOT else 1
        ) as term:
            numbers = read(terms.word(term.index))
            if kind is Primitive.DOT:
                term.carried = list(map(Var.times_plus, numbers, read(terms.word(term.index + 1)), term.carried))
            else:
                term.carried = [compute(kind, *pair) for pair in zip(term.carried, numbers)]
        if per_row:
            k.fill(entry.word(), term.carried)
        else:
            k.shared.store(term.carried[0], entry.word())
        loop.carried = [terms.at(count * 4)]
    return loop.carried[0]


def pick(k: Kernel, per_row: bool, options_per_row: bool) -> Var:
    """Entries: where the result goes, how many words follow, the index, the options."""
    memory = k.own if per_row else k.shared
    with k.entries() as loop:
        (entry,) = loop.carried
        result, count, indices = memory.at(entry.word(0)), entry.word(1), memory.at(entry.word(2))
        limit = (count - 1).cast("sitofp", "double")
        with k.loop(k.target.slot_bytes if per_row else 8, step=8) as lane:
            index = indices.load("double", lane.index)
            # A bad index raises the alarm elsewhere. Here it must only not read outside the table.
            index = ((index >= 0.0) & (index < limit)).select(index, 0.0).cast("fptosi", "i64")
            option = entry.at(12).word(index)
            picked = k.own.load("double", option + lane.index) if options_per_row else k.shared.load("double", option)
            result.store(picked, lane.index)
        loop.carried = [entry.at(8 + count * 4)]
    return loop.carried[0]


# ---- Sums over the rows ----


def clear(k: Kernel) -> Var:
    """Table: the start and the size of the sums that are kept lane by lane. The first block writes over the others."""
    sums = k.own.at(k.table.word(0))
    k.own.store(k.constant("i64", 0), layout.HAS_SUMS * 8)
    with k.when(k.table.word(1) > 0), k.loop(k.table.word(1), step=k.vector_bytes) as loop:
        sums.store(k.constant(k.vector, 0.0), loop.index)
    return k.table.at(8)


def accumulate(k: Kernel, width: int) -> Var:
    """Multiply slots by `width` common slots, which stay in registers, and add to sums kept lane by lane.

    Entries: the common slots, how many words follow, and for each other slot, itself and its `width` sums.
    """
    with k.entries() as loop:
        (entry,) = loop.carried
        commons = [k.slot(entry.word(index)) for index in range(width)]
        count, products = entry.word(width), entry.at(4 * (width + 1))
        with k.loop(count, step=1 + width) as product:
            words = products.at(product.index * 4)
            slot, places = k.own.at(words.word()), [k.own.at(words.word(1 + index)) for index in range(width)]
            totals = [place.load(k.vector) for place in places]
            for offset, factors in zip(k.vector_offsets, zip(*commons)):
                numbers = slot.load(k.vector, offset)
                totals = [factor.times_plus(numbers, total) for factor, total in zip(factors, totals)]
            for place, total in zip(places, totals):
                place.store(total)
        loop.carried = [products.at(count * 4)]
    return loop.carried[0]


def _adding_the_parts(k: Kernel, lanes: int) -> Callable[[Var], Var]:
    """From where the first part has a sum, gives the total. The order is fixed, whichever threads did the work."""
    count, stride = k.job(layout.PART_COUNT), k.job(layout.PART_STRIDE)

    def add_up(first: Var) -> Var:
        with k.loop(count, k.constant(vector(lanes), 0.0), first) as part:
            total, source = part.carried
            part.carried = [total + source.load(vector(lanes)), source.at(stride)]
        return part.carried[0]

    return add_up


def average(k: Kernel, across_lanes: bool) -> Var:
    """Table: the start and the size of some sums, and where in shared memory their means go."""
    sums, means = k.own.at(k.table.word(0)), k.shared.at(k.table.word(2))
    rows, add_up = k.job(layout.ROW_COUNT).cast("sitofp", "double"), _adding_the_parts(k, k.target.lanes)
    share = (1 / rows).spread(k.target.lanes)
    with k.loop(k.table.word(1), means, step=k.vector_bytes) as loop:
        total, mean = add_up(sums.at(loop.index)), loop.carried[0]
        while across_lanes and total.lanes > 1:
            half = total.lanes // 2
            total = total.shuffle(total, range(half)) + total.shuffle(total, range(half, 2 * half))
        mean.store(total / rows if across_lanes else total * share)
        loop.carried = [mean.at(8 * total.lanes)]
    return k.table.at(12)


# ---- Results ----


def store_totals(k: Kernel, lanes: int, from_sums: bool) -> Var:
    """Entries: a place in shared memory, and one in the totals. Notes in the job if any is NaN.

    If they come `from_sums`, the first place is in own memory, and each part averages and stores its share of them.
    """
    totals, count, entries = k.array(layout.TOTALS), k.table.word(), k.table.at(4)
    first, end = k.constant("i64", 0), count
    if from_sums:
        part, add_up = k.header(layout.PART), _adding_the_parts(k, lanes)
        first, end = (count * edge / k.job(layout.PART_COUNT) for edge in (part, part + 1))
        sums = k.own.at(0 - part * k.job(layout.PART_STRIDE))
        share = (1 / k.job(layout.ROW_COUNT).cast("sitofp", "double")).spread(lanes)
    with k.when(first < end):
        with k.loop(end - first, entries.at(first * 8), k.constant(vector(lanes, "i1"), 0)) as loop:
            entry, saw_nan = loop.carried
            place = entry.word(0)
            numbers = add_up(sums.at(place)) * share if from_sums else k.shared.load(vector(lanes), place)
            totals.store(numbers, entry.word(1))
            loop.carried = [entry.at(8), saw_nan | numbers.differs(numbers)]
        with k.when(loop.carried[1].any()):
            k.shared.store(k.constant("i64", 1), layout.SAW_NAN * 8)
    return entries.at(count * 8)
