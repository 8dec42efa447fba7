"""Other steps for a run of only a few rows, such as a prediction for one.

In a matrix product, lanes that run across the rows would nearly all hold padding. So here they run across the outputs,
and the weights are transposed in registers on the way. Each sum still takes its terms in the same order, so no result
changes by a bit, and a program can wait to compile these kernels until it has had many such runs.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from .emit import Var, vector
from .kernel_writer import Kernel, Spec
from .kernels import expression
from .layout import VECTORS_PER_BLOCK, Target, ceil_div
from .matrix_kernels import load_columns, matrix_product, transposed
from .steps import Step, literal, with_length

_LEAST_WEIGHTS = 512  # a smaller product takes no time as it is
_MAY_BE_NARROW = expression, load_columns  # their last setting is how many vectors of a slot to write


def product_for_few_rows(k: Kernel, rows: int, is_contiguous: bool) -> None:
    """`matrix_product` for a block's first `rows` rows. The rest of the block gets the results of the last of them.

    Table: whether the vectors that hold only padding may be left unwritten, where in shared memory there is room to
    pack the inputs, and then as for `matrix_product`.
    If each output's weights are contiguous, they are loaded a square at a time, and otherwise one by one.
    """
    is_narrow = k.next_word().differs(0)
    packed, inputs, input_count = k.next_shared(), k.table.at(4), k.table.word() >> 1
    with k.entries(packed) as entry:
        (place,) = entry.carried
        place.store(k.local.load(vector(rows), k.take(2).word()))
        entry.carried = [place.at(8 * rows)]
    output_words = k.next_word()
    outputs = k.take(output_words)

    # Each multiply-add waits for the one before it, so a single row takes two tiles of outputs side by side.
    tile_count = 2 if rows == 1 else 1
    with k.loop(output_words, step=3 * k.lanes * tile_count) as loop:
        tiles = []
        for start in range(0, tile_count * k.lanes, k.lanes):
            # Lanes that are past the end of the list repeat the last output.
            words = [(loop.index + 3 * (start + lane)).at_most(output_words - 3) for lane in range(k.lanes)]
            entries = [outputs.at(word * 4) for word in words]
            biases = k.vector_of([k.shared.load("double", entry.word(2)) for entry in entries])
            weight_rows = [k.shared.at(entry.word(1)) for entry in entries]
            tiles.append(_Tile(entries, weight_rows, [k.on_stack(biases) for _ in range(rows)]))
        in_squares: Var | int = 0
        if is_contiguous:
            in_squares = input_count & -k.lanes
            _add_terms(k, tiles, inputs, packed, 0, in_squares, k.lanes)
        _add_terms(k, tiles, inputs, packed, in_squares, input_count, 1)
        for tile in tiles:
            _store_in_slots(k, tile.sums, [k.local.at(entry.word(0)) for entry in tile.entries], is_narrow)


class _Tile(NamedTuple):
    """As many outputs as there are lanes. All three lists hold pointers."""

    entries: list[Var]
    weight_rows: list[Var]
    sums: list[Var]  # a vector for each row


def _add_terms(k: Kernel, tiles: list[_Tile], inputs: Var, packed: Var, first: Var | int, end: Var, width: int) -> None:
    """Add to the tiles' sums the terms of the inputs from `first` to `end`, if there are any, `width` at a time."""
    rows, sums = len(tiles[0].sums), [total for tile in tiles for total in tile.sums]
    with k.when(end > first):
        with k.loop(end - first, *(total.load(k.vector) for total in sums), step=width) as term:
            index = term.index + first
            column, numbers = inputs.word(2 * index + 1), packed.at(index * (8 * rows))
            squares = [_weights(k, [row.at(column) for row in tile.weight_rows], width) for tile in tiles]
            for at, weights in enumerate(zip(*squares)):
                factors = [numbers.load("double", 8 * (at * rows + row)).broadcast(k.lanes) for row in range(rows)]
                pairs = itertools.product(weights, factors)
                term.carried = [a.multiply_add(b, total) for (a, b), total in zip(pairs, term.carried)]
        for total, result in zip(sums, term.carried):
            total.store(result)


def _weights(k: Kernel, sources: list[Var], width: int) -> list[Var]:
    """A vector for each of `width` inputs, with a lane for the weight from each source."""
    return transposed(k, sources) if width > 1 else [k.vector_of([source.load("double") for source in sources])]


def _store_in_slots(k: Kernel, sums: list[Var], slots: list[Var], is_narrow: Var) -> None:
    """`sums` point to a vector for each row, which has a lane for each slot."""
    padded = sums + sums[-1:] * (k.target.block - len(sums))
    for_each_slot = functools.cache(lambda *sources: transposed(k, list(sources)))

    def store(starts: range) -> None:
        for start in starts:
            for slot, numbers in zip(slots, for_each_slot(*padded[start : start + k.lanes])):
                slot.store(numbers, 8 * start)

    with_rows = range(0, len(sums), k.lanes)
    store(with_rows)
    with k.when(~is_narrow):
        store(range(len(with_rows) * k.lanes, k.target.block, k.lanes))


class _Product(NamedTuple):
    """A whole matrix product. `schedule` cut it into `steps`, whose two lists are joined again here."""

    inputs: list[int]
    outputs: list[int]
    steps: list[Step]

    @property
    def writes(self) -> list[int]:
        return self.outputs[::3]

    @property
    def weight_count(self) -> int:
        return len(self.inputs) // 2 * (len(self.outputs) // 3)


def _products(steps: list[Step]) -> Iterator[_Product]:
    """The products that a run of `matrix_product` steps make up."""
    tiles: list[_Product] = []
    for step in steps:
        end = 1 + literal(step.table[0])
        if step.writes:  # or else it resumes the step before, with more inputs
            tiles.append(_Product([], list(step.table[end + 1 :]), []))
        tiles[-1].inputs.extend(step.table[1:end])
        tiles[-1].steps.append(step)
    for inputs, group in itertools.groupby(tiles, key=lambda tile: tile.inputs):
        _, outputs, pieces = zip(*group)
        yield _Product(inputs, [*itertools.chain(*outputs)], [*itertools.chain(*pieces)])


class FewRows:
    """The steps for each row of a program, with the products picked out that are worth doing across their outputs.

    The program must not tell padding from rows, because these products fill the padding from the last row.
    """

    def __init__(self, steps: list[Step], target: Target) -> None:
        self._target = target
        self._parts: list[Step | _Product] = []
        for is_product, run in itertools.groupby(steps, key=lambda step: step.kernel.write is matrix_product):
            if not is_product:
                self._parts += run
                continue
            for product in _products(list(run)):
                is_worth_it = len(product.outputs) > 3 * target.lanes // 2 and product.weight_count >= _LEAST_WEIGHTS
                self._parts += [product] if is_worth_it else product.steps
        products = [part for part in self._parts if isinstance(part, _Product)]
        self.most = target.block // 2 if products else 0  # the most rows that count as few
        self.work = VECTORS_PER_BLOCK * sum(product.weight_count for product in products)  # with the usual steps
        self.room = 8 * self.most * max((len(product.inputs) // 2 for product in products), default=0)

    def steps(self, rows: int, room_start: int) -> list[Step]:
        """The steps for so many rows. They need `room` bytes of shared memory, from `room_start` on."""
        narrow, vectors = self._narrow_positions(), ceil_div(rows, self._target.lanes)
        steps = []
        for part in self._parts:
            is_narrow = narrow.issuperset(part.writes)
            if isinstance(part, _Product):
                is_contiguous = all(literal(b) == literal(a) + 8 for a, b in itertools.pairwise(part.inputs[1::2]))
                lists = *with_length(part.inputs), *with_length(part.outputs)
                table = literal(int(is_narrow)), literal(room_start), *lists
                steps.append(Step(Spec(product_for_few_rows, (rows, is_contiguous)), table))
            elif is_narrow and part.kernel.write in _MAY_BE_NARROW:
                steps.append(part._replace(kernel=Spec(part.kernel.write, (*part.kernel.settings, vectors))))
            else:
                steps.append(part)
        return steps

    def _narrow_positions(self) -> set[int]:
        """The numbers whose padding nothing reads. Only the vectors that hold rows need be written to their slots."""
        narrow: set[int] = set()
        whole: set[int] = set()
        for part in reversed(self._parts):
            if isinstance(part, _Product):
                narrow.update(part.inputs[::2])
            elif (
                part.kernel.write in _MAY_BE_NARROW and narrow.issuperset(part.writes) and whole.isdisjoint(part.writes)
            ):
                narrow.update(part.reads)
            else:
                whole.update(part.reads)
        return narrow - whole
