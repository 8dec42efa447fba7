"""Instruction selection: decides which kernel does each part of a program, and in what order.

    elementwise operations      `expression`, one step for each that `fusion` finds
    sum, dot, max, min, pick    `reduction` or `pick`
    affine operations           `matrix_product`, one step or a few for a whole layer
    means                       `outer_product` for a matrix of them, and otherwise `accumulate`
    columns, results of a row   `load_columns` and `store_columns`

The steps keep the program's order. A term is added to its mean as soon as its factors are known, so that their slots
can be used again.
"""

import math
from collections import defaultdict
from itertools import chain

import numpy as np

from ...core.primitives import Primitive
from ..ir.matrices import MatrixProduct, OuterProduct, matrix_products, outer_products
from ..ir.program import (
    ROW,
    Arguments,
    Gather,
    Leaf,
    Loop,
    Looping,
    Matrix,
    Operation,
    Program,
    Stage,
    Table,
    as_array,
    pairs,
)
from . import kernels, matrix_kernels
from .formulas import Source, cost
from .fusion import expressions, find_reductions
from .kernel_writer import Spec
from .layout import VECTORS_PER_BLOCK, Target, ceil_div
from .lookups import LookupSteps
from .loops import LoopSteps
from .steps import Step, column_groups, literal, with_length

_MOST_WEIGHTS_IN_CACHE = 2**14
_MOST_COMMON_FACTORS = 3  # their twelve vectors leave just enough of AVX2's registers
_WIDEST_PRODUCT = 128  # inputs at a time, so that their slots stay in the first-level cache
_BROADCAST = Spec(kernels.expression, (True, ((Source.SHARED, ()),), (0,), True))


class Schedule:
    """The steps of each stage. Their tables name positions, and also *places*, which are memory of no operation's."""

    def __init__(self, program: Program, target: Target) -> None:
        self.program, self.target = program, target
        self.steps: dict[Stage, list[Step]] = {stage: [] for stage in Stage}
        self.has_slot = [stage is ROW for stage in program.stages]  # for each position and place
        self.work = 0  # roughly the vector instructions that a block takes for each of its vectors
        self.work_in_shared_loops = 0  # the instructions of the loops that run before the rows

        self.row_numbers, self.unused_column, self.transposed = self._new_place(), self._new_place(), self._new_place()
        self.present = program.by_kind[Leaf.PRESENT][0] if program.by_kind[Leaf.PRESENT] else self._new_place()
        self.has_slot[self.present] = False  # it has one of its own for the whole block, which `each_block` fills

        self.totals = as_array(program.outputs.totals)
        self.total_at = np.full(len(program.operations), -1)  # where in the totals each number goes, if anywhere
        self.total_at[self.totals] = np.arange(len(self.totals))
        self.lane_sums: dict[int, int] = {}  # a mean's position -> the place of its per-lane sum
        self.matrix_sums: dict[bytes, int] = {}  # the positions of a matrix of means, -1 for padding -> its sums' place
        self._waiting_sums: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # factor -> (common, sum)
        self._broadcasts: dict[int, int] = {}

        self.loops = LoopSteps(program, target, self.steps, self._slot_for)
        self.lookups = LookupSteps(program, target, self.steps, self._slot_for, self._new_place)
        self._load_columns()
        self._compute()
        self._store_columns()
        for room in self.loops.rooms:
            self.has_slot[room.position] = False

    def _new_place(self, has_slot: bool = False) -> int:
        self.has_slot.append(has_slot)
        return len(self.has_slot) - 1

    def _compute(self) -> None:
        program, stages = self.program, self.program.stages
        expression_at = self._expression_steps()
        product_at = {product.outputs[0]: product for product in matrix_products(program)}
        reductions, terms_after = set(find_reductions(program)), self._plan_means()

        for position in program.order:
            if position in expression_at:
                step, work = expression_at[position]
                self.steps[stages[position]].append(step)
                self._count(work, stages[position])
            elif position in product_at:
                self._multiply(product_at[position])
            elif position in reductions:
                self._reduce(position, program.operations[position])
            elif type(kind := program.operations[position].kind) in (Table, Gather) or kind is Matrix.SCATTER:
                self._count(self.lookups.add(position))
            elif program.has_loops:
                self._add_looping(position)
            for term in terms_after.get(position, ()):
                if isinstance(term, OuterProduct):
                    self._add_outer_product(term)
                else:
                    self._add_per_lane(*term, self.present)
        self._flush_sums()

    def _count(self, work: int, stage: Stage = ROW) -> None:
        if stage is ROW:
            self.work += work * self.loops.repeats
        elif self.loops.repeats > 1:
            self.work_in_shared_loops += work * self.loops.repeats

    def _add_looping(self, position: int) -> None:
        operation = self.program.operations[position]
        if type(operation.kind) is Loop or operation.kind is Looping.END:
            self._flush_sums()
        if type(operation.kind) is Looping:
            self._count(1, operation.stage)
        self.loops.add(position)

    def _expression_steps(self) -> dict[int, tuple[Step, int]]:
        """Each expression's step and its work, under the position of its first result."""
        steps = {}
        for formula, per_row, tables, result_count in expressions(self.program):
            unroll = per_row and len(tables) > 3  # a rare formula is not worth the longer wait for its code
            results = tuple(range(len(formula))[-result_count:])
            kernel = Spec(kernels.expression, (per_row, formula, results, unroll))
            work = cost(formula)
            for table in tables:
                reads, writes = table[:-result_count], table[-result_count:]
                steps[min(writes)] = Step(kernel, table, writes, reads), work
        return steps

    def _slot_for(self, position: int) -> int:
        """`position`, or if its number is the same for every row, a slot that is filled with that number."""
        if self.program.stages[position] is ROW:
            return position
        if position not in self._broadcasts:
            slot = self._broadcasts[position] = self._new_place(has_slot=True)
            self.steps[ROW].append(Step(_BROADCAST, (position, slot), (slot,), (position,)))
        return self._broadcasts[position]

    def _reduce(self, position: int, operation: Operation) -> None:
        kind, arguments, per_row = operation.kind, operation.arguments, operation.stage is ROW
        kernel, needs_slots = Spec(kernels.reduction, (per_row, kind)), per_row
        list_start = 0  # a pick's index stands before the list
        if kind is Primitive.DOT:
            arguments = tuple(chain.from_iterable(pairs(arguments)))
        elif kind is Primitive.PICK:
            needs_slots = any(self.has_slot[option] for option in arguments[1:])
            kernel, list_start = Spec(kernels.pick, (per_row, needs_slots)), 1
        if needs_slots:
            arguments = tuple(map(self._slot_for, arguments))
        self._count(len(arguments), operation.stage)
        table = position, *arguments[:list_start], *with_length(arguments[list_start:])
        self.steps[operation.stage].append(Step(kernel, table, (position,), arguments))

    # ---- Rows in and out ----

    def _load_columns(self) -> None:
        program = self.program
        used: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for position in program.by_kind[Leaf.COLUMN]:
            array, column = program.columns[position]
            used[array][column] = position
        for array, slots in used.items():
            size = math.prod(program.row_shapes[array])
            width, table = self._column_table(slots, size)
            kernel = Spec(matrix_kernels.load_columns, (width,)) if size > 1 else Spec(matrix_kernels.load_flat)
            self.steps[ROW].append(Step(kernel, [literal(array), *table], list(slots.values())))
            self.work += 6 * len(slots)

    def _store_columns(self) -> None:
        if slots := list(map(self._slot_for, self.program.outputs.per_row)):
            width, table = self._column_table(dict(enumerate(slots)), len(slots))
            self.steps[ROW].append(Step(Spec(matrix_kernels.store_columns, (width,)), table, (), slots))
            self.work += 3 * len(slots)

    def _column_table(self, slots: dict[int, int], size: int) -> tuple[int, list[int]]:
        """How many columns to copy at a time, and the table that pairs those of a row of `size` with their `slots`."""
        width, groups = column_groups(slots, size, self.target.lanes, self.unused_column)
        return width, [literal(8 * size), self.row_numbers, *groups]

    # ---- Matrix products ----

    def _tallest_tile(self, width: int) -> int:
        """The most rows of `width` vectors that a tile can have. A quarter of the registers is left for operands."""
        return min(self.target.registers * 3 // 4 // width, 8)

    def _multiply(self, product: MatrixProduct) -> None:
        self._flush_sums()
        # The kernel finds a weight at its row's start plus its column's offset, so rows must be laid out alike.
        alike: defaultdict[bytes, list[Arguments]] = defaultdict(list)
        weights = np.array(list(map(as_array, product.weights)))
        firsts = weights.min(axis=1)
        layouts = weights - firsts[:, None]
        for output, first, offsets, bias in zip(product.outputs, firsts.tolist(), layouts, product.biases):
            alike[offsets.tobytes()].append((output, first, bias))
        for layout, rows in alike.items():
            offsets = map(literal, (8 * np.frombuffer(layout, int)).tolist())
            columns: list[Arguments] = list(zip(product.inputs, offsets))
            is_large = len(rows) * len(columns) > _MOST_WEIGHTS_IN_CACHE
            # Tiles of two heights that differ by one cover the outputs with none left over.
            height, taller_count = divmod(len(rows), ceil_div(len(rows), self._tallest_tile(VECTORS_PER_BLOCK)))
            split = taller_count * (height + 1)
            if split:
                self._multiply_tiles(columns, rows[:split], height + 1, is_large)
            self._multiply_tiles(columns, rows[split:], height, is_large)
            self._count(len(rows) * len(columns))

    def _multiply_tiles(self, columns: list[Arguments], rows: list[Arguments], height: int, is_large: bool) -> None:
        """Each column is an input and its weight's offset. Each row is an output, its first weight and its bias."""
        outputs = [row[0] for row in rows]
        size = _even_share(len(columns), _WIDEST_PRODUCT) if len(rows) > height else len(columns)
        for start in range(0, len(columns), size):
            share = columns[start : start + size]
            table = with_length([*chain(*share)]) + with_length([*chain(*rows)])
            reads = [*(slot for slot, _ in share), *outputs]
            kernel = Spec(matrix_kernels.matrix_product, (height, is_large, start > 0))
            self.steps[ROW].append(Step(kernel, table, () if start else outputs, reads))

    # ---- Means over the rows ----

    def _plan_means(self) -> dict[int, list[OuterProduct | tuple[int, int]]]:
        """What can be added up once each position is computed: outer products, and single numbers with their means."""
        products, single_numbers = outer_products(self.program)
        terms_after: dict[int, list[OuterProduct | tuple[int, int]]] = defaultdict(list)
        rank = {position: index for index, position in enumerate(self.program.order)} if products else {}
        segments = self.program.segments

        def when(last_factor: int, mean: int) -> int:
            """A term is added as often as its mean's own loop repeats, whichever loop its factors come from."""
            return last_factor if segments.get(last_factor) == segments.get(mean) else mean

        for product in products:
            last_factor = max(product.lefts + product.rights, key=rank.__getitem__)
            terms_after[when(last_factor, product.targets.item(0))].append(product)
        for mean, number in single_numbers:
            terms_after[when(number, mean)].append((mean, number))
        return terms_after

    def _add_outer_product(self, product: OuterProduct) -> None:
        """Add it to matrix sums, whichever way round is cheaper, or to per-lane sums if those are cheaper still."""
        best = min(product, product.transposed(), key=self._cost_as_tiles)
        if self._cost_as_tiles(best) < 2 * product.targets.size:
            self._flush_sums()
            self._add_as_tiles(best)
            return
        lefts, rights, targets = product if len(product.lefts) < len(product.rights) else product.transposed()
        for left, means in zip(lefts, targets.tolist()):
            for right, mean in zip(rights, means):
                self._add_per_lane(mean, right, left)

    def _cost_as_tiles(self, product: OuterProduct) -> float:
        """The work of transposing the rights, which is about 6 each, and of multiplying them by the lefts."""
        padded = len(product.rights) + -len(product.rights) % self.target.lanes
        # Sums that lie in the gradient's own order are copied out a vector at a time, and the others one by one.
        corners = product.targets[[0, 0, -1], [0, -1, 0]]
        _, across, down = self.total_at[corners] if self.total_at[corners].min() >= 0 else corners
        return padded * (6 + max(len(product.lefts), 4)) * (1 if across < down else 1.05)

    def _add_as_tiles(self, product: OuterProduct) -> None:
        lanes, left_count, right_count = self.target.lanes, *product.targets.shape
        width = _even_share(ceil_div(right_count, lanes), self.target.registers // 8)
        # A tile of under 8 vectors waits for its own sums, and every tile pays for loading its inputs.
        heights = range(1, self._tallest_tile(width) + 1)
        height = min(heights, key=lambda height: ceil_div(left_count, height) * (max(height * width, 8) + 1))
        strip = width * lanes  # the rights that one step takes
        lefts, all_rights = _padded(product.lefts, height), _padded(product.rights, strip)
        targets = np.full((len(lefts), len(all_rights)), -1)
        targets[:left_count, :right_count] = product.targets
        for start in range(0, right_count, strip):
            rights, means = all_rights[start : start + strip], targets[:, start : start + strip].tobytes()
            is_repeated = means in self.matrix_sums  # a matrix that is used twice has one set of sums
            if not is_repeated:
                self.matrix_sums[means] = self._new_place()
            table = self.transposed, self.matrix_sums[means], literal(int(is_repeated or self.program.has_loops))
            self.steps[ROW] += [
                Step(Spec(matrix_kernels.transpose), [self.transposed, *with_length(rights)], (), rights),
                Step(Spec(matrix_kernels.outer_product, (height, width)), [*table, *with_length(lefts)], (), lefts),
            ]
            self._count(strip * (6 + len(lefts)))

    def _add_per_lane(self, mean: int, factor: int, common_factor: int) -> None:
        if mean not in self.lane_sums:
            self.lane_sums[mean] = self._new_place()
        self._waiting_sums[factor].append((common_factor, self.lane_sums[mean]))
        self._count(2)

    def _flush_sums(self) -> None:
        """Write the waiting additions to per-lane sums. Each is tiny, so they wait for a break and go in one call."""
        entries: defaultdict[Arguments, list[Arguments]] = defaultdict(list)  # for each set of common factors
        for factor, terms in self._waiting_sums.items():
            # The kernel loads all of an entry's sums before it stores any, so one sum must not be in it twice.
            width = _MOST_COMMON_FACTORS if len({place for _, place in terms}) == len(terms) else 1
            for start in range(0, len(terms), width):
                commons, places = zip(*terms[start : start + width])
                entries[commons].append((factor, *places))
        for commons, found in entries.items():
            table = *commons, *with_length([*chain(*found)])
            reads = *commons, *(entry[0] for entry in found)
            self.steps[ROW].append(Step(Spec(kernels.accumulate, (len(commons),)), table, (), reads))
        self._waiting_sums.clear()


def _even_share(count: int, most: int) -> int:
    """The size of the fewest equal pieces of `count` that are at most `most` each."""
    return ceil_div(count, ceil_div(count, most))


def _padded(positions: Arguments, multiple: int) -> Arguments:
    """The positions, with the last one repeated up to a multiple."""
    return positions + positions[-1:] * (-len(positions) % multiple)
