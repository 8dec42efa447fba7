"""`draw` and `frames`."""

from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from ...engine import rules
from ...engine.backward import forward_order
from ...engine.explain.naming import variable_names
from ...engine.explain.steps import Step, backward_steps, clean_slate
from ...engine.explain.wording import Wording
from ...engine.numbers.conversion import flatten
from ...engine.ops import sums
from ...engine.value import Value, new_node
from .dot import to_dot
from .folding import LEVELS, Graph
from .legibility import MOST_BOXES, MOST_BOXES_BY_DEFAULT, legible_direction, too_many_boxes, why_intractable
from .network import network_dot
from .picture import Painter, Picture, printable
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
) -> Diagram:
    """Draw a Value's graph or a model's network, and save it if there is a `path`. No gradient changes.

    level       "ops", "neurons", "layers" or "rows"; by default the finest that is legible
    direction   "LR", "TB", "RL" or "BT"; by default left to right, or top to bottom if that reads better
    precision   significant digits
    step        show the backward pass just after this step, counted from 1
    paths_from  show only the paths from this Value to the result
    open_dots   show each dot as its products and their sum
    inputs, targets   leaves to draw in grey, without gradients
    """
    if direction not in (None, *_DIRECTIONS):
        raise ValueError(f"direction must be one of {', '.join(_DIRECTIONS)}, not {direction!r}")
    if isinstance(value_or_model, Value):
        drawing = _Drawing(value_or_model, level, direction, precision, paths_from, open_dots, inputs, targets)
        picture = drawing.now if step is None else drawing.at_step(step.number if isinstance(step, Step) else step)
        diagram = Diagram(to_dot(picture, drawing.direction), drawing.level)
    elif level is not None or step is not None or paths_from is not None or open_dots:
        raise TypeError("level, step, paths_from and open_dots are for a Value's graph: draw(model(x)) for some row x")
    else:
        diagram = Diagram(network_dot(value_or_model, direction or "LR", precision), "network")
    if path is not None:
        diagram.save(path)
    return diagram


def frames(value: Value, path: str | PathLike[str] | None = None, **options: Any) -> list[Diagram]:
    """A diagram before the backward pass and one after each step, all with the same layout, for slides.

    With a `path` such as "step.png", writes step-00.png, step-01.png and so on. The options are `draw`'s.
    """
    if not isinstance(value, Value):
        raise TypeError(f"frames takes one Value, such as a loss, not {type(value).__name__}")
    drawing = _Drawing(value, **options)
    pictures = drawing.every_step()
    diagrams = [Diagram(to_dot(picture, drawing.direction, pictures), drawing.level) for picture in pictures]
    if path is not None:
        path, digits = Path(path), max(len(str(len(diagrams) - 1)), 2)
        _save(diagrams, [path.with_stem(f"{path.stem}-{index:0{digits}}") for index in range(len(diagrams))])
    return diagrams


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
        result: Value,
        level: str | None = None,
        direction: str | None = None,
        precision: int = 4,
        paths_from: Value | None = None,
        open_dots: bool = False,
        inputs: Iterable[Value] = (),
        targets: Iterable[Value] = (),
    ) -> None:
        if level not in (None, *LEVELS):
            raise ValueError(f"level must be one of {', '.join(LEVELS)}, not {level!r}")
        nodes = forward_order(result)
        if open_dots:
            level = level or "ops"
            nodes, paths_from = _with_dots_opened(nodes, paths_from)
        self.words, self.source = Wording(nodes, precision), paths_from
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
                legible, problem = legible_direction(self.now, directions), why_intractable(self.now)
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
                    raise ValueError(f"this graph has no {level} to fold; leave out level=")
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

    def _picture(self, step: Step | None = None) -> Picture:
        return Painter(self.folding, self.words, self.roles, step).picture()

    def at_step(self, number: int) -> Picture:
        """The picture just after one step of a fresh backward pass."""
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

    def every_step(self) -> list[Picture]:
        """The picture before a fresh backward pass, and after each of its steps."""
        with clean_slate(self.graph.nodes):
            pictures, rule_names = [self._picture()], []
            for step in backward_steps(self.graph.result, self.words):
                if step.number > _MOST_STEPS:
                    raise ValueError(
                        f"this backward pass has more than {_MOST_STEPS} steps, which is too many for frames"
                    )
                pictures.append(self._picture(step))
                rule_names.append(step.rule)
        legend = pictures[-1].caption
        headings = [
            f"backward, step {number} of {len(rule_names)}: {rule}" for number, rule in enumerate(rule_names, 1)
        ]
        for picture, heading in zip(pictures, ["forward: no gradient is computed yet", *headings]):
            picture.caption = [heading, *legend]
        return pictures


def _downstream_of(source: Value, nodes: list[Value]) -> list[Value]:
    if not isinstance(source, Value):
        raise TypeError(f"paths_from takes one Value, not {type(source).__name__}")
    reached = {source}
    for node in nodes:
        if not reached.isdisjoint(node.operands):
            reached.add(node)
    if nodes[-1] not in reached:
        raise ValueError(f"no path leads from {source!r} to the result")
    return [node for node in nodes if node in reached]


def _with_dots_opened(nodes: list[Value], paths_from: Value | None) -> tuple[list[Value], Value | None]:
    """A copy of the inner nodes in which each dot is a sum of products, with the gradients they would have."""
    if sum(len(node.operands) for node in nodes) > 20 * MOST_BOXES:
        raise ValueError(f"this graph of {len(nodes):,} nodes is too large to draw with its dots opened")
    names, copies = variable_names(), dict[Value, Value]()
    for node in nodes:
        if node.op is None:
            continue
        op, operands, inputs = node.op, tuple(copies.get(operand, operand) for operand in node.operands), node.inputs
        if op is sums.DOT:
            half = len(operands) // 2
            factors = zip(zip(operands, operands[half:]), zip(inputs, inputs[half:]))
            operands = tuple(new_node(a * b, rules.MULTIPLY, pair, (a, b)) for pair, (a, b) in factors)
            for product in operands:
                product.grad = node.grad
            op, inputs = sums.SUM, tuple(product.data for product in operands)
        copy = copies[node] = new_node(node.data, op, operands, inputs)
        copy.grad, copy.label = node.grad, node.label or names.get(node, "")
    result = copies.get(nodes[-1], nodes[-1])
    return forward_order(result), None if paths_from is None else copies.get(paths_from, paths_from)
