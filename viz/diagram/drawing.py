"""`draw` and `frames`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from ...engine.core.graph import forward_order
from ...engine.explain.steps import Step, backward_steps, clean_slate
from ...engine.explain.views import with_dots_opened, without_scaffolding
from ...engine.explain.wording import Wording
from ...engine.ops.nested import flatten, is_collection
from ...engine.ops.sums import SUM
from ...engine.value import Value
from .dot import to_dot
from .folding import LEVELS, Graph
from .legibility import MOST_BOXES, MOST_BOXES_BY_DEFAULT, legible_direction, too_many_boxes, why_intractable
from .network import network_dot
from .painter import HIDEABLE, Painter
from .picture import Picture, printable
from .render import render
from .units import Folding, single

FORMATS = ("svg", "png", "pdf", "dot")
_DIRECTIONS = ("LR", "TB", "RL", "BT")
_MOST_STEPS = 200


class Diagram:
    """A drawing. `source` is its DOT text, and `level` says how finely it shows the graph."""

    def __init__(self, source: str, level: str) -> None:
        self.source, self.level = source, level

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whose extension chooses the format: .svg, .png, .pdf or .dot."""
        _save([self], [Path(path)])

    def _repr_svg_(self) -> str:
        return render([self.source], "svg")[0].decode()

    def __repr__(self) -> str:
        return f"<Diagram of {self.level}: .save(path) writes it, and .source is its DOT>"


def draw(
    value_or_model: object,
    path: str | PathLike[str] | None = None,
    *,
    level: str | None = None,
    direction: str | None = None,
    precision: int = 4,
    step: int | Step | None = None,
    paths_from: Value | None = None,
    open_dots: bool = False,
    inputs: Iterable[Value] = (),
    targets: Iterable[Value] = (),
    title: str = "",
    hide: str | Iterable[str] = (),
) -> Diagram:
    """Draw the graph of a Value or of several, or a model's network. Save it if there is a `path`. No gradient changes.

    level       "ops", "neurons", "layers", "rows" or "names"; by default the finest that is legible
    direction   "LR", "TB", "RL" or "BT"; by default left to right, or top to bottom if that reads better
    precision   significant digits
    step        show the backward pass just after this step, counted from 1
    paths_from  show only the paths from this Value to the result
    open_dots   show each dot as its products and their sum
    inputs, targets   leaves to draw in grey, without gradients
    title       a heading
    hide        any of "values", "slopes" and "gradients", which leaves blanks to fill in
    """
    if direction not in (None, *_DIRECTIONS):
        raise ValueError(f"direction must be one of {', '.join(_DIRECTIONS)}, not {direction!r}")
    if isinstance(value_or_model, Value) or is_collection(value_or_model):
        options = level, direction, precision, paths_from, open_dots, inputs, targets, title, hide
        drawing = _Drawing(_outputs(value_or_model), *options, is_as_built=isinstance(step, Step))
        picture = drawing.now if step is None else drawing.at_step(step.number if isinstance(step, Step) else step)
        diagram = Diagram(to_dot(picture, drawing.direction), drawing.level)
    elif level is not None or step is not None or paths_from is not None or open_dots:
        raise TypeError("level, step, paths_from and open_dots are for a Value's graph: draw(model(x)) for some row x")
    else:
        diagram = Diagram(
            network_dot(value_or_model, direction or "LR", precision, title, "values" in _hidden(hide)), "network"
        )
    if path is not None:
        diagram.save(path)
    return diagram


def frames(
    value: Value, path: str | PathLike[str] | None = None, *, forward: bool = True, **options: Any
) -> list[Diagram]:
    """A diagram for each step of the forward pass and of the backward pass, all with the same layout, for slides.

    With `forward=False` they start where the forward pass ends. With a `path` such as "step.png", writes
    step-00.png, step-01.png and so on. The options are `draw`'s.
    """
    if not isinstance(value, Value):
        raise TypeError(f"frames takes one Value, such as a loss, not {type(value).__name__}")
    drawing = _Drawing([value], **options)
    pictures = drawing.every_step(forward)
    diagrams = [Diagram(to_dot(picture, drawing.direction, pictures), drawing.level) for picture in pictures]
    if path is not None:
        path, digits = Path(path), max(len(str(len(diagrams) - 1)), 2)
        _save(diagrams, [path.with_stem(f"{path.stem}-{index:0{digits}}") for index in range(len(diagrams))])
    return diagrams


def _outputs(values: object) -> list[Value]:
    outputs = flatten(values)
    if not outputs or not all(isinstance(output, Value) for output in outputs):
        found = next((type(output).__name__ for output in outputs if not isinstance(output, Value)), "nothing")
        raise TypeError(f"draw takes Values or a model, but this {type(values).__name__} holds {found}")
    return list(dict.fromkeys(outputs))


def _hidden(hide: str | Iterable[str] | None) -> set[str]:
    hidden = {hide} if isinstance(hide, str) else set(hide or ())
    if unknown := hidden.difference(HIDEABLE):
        raise ValueError(f"hide takes any of {', '.join(map(repr, HIDEABLE))}, not {unknown.pop()!r}")
    return hidden


def _graph_of(outputs: Sequence[Value]) -> list[Value]:
    if len(outputs) == 1:
        return forward_order(outputs[0])
    whole = outputs[0]._apply(SUM, tuple(outputs))  # one walk serves them all
    return forward_order(whole)[:-1]


def _save(diagrams: list[Diagram], paths: list[Path]) -> None:
    format = paths[0].suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise ValueError(f"cannot tell a format from {paths[0].name!r}: end the name with .{', .'.join(FORMATS)}")
    sources = [diagram.source for diagram in diagrams]
    for path, content in zip(paths, map(str.encode, sources) if format == "dot" else render(sources, format)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


class _Drawing:
    """A graph, folded and turned so that it reads."""

    def __init__(
        self,
        outputs: list[Value],
        level: str | None = None,
        direction: str | None = None,
        precision: int = 4,
        paths_from: Value | None = None,
        open_dots: bool = False,
        inputs: Iterable[Value] = (),
        targets: Iterable[Value] = (),
        title: str = "",
        hide: str | Iterable[str] = (),
        *,
        is_as_built: bool = False,
    ) -> None:
        if level not in (None, *LEVELS):
            raise ValueError(f"level must be one of {', '.join(LEVELS)}, not {level!r}")
        nodes, self.title, self.hidden = _graph_of(outputs), str(title or ""), _hidden(hide)
        if open_dots and sum(len(node.operands) for node in nodes) > 20 * MOST_BOXES:
            raise ValueError(f"this graph of {len(nodes):,} nodes is too large to draw with its dots opened")
        level = level or ("ops" if open_dots else None)
        views = [without_scaffolding] * (not is_as_built and level != "names") + [with_dots_opened] * open_dots
        for view in views:
            if stand_ins := view(nodes):
                outputs = [stand_ins.get(output, output) for output in outputs]
                nodes, paths_from = (
                    _graph_of(outputs),
                    paths_from if paths_from is None else stand_ins.get(paths_from, paths_from),
                )
        self.words, self.source = Wording(nodes, precision, outputs), paths_from
        self.roles = dict.fromkeys(flatten(inputs), "input") | dict.fromkeys(flatten(targets), "target")
        self.graph = Graph(self.words, self.roles)
        self.visible = nodes if paths_from is None else _downstream_of(paths_from, nodes)
        directions = (direction,) if direction else ("LR", "TB")

        problem = "it has too many to search for structure" if level != "ops" else too_many_boxes(len(self.visible))
        for candidate in self._candidates(level):
            self.level, self.folding = candidate[0], self._filtered(candidate[1])
            problem = too_many_boxes(len(self.folding.units))
            if len(self.folding.units) <= (MOST_BOXES if level else MOST_BOXES_BY_DEFAULT):
                self.now = self._picture()
                # The steps of a recurrence read as a chain across the page, and not as every op down it.
                is_a_chain = self.level == "ops" and not level and self.graph.is_recurrent
                legible, problem = (
                    legible_direction(self.now, directions[: 1 if is_a_chain else None]),
                    why_intractable(self.now),
                )
                self.direction = legible or directions[0]
                if not problem if level else legible:
                    return
        if level:
            raise ValueError(
                f"cannot draw these {len(nodes):,} nodes at the level {level!r}: {problem}. "
                "Without level= or open_dots=, draw picks a level that works."
            )

    def _candidates(self, wanted: str | None) -> Iterator[tuple[str, Folding]]:
        graph = self.graph
        if wanted in (None, "ops") and len(self.visible) <= 20 * MOST_BOXES:
            yield "ops", graph.ops(self.visible)
        for level in LEVELS[1:]:
            if wanted in (None, level):
                if folding := graph.fold(level):
                    yield level, folding
                elif wanted and graph.is_searchable:
                    advice = "keep its parts in variables, or label them" if level == "names" else "leave out level="
                    raise ValueError(f"this graph has no {level} to fold; {advice}")
        if wanted is None:
            values = [node for node in self.visible if not node.is_constant]
            # A huge graph gets one try, at a size that always reads.
            for count in (16, 8, 4, 1) if graph.is_searchable else (4,):
                if count < len(values):
                    yield "last ops", graph.newest(values, count)

    def _filtered(self, folding: Folding) -> Folding:
        """Only the units on the paths that were asked for. A leaf that they start from has a box of its own."""
        if (source := self.source) is None:
            return folding
        visible = set(self.visible)
        units = [unit for unit in folding.units if not visible.isdisjoint(unit.nodes)]
        if not source.op:
            units = [unit for unit in units if unit.kind not in ("value", "inputs", "parameters") or unit.nodes[0].op]
            units.append(single(source))  # last, so that the leaf counts as being in this box and no other
        note = printable(f"Only the paths from {self.words.name(source)} are drawn.")
        return Folding(units, [note, *folding.notes], folding.clusters, is_whole=False)

    def _picture(self, step: Step | None = None, computed: float = math.inf) -> Picture:
        picture = Painter(self.folding, self.words, self.roles, step, computed=computed, hidden=self.hidden).picture()
        picture.title = self.title
        return picture

    def at_step(self, number: int) -> Picture:
        """The picture just after one step of a fresh backward pass."""
        if len(self.words.outputs) > 1:
            raise TypeError("step= needs one Value, from which the backward pass starts")
        with clean_slate(self.graph.nodes):
            self.graph.result.backward()
            count = sum(1 for node in self.graph.nodes if node.op and node.grad)
        if not 1 <= number <= count:
            raise ValueError(f"there is no step {number}: this backward pass has {count}, counted from 1")
        with clean_slate(self.graph.nodes):
            step = next(islice(backward_steps(self.graph.result, self.words), number - 1, None))
            picture = self._picture(step)
        picture.caption.insert(0, f"backward, step {number} of {count}: {step.rule}")
        return picture

    def every_step(self, forward: bool) -> list[Picture]:
        """The picture as each box is computed, and after each step of a fresh backward pass."""
        with clean_slate(self.graph.nodes):
            pictures, rule_names = [], []
            for step in backward_steps(self.graph.result, self.words):
                if step.number > _MOST_STEPS:
                    raise ValueError(
                        f"this backward pass has more than {_MOST_STEPS} steps, which is too many for frames"
                    )
                pictures.append(self._picture(step))
                rule_names.append(step.rule)
        headings = [f"backward, step {at} of {len(rule_names)}: {rule}" for at, rule in enumerate(rule_names, 1)]
        finished = (
            max(node.serial for node in unit.shown)
            for unit in self.folding.units
            if any(node.op for node in unit.shown)
        )
        moments: list[float] = [-1, *sorted(finished)]
        starts = [
            "forward: only the leaves are known",
            *(f"forward, step {at} of {len(moments) - 1}" for at in range(1, len(moments))),
        ]
        if not forward:
            moments, starts = [self.graph.result.serial + 0.5], ["forward: no gradient is computed yet"]
        pictures[:0] = [self._picture(computed=moment) for moment in moments]
        legend = pictures[-1].caption
        for picture, heading in zip(pictures, starts + headings):
            picture.caption = [heading, *legend]
        return pictures


def _downstream_of(source: Value, nodes: list[Value]) -> list[Value]:
    if not isinstance(source, Value):
        raise TypeError(f"paths_from takes one Value, not {type(source).__name__}")
    reached = {source}
    for node in nodes:
        if not reached.isdisjoint(node.operands):
            reached.add(node)
    if source not in set(nodes):
        raise ValueError(f"no path leads from {source!r} to the result")
    return [node for node in nodes if node in reached]
