"""Lays out the sums over the rows, and writes the steps that turn them into means and deliver the totals."""

import numpy as np

from ...core.primitives import Primitive
from . import kernels
from .kernels import Spec
from .layout import aligned
from .schedule import Schedule
from .steps import Step, literal, step

_LEAST_TO_COLLECT = 2**13  # fewer sums than this stay in the cache on their way through shared memory
_Sums = list[tuple[int, np.ndarray]]  # each place, and the means whose sums lie there side by side


class Sums:
    """Fills in `addresses`, and takes memory beyond the two sizes.

    Most means go to shared memory, where later operations can read them. But a large matrix that is only wanted
    among the totals is *collected*: it goes straight there, and the threads share the work.
    """

    def __init__(self, schedule: Schedule, addresses: np.ndarray, own_size: int, shared_size: int) -> None:
        self._addresses, self._lanes = addresses, schedule.target.lanes
        self.own_size, self.shared_size = own_size, shared_size
        self.averaging: list[Step] = []
        self._cells: list[tuple[np.ndarray, np.ndarray]] = []  # some means, and where in shared memory they are
        dense = [(place, np.frombuffer(means, int)) for means, place in schedule.dense_sums.items()]
        by_lane = [(place, np.array([mean])) for mean, place in schedule.lane_sums.items()]

        collected = _collectable(schedule, dense, by_lane)
        means, start = self._reserve([sums for sums in dense if sums[0] in collected], 8)
        places, indices = start + 8 * np.flatnonzero(means >= 0), schedule.total_at[means[means >= 0]]
        self.collecting = self._store(places, indices, from_sums=True)

        self._average([sums for sums in dense if sums[0] not in collected], across_lanes=False)
        start = self.own_size
        self._average(by_lane, across_lanes=True)
        size = len(by_lane) * 8 * self._lanes
        self.clearing = [step(Spec(kernels.clear), (literal(start), literal(size)))] if dense or by_lane else []
        self._add_up_twins()

        is_left = np.ones(len(schedule.totals), bool)
        is_left[indices] = False
        self.storing = self._store(addresses[schedule.totals[is_left]], np.flatnonzero(is_left), from_sums=False)

    def _reserve(self, sums: _Sums, size_of_one: int) -> tuple[np.ndarray, int]:
        """Gives all their means, and where the first one's sum is."""
        start = end = self.own_size
        for place, means in sums:
            self._addresses[place] = end
            end += len(means) * size_of_one
        self.own_size = aligned(end)
        return np.concatenate([np.empty(0, int), *(means for _, means in sums)]), start

    def _average(self, sums: _Sums, across_lanes: bool) -> None:
        if sums:
            means, start = self._reserve(sums, size_of_one := 8 * self._lanes if across_lanes else 8)
            table = literal(start), literal(len(means) * size_of_one), literal(self.shared_size)
            self.averaging.append(step(Spec(kernels.average, (across_lanes,)), table))
            self._cells.append((means[means >= 0], self.shared_size + 8 * np.flatnonzero(means >= 0)))
            self.shared_size = aligned(self.shared_size + 8 * len(means))

    def _add_up_twins(self) -> None:
        """A mean with terms in several matrices has a cell in each. The first is to hold the whole."""
        if not self._cells:
            return
        means, cells = map(np.concatenate, zip(*self._cells))
        distinct, firsts = np.unique(means, return_index=True)
        self._addresses[distinct] = cells[firsts]
        others: dict[int, list[int]] = {}
        for mean, cell in zip(np.delete(means, firsts).tolist(), np.delete(cells, firsts).tolist()):
            others.setdefault(mean, []).append(literal(cell))
        for mean, terms in others.items():
            table = mean, literal(1 + len(terms)), mean, *terms
            self.averaging.append(step(Spec(kernels.reduction, (False, Primitive.SUM)), table))

    def _store(self, places: np.ndarray, indices: np.ndarray, from_sums: bool) -> list[Step]:
        """Copy numbers to these `indices` of the totals, a vector at a time wherever they lie side by side."""
        lanes = self._lanes
        run_starts = np.flatnonzero((np.diff(places, prepend=-16) != 8) | (np.diff(indices, prepend=-2) != 1))
        lengths = np.diff(run_starts, append=len(places))
        in_run, length = np.arange(len(places)) - np.repeat(run_starts, lengths), np.repeat(lengths, lengths)
        in_vector = in_run < length - length % lanes
        steps = []
        for width, chosen in (lanes, in_vector & (in_run % lanes == 0)), (1, ~in_vector):
            if len(entries := np.column_stack([places[chosen], 8 * indices[chosen]])):
                table = [literal(len(entries)), *(~entries).ravel().tolist()]
                steps.append(step(Spec(kernels.store_totals, (width, from_sums)), table))
        return steps


def _collectable(schedule: Schedule, dense: _Sums, by_lane: _Sums) -> set[int]:
    """The places of the matrices whose means have one sum each, and serve once, as a total."""
    if sum(len(means) for _, means in dense) < _LEAST_TO_COLLECT:
        return set()
    everything = np.concatenate([means for _, means in dense + by_lane])
    sum_counts = np.bincount(everything[everything >= 0], minlength=len(schedule.total_at))
    will_do = np.append((sum_counts == 1) & (schedule.program.uses == 1) & (schedule.total_at >= 0), True)  # -1 too
    return {place for place, means in dense if will_do[means].all()}
