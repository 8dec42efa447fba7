"""Lays out the sums over the rows, and writes the steps that turn them into means and deliver the totals.

Each part adds up its own rows in local memory, in one of two forms. A *per-lane sum* is a whole vector for one mean,
and its lanes are added together at the end. *Matrix sums*, which `outer_product` writes, take one number for each mean.

Most means then go to shared memory, where later operations can read them, and from there to the totals. A large matrix
that nothing else reads is stored *directly* in the totals, and the threads share that work.
"""

import numpy as np

from ...core.primitives import Primitive
from . import kernels, lookup_kernels
from .kernel_writer import Spec
from .layout import Allocator, aligned
from .lookups import RowSums
from .schedule import Schedule
from .steps import Step, literal, with_length

_LEAST_TO_STORE_DIRECTLY = 2**13  # fewer sums than this stay in the cache on their way through shared memory
_Sums = list[tuple[int, np.ndarray]]  # each place, and the means whose sums lie there side by side


class Sums:
    """The steps that go before and after the rows. It allocates the sums and the means, and fills in `addresses`."""

    def __init__(self, schedule: Schedule, addresses: np.ndarray, local: Allocator, shared: Allocator) -> None:
        self._addresses, self._local, self._shared, self._lanes = addresses, local, shared, schedule.target.lanes
        self.averaging: list[Step] = []
        self._cells: list[tuple[np.ndarray, np.ndarray]] = []  # some means, and where in shared memory they are
        matrices = [(place, np.frombuffer(means, int)) for means, place in schedule.matrix_sums.items()]
        per_lane = [(place, np.array([mean])) for mean, place in schedule.lane_sums.items()]

        matrices_start = local.size
        direct = _stored_directly(schedule, matrices, per_lane)
        means, start = self._allocate([sums for sums in matrices if sums[0] in direct], 8)
        places, indices = start + 8 * np.flatnonzero(means >= 0), schedule.total_at[means[means >= 0]]
        self.storing_directly = self._store(places, indices, from_sums=True)

        self._average([sums for sums in matrices if sums[0] not in direct], per_lane=False)
        # The first block sets the matrix sums, unless a loop adds to them at each of its steps.
        start = matrices_start if schedule.program.has_loops else local.size
        size = local.size - start + len(per_lane) * 8 * self._lanes
        clearing = Step(Spec(kernels.clear), (literal(start), literal(size)))
        self.clearing = [clearing] if matrices or per_lane else []
        self._average(per_lane, per_lane=True)
        if self._cells:
            self._join_split_means()

        is_left = np.ones(len(schedule.totals), bool)
        is_left[indices] = False
        self.sparse_size = 0  # the bytes of the tables' sums, of which a run touches only a few
        for row_sums in schedule.lookups.row_sums:
            is_left[self._collect(row_sums, schedule)] = False
        self.storing = self._store(addresses[schedule.totals[is_left]], np.flatnonzero(is_left), from_sums=False)

    def _collect(self, table: RowSums, schedule: Schedule) -> slice:
        """Lay out the sums of a table's gradient, and average them. Gives the totals that this stores directly."""
        means, size = table.means, table.height * table.row_bytes
        self._addresses[table.marks] = self._local.take(table.height)
        self._addresses[table.sums] = self._local.take(size)
        self.sparse_size += size
        self.clearing.append(Step(Spec(kernels.clear), (table.marks, literal(aligned(table.height)))))

        indices, uses = schedule.total_at[means.start : means.stop], schedule.program.uses[means.start : means.stop]
        first = indices.item(0)
        is_direct = bool(first >= 0 and (np.diff(indices) == 1).all() and (uses == 1).all())
        destination = literal(8 * first) if is_direct else means.start
        words = table.marks, table.sums, literal(table.row_bytes), literal(table.height), destination
        step = Step(Spec(lookup_kernels.collect, (table.lanes, is_direct)), words)
        (self.storing_directly if is_direct else self.averaging).append(step)
        return slice(first, first + len(means)) if is_direct else slice(0)

    def _allocate(self, sums: _Sums, sum_bytes: int) -> tuple[np.ndarray, int]:
        """Lay the sums end to end in local memory. Gives all their means, and where the first one's sum is."""
        all_means = np.concatenate([np.empty(0, int), *(means for _, means in sums)])
        start = end = self._local.take(len(all_means) * sum_bytes)
        for place, means in sums:
            self._addresses[place] = end
            end += len(means) * sum_bytes
        return all_means, start

    def _average(self, sums: _Sums, per_lane: bool) -> None:
        if sums:
            sum_bytes = 8 * self._lanes if per_lane else 8
            means, start = self._allocate(sums, sum_bytes)
            first_cell = self._shared.take(8 * len(means))
            table = literal(start), literal(len(means) * sum_bytes), literal(first_cell)
            self.averaging.append(Step(Spec(kernels.average, (per_lane,)), table))
            self._cells.append((means[means >= 0], first_cell + 8 * np.flatnonzero(means >= 0)))

    def _join_split_means(self) -> None:
        """Give each mean its address. One with terms in several sums has a cell for each, so add those to the first."""
        means, cells = map(np.concatenate, zip(*self._cells))
        distinct, firsts = np.unique(means, return_index=True)
        self._addresses[distinct] = cells[firsts]
        others: dict[int, list[int]] = {}
        for mean, cell in zip(np.delete(means, firsts).tolist(), np.delete(cells, firsts).tolist()):
            others.setdefault(mean, []).append(literal(cell))
        for mean, terms in others.items():
            table = mean, *with_length([mean, *terms])
            self.averaging.append(Step(Spec(kernels.reduction, (False, Primitive.SUM)), table))

    def _store(self, places: np.ndarray, indices: np.ndarray, from_sums: bool) -> list[Step]:
        """Copy numbers to these `indices` of the totals, a vector at a time wherever they lie side by side."""
        lanes = self._lanes
        run_starts = np.flatnonzero((np.diff(places, prepend=-16) != 8) | (np.diff(indices, prepend=-2) != 1))
        lengths = np.diff(run_starts, append=len(places))
        index_in_run = np.arange(len(places)) - np.repeat(run_starts, lengths)
        in_vector = index_in_run < np.repeat(lengths - lengths % lanes, lengths)
        steps = []
        for width, chosen in (lanes, in_vector & (index_in_run % lanes == 0)), (1, ~in_vector):
            entries = np.column_stack([places[chosen], 8 * indices[chosen]])
            if len(entries):
                table = [literal(len(entries)), *(~entries).ravel().tolist()]  # ~ is `literal` for a whole array
                steps.append(Step(Spec(kernels.store_totals, (width, from_sums)), table))
        return steps


def _stored_directly(schedule: Schedule, matrices: _Sums, per_lane: _Sums) -> set[int]:
    """The places of the matrices in which every mean has one sum and one use, which is as a total."""
    if sum(len(means) for _, means in matrices) < _LEAST_TO_STORE_DIRECTLY:
        return set()
    everything = np.concatenate([means for _, means in matrices + per_lane])
    sum_counts = np.bincount(everything[everything >= 0], minlength=len(schedule.total_at))
    qualifies = (sum_counts == 1) & (schedule.program.uses == 1) & (schedule.total_at >= 0)
    return {place for place, means in matrices if qualifies[means[means >= 0]].all()}
