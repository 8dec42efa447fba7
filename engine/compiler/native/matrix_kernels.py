"""The kernels that multiply matrices, and those that turn rows into slots and back."""

import functools

from .emit import Var, vector
from .kernels import Kernel
from .layout import BLOCK_IS_PLAIN, BLOCK_ROWS, BLOCK_START, FIRST_DATA, HAS_SUMS, PER_ROW, VECTORS_PER_BLOCK


def _add_products(k: Kernel, sums: list[Var], scalars: list[tuple[Var, Var]], vectors: Var, width: int) -> list[Var]:
    """Add each scalar (a pointer and an offset) times each of `width` vectors to a tile of sums.

    The shorter side stays in registers while the longer goes by, so that the sums have room to stay there too.
    """

    @functools.cache
    def scalar(row: int) -> Var:
        pointer, offset = scalars[row]
        return pointer.load("double", offset).spread(k.target.lanes)

    @functools.cache
    def loaded(column: int) -> Var:
        return vectors.load(k.vector, column * k.vector_bytes)

    cells = [(row, column) for row in range(len(scalars)) for column in range(width)]
    if len(scalars) < width:
        cells.sort(key=lambda cell: cell[1])
    sums = sums[:]
    for row, column in cells:
        sums[row * width + column] = scalar(row).times_plus(loaded(column), sums[row * width + column])
    return sums


def matrix_product(k: Kernel, height: int, prefetch: bool, resume: bool) -> Var:
    """outputs = weights @ inputs + biases, `height` outputs at a time, which stay in registers.

    Table: the counts of inputs and of tiles; for each input its slot and its weight's offset in a row of
    weights; for each output its slot, its row of weights and its bias. To `resume` is to add to the outputs.
    A matrix too large for the nearest cache should `prefetch` the next tile's weights.
    """
    words = 3  # for each output
    input_count, inputs = k.table.word(0), k.table.at(8)
    with k.loop(k.table.word(1), inputs.at(input_count * 8)) as tile:
        (entry,) = tile.carried
        rows = [k.shared.at(entry.word(words * output + 1)) for output in range(height)]
        following = (tile.index + 1 < k.table.word(1)).select(entry.at(4 * words * height), entry)
        next_rows = [k.shared.at(following.word(words * output + 1)) for output in range(height if prefetch else 0)]
        sums = []
        for output in range(height):
            if resume:
                sums += k.slot(entry.word(words * output))
            else:
                bias = k.shared.load("double", entry.word(words * output + 2))
                sums += [bias.spread(k.target.lanes)] * VECTORS_PER_BLOCK
        with k.loop(input_count * 2, *sums, step=2) as term:
            slot, column = k.own.at(inputs.word(term.index)), inputs.word(term.index + 1)
            for row in next_rows:
                row.at(column).prefetch()
            weights = [(row, column) for row in rows]
            term.carried = _add_products(k, term.carried, weights, slot, VECTORS_PER_BLOCK)
        for output in range(height):
            start = output * VECTORS_PER_BLOCK
            k.fill(entry.word(words * output), term.carried[start : start + VECTORS_PER_BLOCK])
        tile.carried = [entry.at(4 * words * height)]
    return tile.carried[0]


def outer_product(k: Kernel, height: int, width: int) -> Var:
    """sums[i][j] += Σ lefts[i] × rights[j] over the block's rows, for `width` vectors of rights.

    Here the lanes run across the rights, so a weight's sum takes one cell and not a whole vector.
    Table: where `flip` left the rights, where the sums start, the count of tiles, whether an earlier step has added
    to these sums, each left's slot.
    """
    rights, row_count = k.own.at(k.table.word(0)), k.header(BLOCK_ROWS)
    has_sums = (k.header(HAS_SUMS) | k.table.word(3)).differs(0)
    with k.loop(k.table.word(2), k.table.at(16), k.own.at(k.table.word(1))) as tile:
        entry, sums = tile.carried
        lefts = [k.own.at(entry.word(index)) for index in range(height)]
        offsets = [index * k.vector_bytes for index in range(height * width)]
        for offset in offsets:  # the next tile's sums, which a wide layer has long since pushed out of the cache
            sums.at(len(offsets) * k.vector_bytes + offset).prefetch()
        with k.loop(row_count * 8, *[k.constant(k.vector, 0.0)] * len(offsets), step=8) as row:
            flipped = rights.at(row.index * (width * k.target.lanes))
            row.carried = _add_products(k, row.carried, [(left, row.index) for left in lefts], flipped, width)
        with k.when(has_sums):
            for offset, total in zip(offsets, row.carried):
                sums.store(sums.load(k.vector, offset) + total, offset)
        with k.when(~has_sums):
            for offset, total in zip(offsets, row.carried):
                sums.store(total, offset)
        tile.carried = [entry.at(4 * height), sums.at(len(offsets) * k.vector_bytes)]
    return tile.carried[0]


def _transposed(k: Kernel, sources: list[Var]) -> list[Var]:
    """Load a square of numbers, one vector from each pointer, and swap its rows with its columns."""
    lanes = k.target.lanes
    vectors = [source.load(k.vector) for source in sources]
    size = 1
    while size < lanes:  # swap the off-diagonal blocks of each size in turn
        low = [lane + lanes - size if lane & size else lane for lane in range(lanes)]
        for index in range(lanes):
            if not index & size:
                a, b = vectors[index], vectors[index + size]
                vectors[index], vectors[index + size] = a.shuffle(b, low), a.shuffle(b, [lane + size for lane in low])
        size *= 2
    return vectors


def flip(k: Kernel) -> Var:
    """Write slots out row by row. Table: where to, how many slots (a whole number of vectors), the slots."""
    lanes = k.target.lanes
    flipped, count, slots = k.own.at(k.table.word(0)), k.table.word(1), k.table.at(8)
    with k.loop(k.header(BLOCK_ROWS) * 8, step=k.vector_bytes) as rows, k.loop(count, step=lanes) as columns:
        entry, start = slots.at(columns.index * 4), k.own.at(rows.index)
        corner = flipped.at(rows.index * count + columns.index * 8)
        for row, numbers in enumerate(_transposed(k, [start.at(entry.word(lane)) for lane in range(lanes)])):
            corner.store(numbers, count * (row * 8))
    return slots.at(count * 4)


def load_columns(k: Kernel, width: int) -> Var:
    """Fill slots from a data array, `width` neighbouring columns at a time: one, or a whole vector.

    Table: which array, the size of its rows, where the block's row numbers are, the count
    of entries. Each entry has the first column's offset in a row, and `width` slots.
    """
    data, row_bytes, row_numbers = k.array(FIRST_DATA - k.table.word(0)), k.table.word(1), k.own.at(k.table.word(2))
    with k.loop(k.target.slot_bytes, step=k.vector_bytes) as part:
        numbers, start = row_numbers.at(part.index), k.own.at(part.index)
        rows = [data.at(numbers.load("i64", lane * 8) * row_bytes) for lane in range(k.target.lanes)]
        with k.loop(k.table.word(3), k.table.at(16)) as loop:
            (entry,) = loop.carried
            column = entry.word()
            if width == 1:
                columns = [k.gathered([row.load("double", column) for row in rows])]
            else:
                columns = _transposed(k, [row.at(column) for row in rows])
            for index, values in enumerate(columns, 1):
                start.store(values, entry.word(index))
            loop.carried = [entry.at(4 * (1 + width))]
    return loop.carried[0]


def load_flat(k: Kernel) -> Var:
    """`load_columns`, for an array with one number in each row. In a plain block that is a slot already."""
    is_plain = k.header(BLOCK_IS_PLAIN).differs(0)
    with k.when(is_plain):
        numbers = k.array(FIRST_DATA - k.table.word(0)).load(vector(k.target.block), k.header(BLOCK_START) * 8)
        k.own.store(numbers, k.table.word(5))
    with k.when(~is_plain):
        load_columns(k, 1)
    return k.table.at(24)


def store_columns(k: Kernel, width: int) -> Var:
    """`load_columns` in reverse, to the results for each row. Padding writes the last row's numbers once more."""
    results, row_bytes, row_numbers = k.array(PER_ROW), k.table.word(0), k.own.at(k.table.word(1))
    with k.loop(k.header(BLOCK_ROWS) * 8, step=k.vector_bytes) as part:
        numbers, start = row_numbers.at(part.index), k.own.at(part.index)
        rows = [results.at(numbers.load("i64", lane * 8) * row_bytes) for lane in range(k.target.lanes)]
        with k.loop(k.table.word(2), k.table.at(12)) as loop:
            (entry,) = loop.carried
            column, slots = entry.word(), [start.at(entry.word(1 + index)) for index in range(width)]
            pieces = _transposed(k, slots) if width > 1 else [slots[0].load("double", 8 * n) for n in range(len(rows))]
            for row, piece in zip(rows, pieces):
                row.store(piece, column)
            loop.carried = [entry.at(4 * (1 + width))]
    return loop.carried[0]
