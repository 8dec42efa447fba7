"""The kernels that run the tape, do elementwise arithmetic, and sum over the rows.

Each docstring says what the kernel's table holds. A *list* in a table starts with its length in words. Where it speaks
of *entries*, the whole table is a list of them, so that a run of steps with the same kernel costs one call.
"""

import math
from collections.abc import Callable

from ...core.primitives import Primitive
from . import layout
from .emit import Var, vector
from .formulas import Formula, Source, as_number, compute, evaluate
from .kernel_writer import Kernel
from .layout import VECTORS_PER_BLOCK

# ---- Running the tape ----


def run(k: Kernel) -> None:
    """The way in from Python, which passes a segment of tape in place of a table."""
    k.run_segment(k.table, k.shared, k.local)


def share_of(k: Kernel, count: Var) -> list[Var]:
    """Where this part's share of `count` items starts and ends."""
    part = k.header(layout.PART)
    return [count * edge / k.job(layout.PART_COUNT) for edge in (part, part + 1)]


def each_block(k: Kernel) -> None:
    """Run the tape that follows once for each block of this part's rows.

    Table: the slot for the block's row numbers, the slot that tells rows from padding, and the words of tape to repeat.
    """
    row_numbers, present = k.next_local(), k.next_local()
    body = k.take(k.next_word())
    rows, size = k.job(layout.CHUNK_ROWS), k.target.block
    first_block, end_block = share_of(k, (rows + (size - 1)) / size)
    first, end = first_block * size, (end_block * size).at_most(rows)
    has_order = k.job(layout.ORDER).differs(0)
    with k.when(first < end), k.loop(end - first, step=size) as block:
        start = first + block.index
        count = (end - start).at_most(size)
        k.local.store(start, layout.BLOCK_START * 8)
        k.local.store(count, layout.BLOCK_ROWS * 8)
        k.local.store((~has_order & count.equals(size)).cast("zext", "i64"), layout.BLOCK_IS_CONTIGUOUS * 8)
        lanes, last = k.lane_numbers(size), (count - 1).broadcast(size)
        row_numbers.store(start.broadcast(size) + lanes.at_most(last))  # padding repeats the last row
        present.store((lanes <= last).select(1.0, 0.0))
        with k.when(has_order), k.loop(size * 8, step=8) as lane:
            row_numbers.store(k.array(layout.ORDER).load("i64", row_numbers.load("i64", lane.index) * 8), lane.index)
        k.run_tape(body, k.table, k.shared, k.local)
        k.local.store(1, layout.HAS_SUMS * 8)


# ---- Arithmetic. With `per_row` a kernel works on slots, and otherwise on cells. ----


def expression(
    k: Kernel, per_row: bool, formula: Formula, results: tuple[int, ...], unroll: bool, vectors: int = VECTORS_PER_BLOCK
) -> None:
    """Evaluate a formula, and store its lines `results`. Entries: where each leaf is, and where each result goes.

    To `unroll` is to take a slot as one wide vector, and not to loop over its four. That hides the latency of a long
    formula such as exp's, but is four times the code for LLVM to compile. Only the first `vectors` are computed.
    """
    with k.entries():
        if (unroll and vectors == VECTORS_PER_BLOCK) or not per_row:
            straight_line(k, per_row, formula, results)
        else:
            leaves = iter([_next_leaf(k, kind, k.lanes) for kind, _ in formula if isinstance(kind, Source)])
            places = [k.next_local() for _ in results]
            with k.loop(vectors * k.vector_bytes, step=k.vector_bytes) as loop:
                lines = evaluate(formula, lambda _: _loaded(next(leaves), k.lanes, loop.index))
                for place, line in zip(places, results):
                    place.store(as_number(lines[line]), loop.index)


def straight_line(
    k: Kernel, per_row: bool, formula: Formula, results: tuple[int, ...], products: tuple[tuple[int, int], ...] = ()
) -> None:
    """One entry of an unrolled `expression`. It can also add `products` of two lines to per-lane sums.

    Table: where each leaf is, where each result goes, and each product's sum. A merged step is a call of this itself,
    because in a loop LLVM would hoist its many constants and run out of registers.
    """
    lanes = k.target.block if per_row else 1
    lines = evaluate(formula, lambda source: _loaded(_next_leaf(k, source, lanes), lanes))
    for line in results:
        place = k.next_local() if per_row else k.next_shared()
        place.store(as_number(lines[line]))
    for product in products:
        place, factors = k.next_local(), [as_number(lines[line]) for line in product]
        total = place.load(k.vector)
        for start in range(0, lanes, k.lanes):
            a, b = (factor.shuffle(factor, range(start, start + k.lanes)) for factor in factors)
            total = a.multiply_add(b, total)
        place.store(total)


def _next_leaf(k: Kernel, source: Source, lanes: int) -> Var:
    """The leaf's value, or for a slot a pointer to it."""
    if source is Source.SHARED:
        return k.next_shared().load("double").broadcast(lanes)
    return k.next_local() if source is Source.LOCAL else k.constant(vector(lanes), 0.0)


def _loaded(leaf: Var, lanes: int, offset: Var | int = 0) -> Var:
    return leaf if leaf.is_float else leaf.load(vector(lanes), offset)


def reduction(k: Kernel, per_row: bool, kind: Primitive) -> None:
    """A sum, max, min or dot. Entries: where the result goes, and a list of the terms' one or two places each."""

    def next_operand() -> list[Var]:
        return k.load_slot(k.next_local()) if per_row else [k.next_shared().load("double")]

    identity = {Primitive.MAX: -math.inf, Primitive.MIN: math.inf}.get(kind, 0.0)
    start = [k.constant(k.vector, identity)] * VECTORS_PER_BLOCK if per_row else [k.constant("double", identity)]
    with k.entries():
        result = k.next_local() if per_row else k.next_shared()
        with k.entries(*start) as term:
            if kind is Primitive.DOT:
                term.carried = list(map(Var.multiply_add, next_operand(), next_operand(), term.carried))
            else:
                term.carried = [compute(kind, *pair) for pair in zip(term.carried, next_operand())]
        k.store_slot(result, term.carried)


def pick(k: Kernel, per_row: bool, options_per_row: bool) -> None:
    """Choose an option by its index. Entries: where the result goes, the index, and a list of the options."""
    memory = k.local if per_row else k.shared
    with k.entries():
        result, indices, count = memory.at(k.next_word()), memory.at(k.next_word()), k.next_word()
        options, limit = k.take(count), count.cast("sitofp", "double")
        with k.loop(k.target.slot_bytes if per_row else 8, step=8) as lane:
            index = indices.load("double", lane.index)
            # The program's own checks report a bad index. Here it must only not read outside the table.
            option = options.word(((index >= 0.0) & (index < limit)).select(index, 0.0).cast("fptosi", "i64"))
            picked = k.local.load("double", option + lane.index) if options_per_row else k.shared.load("double", option)
            result.store(picked, lane.index)


# ---- Sums over the rows. `sums.py` explains the two kinds. ----


def clear(k: Kernel) -> None:
    """Table: the start and the size of the sums to clear."""
    sums, size = k.next_local(), k.next_word()
    k.local.store(0, layout.HAS_SUMS * 8)
    with k.when(size > 0), k.loop(size, step=k.vector_bytes) as loop:
        sums.store(k.constant(k.vector, 0.0), loop.index)


def accumulate(k: Kernel, width: int) -> None:
    """Multiply slots by each of `width` common slots, which stay in registers, and add the products to per-lane sums.

    Entries: the common slots, and a list that has for each other slot itself and its `width` sums.
    """
    with k.entries():
        commons = [k.load_slot(k.next_local()) for _ in range(width)]
        with k.entries():
            slot, places = k.next_local(), [k.next_local() for _ in range(width)]
            totals = [place.load(k.vector) for place in places]
            for offset, factors in zip(k.vector_offsets, zip(*commons)):
                numbers = slot.load(k.vector, offset)
                totals = [factor.multiply_add(numbers, total) for factor, total in zip(factors, totals)]
            for place, total in zip(places, totals):
                place.store(total)


def _adder_of_parts(k: Kernel, lanes: int) -> Callable[[Var], Var]:
    """A function from a pointer to the first part's sum to the total of all the parts.

    They are added in order, so the total does not depend on which thread ran which part.
    """
    count, stride = k.job(layout.PART_COUNT), k.job(layout.PART_STRIDE)

    def add_up(first: Var) -> Var:
        with k.loop(count, k.constant(vector(lanes), 0.0), first) as part:
            total, source = part.carried
            part.carried = [total + source.load(vector(lanes)), source.at(stride)]
        return part.carried[0]

    return add_up


def average(k: Kernel, per_lane: bool) -> None:
    """Turn sums into means. Table: the start and the size of the sums, and where in shared memory the means go."""
    sums, size, means = k.next_local(), k.next_word(), k.next_shared()
    rows, add_up = k.job(layout.ROW_COUNT).cast("sitofp", "double"), _adder_of_parts(k, k.lanes)
    reciprocal = (1 / rows).broadcast(k.lanes)
    with k.loop(size, means, step=k.vector_bytes) as loop:
        total, mean = add_up(sums.at(loop.index)), loop.carried[0]
        while per_lane and total.lanes > 1:
            half = total.lanes // 2
            total = total.shuffle(total, range(half)) + total.shuffle(total, range(half, 2 * half))
        mean.store(total / rows if per_lane else total * reciprocal)
        loop.carried = [mean.at(8 * total.lanes)]


def store_totals(k: Kernel, lanes: int, from_sums: bool) -> None:
    """Copy numbers to the array of totals, `lanes` at a time, and note in the job if any is NaN.

    Table: a count, and that many pairs of a cell and an offset in the totals. With `from_sums`, a sum in local memory
    stands in place of the cell, and each part averages and stores its share of the pairs.
    """
    totals, count = k.array(layout.TOTALS), k.next_word()
    entries = k.take(count * 2)
    first, end = k.constant("i64", 0), count
    if from_sums:
        first, end = share_of(k, count)
        add_up = _adder_of_parts(k, lanes)
        first_part = k.local.at(0 - k.header(layout.PART) * k.job(layout.PART_STRIDE))
        reciprocal = (1 / k.job(layout.ROW_COUNT).cast("sitofp", "double")).broadcast(lanes)
    with k.when(first < end):
        with k.loop(end - first, entries.at(first * 8), k.constant(vector(lanes, "i1"), 0)) as loop:
            entry, saw_nan = loop.carried
            place = entry.word(0)
            numbers = add_up(first_part.at(place)) * reciprocal if from_sums else k.shared.load(vector(lanes), place)
            totals.store(numbers, entry.word(1))
            loop.carried = [entry.at(8), saw_nan | numbers.differs(numbers)]
        with k.when(loop.carried[1].any()):
            k.shared.store(1, layout.SAW_NAN * 8)
