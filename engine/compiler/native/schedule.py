"""Decides which kernel does each part of a program, and in what order."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import TypeVar

import numpy as np

from ...core.primitives import Primitive
from ..ir.matrices import MatrixProduct, OuterProduct, matrix_products, outer_products
from ..ir.program import ROW, Arguments, Leaf, Operation, Program, Stage, Term, as_array, pairs
from . import kernels, matrix_kernels
from .formulas import Source, cost
from .fusion import expressions, find_reductions
from .kernels import Spec
from .layout import VECTORS_PER_BLOCK, Target
from .steps import Step, literal, step

Item = TypeVar("Item")

_MOST_WEIGHTS_IN_CACHE = 2**14
_MOST_COMMON_FACTORS = 3  # their twelve vectors leave just enough of AVX2's registers
_WIDEST_PRODUCT = 128  # inputs at a time, so that their slots stay in the first-level cache


class Schedule:
    """The steps of each stage. It adds positions of its own, for places that are no operation's."""

    def __init__(self, program: Program, target: Target) -> None:
        self.program, self.target = program, target
        self.stages: list[Stage | None] = [*program.stages]
        self.steps: dict[Stage, list[Step]] = {stage: [] for stage in Stage}
        self.totals = as_array(program.outputs.totals)
        self.work = 0  # roughly the vector instructions that a block takes for each of its vectors

        self.row_numbers, self.spare, self.flipped = self.place(), self.place(), self.place()
        self.present = program.by_kind[Leaf.PRESENT][0] if program.by_kind[Leaf.PRESENT] else self.place()
        self.stages[self.present] = None  # `each_block` fills its slot
        self.lane_sums: dict[int, int] = {}  # a mean's position -> the place of its sum, kept lane by lane
        self.dense_sums: dict[bytes, int] = {}  # the positions of a matrix of means, -1 for padding -> its sums' place
        self.total_at = np.full(len(program.operations), -1)  # where in the totals each number goes, if anywhere
        self.total_at[self.totals] = np.arange(len(self.totals))
        self._spread: dict[int, int] = {}
        self._waiting_sums: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # factor -> (common, sum)

        self._load_columns()
        self._compute()
        self._store_columns()

    def place(self) -> int:
        """A new position, with no stage so that it gets no slot."""
        self.stages.append(None)
        return len(self.stages) - 1

    def _compute(self) -> None:
        program, stages = self.program, self.program.stages
        ready = self._expression_steps()
        product_of = {product.outputs[0]: product for product in matrix_products(program)}
        reductions, ready_after = set(find_reductions(program)), self._plan_means()

        for position in program.order:
            if position in ready:
                self.steps[stages[position]].append(ready[position])
            elif position in product_of:
                self._multiply(product_of[position])
            elif position in reductions:
                self._reduce(position, program.operations[position])
            if position in ready_after:
                for task in ready_after[position]:
                    self._add_to_means(task)
        self._flush_sums()

    def _expression_steps(self) -> dict[int, Step]:
        steps: dict[int, Step] = {}
        for family in expressions(self.program):
            # A formula that is used only a few times is not worth the longer wait for its interleaved code.
            interleave = family.per_row and len(family.tables) > 3
            kernel = Spec(kernels.expression, (family.per_row, family.formula, interleave, family.result_count))
            if family.result_count == 1:
                steps.update({table[0]: (kernel, table, table[:1], table[1:]) for table in family.tables})
            else:  # twins are due when the first of them is
                steps.update({min(table[:2]): (kernel, table, table[:2], table[2:]) for table in family.tables})
            self.work += family.per_row * cost(family.formula) * len(family.tables)
        return steps

    def _per_row(self, position: int) -> int:
        """`position`, or if it is the same for every row, a slot filled with it."""
        if self.program.stages[position] is ROW:
            return position
        if position not in self._spread:
            slot = self._spread[position] = self.place()
            self.stages[slot] = ROW
            copy = Spec(kernels.expression, (True, ((Source.SHARED, ()),), True))
            self.steps[ROW].append(step(copy, (slot, position), (slot,), (position,)))
        return self._spread[position]

    def _reduce(self, position: int, operation: Operation) -> None:
        kind, arguments, stage = operation.kind, operation.arguments, operation.stage
        kernel = Spec(kernels.reduction, (stage is ROW, kind))
        if kind is Primitive.DOT:
            arguments = tuple(chain.from_iterable(pairs(arguments)))
        stay_shared = kind is Primitive.PICK and all(self.stages[option] is not ROW for option in arguments[1:])
        if kind is Primitive.PICK:
            kernel = Spec(kernels.pick, (stage is ROW, not stay_shared))
        if stage is ROW:
            self.work += len(arguments)
            arguments = arguments if stay_shared else tuple(map(self._per_row, arguments))
        self.steps[stage].append(step(kernel, (position, literal(len(arguments)), *arguments), (position,), arguments))

    def _load_columns(self) -> None:
        program, lanes = self.program, self.target.lanes
        used: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for position in program.by_kind[Leaf.COLUMN]:
            array, column = program.columns[position]
            used[array][column] = position
        for array, slots in used.items():
            size = math.prod(program.row_shapes[array])
            width = lanes if size >= lanes and len(slots) > 1 else 1
            # The last group of columns overlaps the one before it, so as not to read past the row's end.
            starts = sorted({min(column - column % width, size - width) for column in slots})
            table = [literal(array), literal(8 * size), self.row_numbers, literal(len(starts))]
            for start in starts:
                table += [literal(8 * start), *(slots.get(start + lane, self.spare) for lane in range(width))]
            kernel = Spec(matrix_kernels.load_columns, (width,)) if size > 1 else Spec(matrix_kernels.load_flat)
            self.steps[ROW].append(step(kernel, table, list(slots.values())))
            self.work += 6 * len(slots)

    def _store_columns(self) -> None:
        if slots := list(map(self._per_row, self.program.outputs.per_row)):
            width = self.target.lanes if len(slots) >= self.target.lanes else 1
            starts = [min(start, len(slots) - width) for start in range(0, len(slots), width)]
            table = [literal(8 * len(slots)), self.row_numbers, literal(len(starts))]
            for start in starts:
                table += literal(8 * start), *slots[start : start + width]
            self.steps[ROW].append(step(Spec(matrix_kernels.store_columns, (width,)), table, (), slots))
            self.work += 3 * len(slots)

    # ---- Matrix products ----

    def _tallest(self, width: int) -> int:
        """How many outputs of `width` vectors fit in the registers."""
        return min((12 if self.target.registers == 16 else 24) // width, 8)

    def _tile_height(self, count: int, width: int) -> int:
        """Outputs at a time: as many as fit, unless fewer divide `count` better."""
        tallest = self._tallest(width)
        # A tile of under 8 vectors waits for its own sums, and every tile pays for loading its inputs.
        return min(range(1, tallest + 1), key=lambda height: -(-count // height) * (max(height * width, 8) + 1))

    def _multiply(self, product: MatrixProduct) -> None:
        self._flush_sums()
        # The kernel finds a weight at its row's start plus its column's offset, so rows must be laid out alike.
        alike: defaultdict[bytes, list[Arguments]] = defaultdict(list)
        weights = np.array(list(map(as_array, product.weights)))
        firsts = weights.min(axis=1)
        layouts = weights - firsts[:, None]
        for output, first, offsets, bias in zip(product.outputs, firsts.tolist(), layouts, product.biases):
            alike[offsets.tobytes()].append((output, first, bias))
        for layout, all_rows in alike.items():
            columns = list(zip(product.inputs, np.frombuffer(layout, int).tolist()))
            is_large = len(all_rows) * len(columns) > _MOST_WEIGHTS_IN_CACHE
            for height, rows in self._tiles(all_rows):
                self._multiply_tiles(columns, rows, height, is_large)
            self.work += len(all_rows) * len(columns)

    def _multiply_tiles(self, columns: list[Term], rows: list[Arguments], height: int, is_large: bool) -> None:
        """Each column is an input and its weight's offset. Each row is an output, its first weight and its bias."""
        outputs = [row[0] for row in rows]
        size = _even_share(len(columns), _WIDEST_PRODUCT) if len(rows) > height else len(columns)
        for start in range(0, len(columns), size):
            share = columns[start : start + size]
            table = [literal(len(share)), literal(len(rows) // height)]
            for slot, column in share:
                table += slot, literal(8 * column)
            table += chain.from_iterable(rows)
            reads = [*(slot for slot, _ in share), *outputs]
            kernel = Spec(matrix_kernels.matrix_product, (height, is_large, start > 0))
            self.steps[ROW].append(step(kernel, table, () if start else outputs, reads))

    def _tiles(self, rows: list[Item]) -> list[tuple[int, list[Item]]]:
        """The outputs in tall tiles, and then in tiles that are one shorter, so that none is left over."""
        count = -(-len(rows) // self._tallest(VECTORS_PER_BLOCK))
        height, taller = divmod(len(rows), count)
        split = taller * (height + 1)
        return [tiles for tiles in ((height + 1, rows[:split]), (height, rows[split:])) if tiles[1]]

    # ---- Means over the rows ----

    def _plan_means(self) -> dict[int, list[OuterProduct | Term]]:
        """What can be added to the means once each position has been computed."""
        products, alone = outer_products(self.program)
        if not (products or alone):
            return {}
        rank = {position: index for index, position in enumerate(self.program.order)}
        ready_after: dict[int, list[OuterProduct | Term]] = defaultdict(list)
        for product in products:
            ready_after[max(product.lefts + product.rights, key=rank.__getitem__)].append(product)
        for mean, number in alone:
            ready_after[number].append((mean, number))
        return ready_after

    def _add_to_means(self, task: OuterProduct | Term) -> None:
        if not isinstance(task, OuterProduct):
            mean, number = task
            return self._add_lane_by_lane(mean, number, self.present)
        product = min(task, task.transposed(), key=self._cost_of_flipping)
        if self._cost_of_flipping(product) >= 2 * len(task.lefts) * len(task.rights):
            product = task if len(task.lefts) < len(task.rights) else task.transposed()
            for left, targets in zip(product.lefts, product.targets.tolist()):
                for right, mean in zip(product.rights, targets):
                    self._add_lane_by_lane(mean, right, left)
            return
        self._flush_sums()
        self.steps[ROW] += self._outer_product(product)

    def _cost_of_flipping(self, product: OuterProduct) -> float:
        padded = len(product.rights) + -len(product.rights) % self.target.lanes
        # Sums that lie in the gradient's own order are copied out a vector at a time, the others one by one.
        corners = product.targets[[0, 0, -1], [0, -1, 0]]
        first, across, down = self.total_at[corners] if self.total_at[corners].min() >= 0 else corners
        return padded * (6 + max(len(product.lefts), 4)) * (1 if across - first < down - first else 1.05)

    def _outer_product(self, product: OuterProduct) -> Iterator[Step]:
        lanes, count = self.target.lanes, len(product.rights)
        width = _even_share(-(-count // lanes), 4 if self.target.registers == 32 else 2)
        height = self._tile_height(len(product.lefts), width)
        lefts = _padded(product.lefts, height, product.lefts[-1])
        targets = np.full((len(lefts), count + -count % (width * lanes)), -1)
        targets[: len(product.lefts), :count] = product.targets
        for start in range(0, count, width * lanes):
            strip = slice(start, start + width * lanes)
            rights = _padded(product.rights[strip], width * lanes, product.rights[-1])
            means = targets[:, strip].tobytes()
            if not (is_repeated := means in self.dense_sums):  # a matrix that is used twice has one set of sums
                self.dense_sums[means] = self.place()
            yield step(Spec(matrix_kernels.flip), (self.flipped, literal(len(rights)), *rights), (), rights)
            table = self.flipped, self.dense_sums[means], literal(len(lefts) // height), literal(is_repeated), *lefts
            yield step(Spec(matrix_kernels.outer_product, (height, width)), table, (), lefts)
            self.work += len(rights) * (6 + len(lefts))

    def _add_lane_by_lane(self, mean: int, factor: int, common_factor: int) -> None:
        if mean not in self.lane_sums:
            self.lane_sums[mean] = self.place()
        self._waiting_sums[factor].append((common_factor, self.lane_sums[mean]))
        self.work += 2

    def _flush_sums(self) -> None:
        """These steps are tiny, so they wait for a break in the work and then go in one call."""
        tables: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        for factor, terms in self._waiting_sums.items():
            # Two terms of one sum must not be in flight together.
            width = _MOST_COMMON_FACTORS if len({place for _, place in terms}) == len(terms) else 1
            for start in range(0, len(terms), width):
                commons, places = zip(*terms[start : start + width])
                tables[commons] += factor, *places
        for commons, products in tables.items():
            table, reads = (*commons, literal(len(products)), *products), (*commons, *products[:: 1 + len(commons)])
            self.steps[ROW].append(step(Spec(kernels.accumulate, (len(commons),)), table, (), reads))
        self._waiting_sums.clear()


def _even_share(count: int, most: int) -> int:
    """The size of the fewest equal pieces of `count` that are at most `most` each."""
    return -(-count // -(-count // most))


def _padded(items: tuple[Item, ...], multiple: int, filler: Item) -> tuple[Item, ...]:
    return items + (filler,) * (-len(items) % multiple)
