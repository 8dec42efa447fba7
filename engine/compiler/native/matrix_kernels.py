"""The kernels that multiply matrices, and those that transpose rows of data into slots and back.

Both products use register tiling: a tile of sums stays in registers for the whole inner loop, so each number that is
loaded goes into several multiply-adds. `schedule` chooses the tiles' sizes.
"""

import functools

from .emit import Var, vector
from .kernel_writer import Kernel
from .layout import BLOCK_IS_CONTIGUOUS, BLOCK_ROWS, BLOCK_START, FIRST_DATA, HAS_SUMS, PER_ROW, VECTORS_PER_BLOCK


def _add_products(k: Kernel, sums: list[Var], rows: list[Var], offset: Var, vectors: Var) -> list[Var]:
    """Add to a tile of sums the scalar at `offset` in each of `rows`, times each vector from `vectors` on.

    Each operand is loaded at its first use. The tile's shorter side stays in registers while the longer one goes by,
    which leaves the most registers for the sums.
    """
    width = len(sums) // len(rows)
    scalar = functools.cache(lambda row: rows[row].load("double", offset).broadcast(k.lanes))
    loaded = functools.cache(lambda column: vectors.load(k.vector, column * k.vector_bytes))
    order = list(range(len(sums)))
    if len(rows) < width:
        order.sort(key=lambda index: index % width)
    sums = sums[:]
    for index in order:
        sums[index] = scalar(index // width).multiply_add(loaded(index % width), sums[index])
    return sums


def matrix_product(k: Kernel, height: int, prefetch: bool, resume: bool) -> None:
    """outputs = weights @ inputs + biases, in tiles of `height` outputs.

    Table: a list with each input's slot and its weight's offset in a row of weights, and a list with each output's
    slot, its row of weights and its bias. To `resume` is to add to what the outputs hold already.
    A matrix that is too large for the cache should `prefetch` the next tile's weights.
    """
    input_words = k.next_word()
    inputs = k.take(input_words)
    end = k.table.at(4 * (1 + k.table.word()))
    with k.entries():
        outputs = [k.take(3) for _ in range(height)]
        rows = [k.shared.at(output.word(1)) for output in outputs]
        next_rows = []
        if prefetch:
            next_tile = k.table.differs(end).select(k.table, outputs[0])
            next_rows = [k.shared.at(next_tile.word(3 * index + 1)) for index in range(height)]
        sums = []
        for output in outputs:
            if resume:
                sums += k.load_slot(k.local.at(output.word(0)))
            else:
                sums += [k.shared.load("double", output.word(2)).broadcast(k.lanes)] * VECTORS_PER_BLOCK
        with k.loop(input_words, *sums, step=2) as term:
            slot, column = k.local.at(inputs.word(term.index)), inputs.word(term.index + 1)
            for row in next_rows:
                row.at(column).prefetch()
            term.carried = _add_products(k, term.carried, rows, column, slot)
        for index, output in enumerate(outputs):
            k.store_slot(k.local.at(output.word(0)), term.carried[index * VECTORS_PER_BLOCK :])


def outer_product(k: Kernel, height: int, width: int) -> None:
    """sums[i][j] += Σ lefts[i] × rights[j] over the block's rows, in tiles of `height` lefts by `width` vectors.

    Here the lanes run across the rights, so a weight's sum takes one number and not a whole vector.
    Table: where `transpose` left the rights, where the sums start, whether an earlier step has added to these sums,
    and a list of the lefts' slots.
    """
    rights, first_sums, row_count = k.next_local(), k.next_local(), k.header(BLOCK_ROWS)
    has_sums = (k.header(HAS_SUMS) | k.next_word()).differs(0)
    tile_bytes = height * width * k.vector_bytes
    offsets = range(0, tile_bytes, k.vector_bytes)
    with k.entries(first_sums) as tile:
        (sums,) = tile.carried
        lefts = [k.next_local() for _ in range(height)]
        for offset in offsets:  # the next tile's sums, which a wide layer has long since pushed out of the cache
            sums.at(tile_bytes + offset).prefetch()
        with k.loop(row_count * 8, *[k.constant(k.vector, 0.0)] * len(offsets), step=8) as row:
            row.carried = _add_products(k, row.carried, lefts, row.index, rights.at(row.index * (width * k.lanes)))
        with k.when(has_sums):
            for offset, total in zip(offsets, row.carried):
                sums.store(sums.load(k.vector, offset) + total, offset)
        with k.when(~has_sums):
            for offset, total in zip(offsets, row.carried):
                sums.store(total, offset)
        tile.carried = [sums.at(tile_bytes)]


def transposed(k: Kernel, sources: list[Var]) -> list[Var]:
    """Load a square of numbers, one vector from each pointer, and swap its rows with its columns."""
    vectors = [source.load(k.vector) for source in sources]
    size = 1
    while size < k.lanes:  # swap the off-diagonal blocks of each size in turn
        low = [lane + k.lanes - size if lane & size else lane for lane in range(k.lanes)]
        for index in range(k.lanes):
            if not index & size:
                a, b = vectors[index], vectors[index + size]
                vectors[index], vectors[index + size] = a.shuffle(b, low), a.shuffle(b, [lane + size for lane in low])
        size *= 2
    return vectors


def transpose(k: Kernel) -> None:
    """Write slots out row by row. Table: where to, and a list of slots, as many as fill whole vectors."""
    destination, count = k.next_local(), k.next_word()
    slots = k.take(count)
    with k.loop(k.header(BLOCK_ROWS) * 8, step=k.vector_bytes) as rows, k.loop(count, step=k.lanes) as columns:
        entry, start = slots.at(columns.index * 4), k.local.at(rows.index)
        corner = destination.at(rows.index * count + columns.index * 8)
        for row, numbers in enumerate(transposed(k, [start.at(entry.word(lane)) for lane in range(k.lanes)])):
            corner.store(numbers, count * (row * 8))


def copy_columns(k: Kernel, array: Var, slot_bytes: Var | int, width: int, is_load: bool) -> None:
    """Copy between an array's rows and the first `slot_bytes` of slots, `width` columns at a time: one, or a vector.

    Table: the size of a row, the slot of the block's row numbers, and a list. Each entry has its first column's offset
    in a row, and `width` slots.
    """
    row_bytes, row_numbers = k.next_word(), k.next_local()
    with k.loop(slot_bytes, step=k.vector_bytes) as loop:
        numbers, start = row_numbers.at(loop.index), k.local.at(loop.index)
        rows = [array.at(numbers.load("i64", lane * 8) * row_bytes) for lane in range(k.lanes)]
        with k.entries():
            column = k.next_word()
            in_rows = [row.at(column) for row in rows]
            in_slots = (start.at(k.next_word()) for _ in range(width))  # read late, since registers are few
            if width > 1:
                pieces = transposed(k, in_rows if is_load else list(in_slots))
            elif is_load:
                pieces = [k.vector_of([place.load("double") for place in in_rows])]
            else:
                (slot,) = in_slots
                pieces = [slot.load("double", 8 * lane) for lane in range(k.lanes)]
            for place, piece in zip(in_slots if is_load else in_rows, pieces):
                place.store(piece)


def load_columns(k: Kernel, width: int, vectors: int = VECTORS_PER_BLOCK) -> None:
    """Fill the first `vectors` of slots from a data array. Table: which array, and then as for `copy_columns`."""
    copy_columns(k, k.array(FIRST_DATA - k.next_word()), vectors * k.vector_bytes, width, is_load=True)


def store_columns(k: Kernel, width: int) -> None:
    """Copy slots to the results for each row. Padding only writes the last row's numbers once more."""
    copy_columns(k, k.array(PER_ROW), k.header(BLOCK_ROWS) * 8, width, is_load=False)


def load_flat(k: Kernel) -> None:
    """`load_columns` for an array with one number in each row. A contiguous block of it is laid out as a slot is."""
    table, is_contiguous = k.table, k.header(BLOCK_IS_CONTIGUOUS).differs(0)
    with k.when(is_contiguous):
        numbers = k.array(FIRST_DATA - table.word(0)).load(vector(k.target.block), k.header(BLOCK_START) * 8)
        k.local.store(numbers, table.word(5))
    with k.when(~is_contiguous):
        load_columns(k, 1)
    k.table = table.at(6 * 4)
