"""Chooses the level at which a graph is folded, and the direction in which it is drawn.

Unless the user asks for a level, each is tried in turn, and the first that is legible wins. One row through
`MLP(2, [4, 4, 1])` is too large at "ops" and reads at "neurons". Four rows need "layers", and a hundred need "rows".
A graph that was written in arrays is tried at "names" first, unless it is small.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ...engine.core.graph import forward_order
from ...engine.explain.steps import Step
from ...engine.explain.structure import NeuronUse, find_neurons
from ...engine.explain.views import with_dots_opened, without_scaffolding
from ...engine.explain.wording import Wording
from ...engine.value import Value
from .folding import Folding, downstream_of, fold_all_but_last, fold_nothing, single
from .labelling import Labeller
from .legibility import MOST_BOXES, MOST_BOXES_BY_DEFAULT, is_legible, too_many_boxes, why_intractable
from .names import fold_names, is_written_in_arrays
from .neurons import fold_neurons, is_recurrent
from .options import LEVELS, Options
from .picture import Picture, printable
from .rows import fold_rows
from .spelling_out import spelled_out

_MOST_NODES_UNFOLDED = 20 * MOST_BOXES  # more than the boxes, because a constant needs no box
_MOST_ENTRIES_UNFOLDED = 24  # in a graph that was written in arrays
_MOST_OPERANDS = 1_000_000  # looking for neurons, rows or names among more would take too long


class FoldedGraph:
    """A graph with the `level`, `folding` and `direction` that were chosen for it, and its `picture` as it stands."""

    def __init__(self, outputs: list[Value], options: Options, *, keeps_every_node: bool = False) -> None:
        level, source, nodes = options.level, options.paths_from, forward_order(*outputs)
        rewrites = [] if keeps_every_node or level == "names" else [without_scaffolding]
        if options.open_dots:
            if _count_operands(nodes) > _MOST_NODES_UNFOLDED:
                raise ValueError(f"this graph of {len(nodes):,} nodes is too large to draw with its dots opened")
            level = level or "ops"
            rewrites.append(with_dots_opened)
        for rewrite in rewrites:
            if copies := rewrite(nodes):
                outputs = [copies.get(output, output) for output in outputs]
                source = None if source is None else copies.get(source, source)
                nodes = forward_order(*outputs)

        self.options, self.words = options, Wording(nodes, options.precision, outputs)
        self._source, self._visible = source, nodes
        if source is not None:
            if source not in set(nodes):
                raise ValueError(f"no path leads from {source!r} to the result")
            reached = downstream_of({source}, nodes)
            self._visible = [node for node in nodes if node in reached]

        if not level:
            self._use_finest_legible_level()
        elif problem := self._try_level(level):
            raise ValueError(
                f"cannot draw these {len(nodes):,} nodes at the level {level!r}: {problem}. "
                "Without level= or open_dots=, draw picks a level that works."
            )

    def picture_at(self, step: Step | None = None, computed: float = math.inf) -> Picture:
        """The picture at a `step` of the backward pass, or with the nodes up to the serial number `computed`."""
        return Labeller(self.folding, self.words, self.options, step, computed).picture()

    def _use_finest_legible_level(self) -> None:
        """If none is legible, the coarsest stays."""
        for level, folding in self._candidates():
            self.level, self.folding = level, self._only_paths_from_source(folding)
            if len(self.folding.groups) <= MOST_BOXES_BY_DEFAULT:
                # The steps of a recurrence read better folded, across the page, than as every op down it.
                may_run_down = level != "ops" or not is_recurrent(self._neurons)
                if self._choose_direction(may_run_down):
                    return

    def _candidates(self) -> Iterator[tuple[str, Folding]]:
        values = [node for node in self._visible if not node.is_constant]
        may_be_arrays = len(values) > _MOST_ENTRIES_UNFOLDED and not any(neuron.name for neuron in self._neurons)
        if may_be_arrays and (folding := self._fold("names")) and is_written_in_arrays(folding):
            yield "names", folding
            yield "names", fold_names(self.words, most_states=3) or folding
        for level in LEVELS:
            # A neuron that is used again would list its weights again, so it is better drawn in its layer.
            if (folding := self._fold(level)) and not _repeats_parameters(folding):
                yield level, folding
        # Each try at a huge graph is slow, so it starts from a size that is sure to read.
        for count in (16, 8, 4, 1) if self._is_searchable else (4, 1):
            if count < len(values):
                yield "last ops", fold_all_but_last(values, count)

    def _try_level(self, level: str) -> str:
        """Use this level, legible or not. Returns what makes that impossible, or an empty string."""
        if folding := self._fold(level):
            self.level, self.folding = level, self._only_paths_from_source(folding)
            if problem := too_many_boxes(len(self.folding.groups)):
                return problem
            self._choose_direction(may_run_down=True)
            return why_intractable(self.picture)
        if level == "ops":
            return too_many_boxes(len(self._visible))
        if not self._is_searchable:
            return "it has too many to search for structure"
        advice = "keep its parts in variables, or label them" if level == "names" else "leave out level="
        raise ValueError(f"this graph has no {level} to fold; {advice}")

    def _choose_direction(self, may_run_down: bool) -> bool:
        """Make the picture and set its direction. Returns whether it is legible."""
        self.picture, self.direction = self.picture_at(), self.options.direction or "LR"
        if is_legible(self.picture, self.direction):
            return True
        if may_run_down and not self.options.direction and is_legible(self.picture, "TB"):
            self.direction = "TB"
            return True
        return False

    def _fold(self, level: str) -> Folding | None:
        """The graph at one of the LEVELS, or None if it has no such parts or is too large."""
        words = self.words
        if level == "ops":
            is_small = len(self._visible) <= _MOST_NODES_UNFOLDED
            return fold_nothing(words, self._visible, self._neurons) if is_small else None
        if not self._is_searchable:
            return None
        if level == "names":
            return self._by_names
        if level == "rows":
            return fold_rows(words, self._neurons) if len(words.outputs) == 1 else None
        if not self._neurons:
            return None
        return spelled_out(fold_neurons(words, self._neurons, as_layers=level == "layers"), words, self._neurons)

    @cached_property
    def _by_names(self) -> Folding | None:
        return fold_names(self.words)

    @cached_property
    def _is_searchable(self) -> bool:
        return 4 * len(self.words.nodes) <= _MOST_OPERANDS and _count_operands(self.words.nodes) <= _MOST_OPERANDS

    @cached_property
    def _neurons(self) -> list[NeuronUse]:
        return find_neurons(self.words, self.options.data_leaves) if self._is_searchable else []

    def _only_paths_from_source(self, folding: Folding) -> Folding:
        """Keep the groups that `paths_from` reaches. If that is a leaf, it gets a box of its own."""
        source = self._source
        if source is None:
            return folding
        on_paths = set(self._visible)
        groups = [group for group in folding.groups if not on_paths.isdisjoint(group.nodes)]
        if not source.op:
            kinds_with_leaves = "value", "inputs", "parameters"
            groups = [group for group in groups if group.kind not in kinds_with_leaves or group.is_computed]
            groups.append(single(source))  # a node that is in two groups is drawn in the later one
        note = printable(f"Only the paths from {self.words.name(source)} are drawn.")
        return replace(folding, groups=groups, notes=[note, *folding.notes], is_whole=False)


def _repeats_parameters(folding: Folding) -> bool:
    first_weights = [group.parameters[0].value for group in folding.groups if group.parameters]
    return len(set(first_weights)) < len(first_weights)


def _count_operands(nodes: Sequence[Value]) -> int:
    return sum(len(node.operands) for node in nodes)
