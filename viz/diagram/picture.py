"""Decides what each box and arrow of a folded graph says. It knows nothing of Graphviz."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from ...engine.explain.steps import Step
from ...engine.explain.wording import Wording
from ...engine.numbers.recorders import OFF
from ...engine.value import Value
from .units import Folding, Unit

NOT_YET = "…"
_MOST_NUMBERS = 4
_MOST_WEIGHT_LABELS = 12
_LONGEST_TEXT = 100


@dataclass(eq=False)
class Box:
    """`role` is a key of `colors.FILLS`."""

    unit: Unit
    role: str
    title: str
    number: str
    gradient: str
    is_off: bool = False
    is_current: bool = False

    def width(self) -> float:
        """Roughly, in points."""
        return 16 + max(text_width(self.title) * 1.12, text_width(self.number), text_width(self.gradient))


@dataclass(eq=False)
class Arrow:
    """`links` are the (node, operand's position) pairs that it stands for."""

    source: Box
    target: Box
    links: list[tuple[Value, int]]
    label: str = ""
    weight: float | None = None
    is_off: bool = False
    is_current: bool = False


@dataclass
class Picture:
    """All that a diagram shows."""

    boxes: list[Box]
    arrows: list[Arrow]
    clusters: list[tuple[str, list[Box]]] = field(default_factory=list)
    caption: list[str] = field(default_factory=list)

    @property
    def is_a_mesh(self) -> bool:
        """Whether whole columns of boxes are joined each to each, as neurons are."""
        return any(box.unit.kind in ("neuron", "row") for box in self.boxes)

    def ranks(self) -> dict[Box, int]:
        """Each box's greatest distance from the result, which is about the column that it will be drawn in."""
        sources, waiting = defaultdict(list), Counter(arrow.source for arrow in self.arrows)
        for arrow in self.arrows:
            sources[arrow.target].append(arrow.source)
        ranks = dict.fromkeys(self.boxes, 0)
        ready = [box for box in self.boxes if not waiting[box]]
        for box in ready:
            for source in sources[box]:
                ranks[source] = max(ranks[source], ranks[box] + 1)
                waiting[source] -= 1
                if not waiting[source]:
                    ready.append(source)
        return ranks


def text_width(text: str) -> float:
    """Roughly, in points, at the boxes' font size. It errs on the wide side."""
    widths = (
        13 if unicodedata.east_asian_width(c) in "WF" or c in "mwMW…×+−=" else 5 if c in " .,:()[]il/" else 8.4
        for c in text
    )
    return sum(widths)


def printable(text: str) -> str:
    """`text` on one line and of a sane length, with control characters shown as their escapes."""
    text = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + " and more" * (len(names) > 3)


class Painter:
    """Makes the picture of one folding, with the gradients as they stand."""

    def __init__(
        self,
        folding: Folding,
        words: Wording,
        roles: dict[Value, str],
        step: Step | None = None,
        *,
        names_all: bool = False,
    ) -> None:
        self.folding, self.words, self.roles, self.step = folding, words, roles, step
        self.result = words.result
        plain = [unit.nodes[0] for unit in folding.units if unit.kind == "value"]
        self._in_formulas = {
            self.result,
            *(operand for node in plain for operand in node.operands[:2] + node.operands[-2:]),
        }
        self._in_formulas.update(node for unit in folding.units for node in unit.shown if names_all)
        self._slopes: dict[Value, Sequence[float]] = {}

    def picture(self) -> Picture:
        """The boxes and arrows."""
        boxes = {unit: Box(unit, "op", "", "", "") for unit in self.folding.units}
        box_of = {node: box for unit, box in boxes.items() for node in unit.nodes}
        arrows = self._arrows(list(boxes.values()), box_of)
        picture = Picture(list(boxes.values()), arrows, caption=self.folding.notes[:])

        outgoing = defaultdict(list)
        for arrow in arrows:
            outgoing[arrow.source].append(arrow)
        is_pending: dict[Box, bool] = {}
        ranks, left_over = picture.ranks(), []
        for box in sorted(picture.boxes, key=ranks.__getitem__):  # from the result backward
            for arrow in outgoing[box]:
                self._label(arrow, may_cross=len(outgoing[box]) > 1 or len(arrows) > _MOST_WEIGHT_LABELS)
            box.is_off = bool(outgoing[box]) and all(arrow.is_off for arrow in outgoing[box])
            is_pending[box] = self._is_pending(box, outgoing[box], is_pending)
            self._write(box, is_pending[box])
            if box.gradient and not is_pending[box]:
                if self.step is not None and self._awaits_a_step(outgoing[box]):
                    box.gradient += " so far"
                elif self._has_left_overs(box, outgoing[box]):
                    left_over.append(self.words.name(box.unit.shown[0]))

        for neuron in self.folding.clusters:
            inside = [box_of[node] for node in [*neuron.nodes, *neuron.weights, neuron.bias] if node in box_of]  # type: ignore[index]
            # A weight that several rows use belongs to no one frame.
            inside = [box for box in inside if box.unit.nodes[0].op or len(outgoing[box]) == 1]
            picture.clusters += [(printable(neuron.name or "neuron"), inside)] * bool(inside)
        if changed := [self.words.name(leaf) for leaf in islice(self.words.earlier_numbers, 4)]:
            picture.caption.append(
                printable(f"The forward pass's numbers are shown. Changed since: {_listed(changed)}.")
            )
        if left_over:
            picture.caption.append(
                printable(f"Not from this pass alone (was zero_grad missed?): {_listed(left_over)}.")
            )
        if any(box.gradient.endswith(NOT_YET) for box in picture.boxes) and self.step is None:
            picture.caption.append(f"{NOT_YET} is a gradient that is not computed yet.")
        if any(arrow.weight is not None for arrow in arrows):
            picture.caption.append("Arrows show weights: blue is positive, orange negative, and thicker is larger.")
        if any(box.is_off for box in picture.boxes) or any(arrow.is_off for arrow in arrows):
            picture.caption.append("Grey, dashed paths are switched off: no gradient goes back along them.")
        return picture

    def _arrows(self, boxes: list[Box], box_of: dict[Value, Box]) -> list[Arrow]:
        arrows: dict[object, Arrow] = {}
        for target in boxes:
            for node in target.unit.nodes if target.unit.kind != "rest" else ():
                for position, operand in enumerate(node.operands):
                    source = box_of.get(operand, target)
                    if source is not target:
                        is_plain = source.unit.kind == target.unit.kind == "value" and len(node.operands) <= 1000
                        key = (node, position) if is_plain else (source, target)
                        if key not in arrows:
                            arrows[key] = Arrow(source, target, [])
                        arrows[key].links.append((node, position))
        return list(arrows.values())

    def _slope(self, node: Value, position: int) -> float:
        if node not in self._slopes:
            assert node.op is not None
            self._slopes[node] = node.op.rule(*node.inputs)
        return self._slopes[node][position]

    def _label(self, arrow: Arrow, may_cross: bool) -> None:
        (node, position), words, neuron = arrow.links[0], self.words, arrow.target.unit.neuron
        arrow.is_off = arrow.target.is_off
        arrow.is_off |= neuron is not None and neuron.activation == "relu" and neuron.output.data == 0
        if neuron is not None and any(node.operands[position] is value for value in neuron.inputs):
            arrow.weight = sum(float(self._slope(*link)) for link in arrow.links)
            arrow.label = "" if may_cross else words.number(arrow.weight)
        elif arrow.target.unit.kind == "value" and len(arrow.links) == 1:
            slope, operand = self._slope(node, position), node.operands[position]
            arrow.is_off |= slope is OFF
            if operand not in self.roles and not operand.is_constant:
                arrow.label = f"× {words.factor(slope)}"
                arrow.is_current = self.step is not None and self.step.node is node
                if arrow.is_current and slope is not OFF:
                    arrow.label = f"{words.number(node.grad)} {arrow.label} = {words.number(node.grad * slope)}"

    def _is_pending(self, box: Box, outgoing: list[Arrow], is_pending: dict[Box, bool]) -> bool:
        """Whether its gradient has yet to arrive. Nothing records that, but the gradients around it tell."""
        shown = box.unit.shown
        if not self.result.grad:
            return True
        if any(node.grad for node in shown):
            return False
        if self.step is not None:
            return self._awaits_a_step(outgoing)
        # A gradient of 0 where another is due: someone is stepping by hand, or has zeroed it.
        return any(is_pending[arrow.target] for arrow in outgoing) or (len(shown) == 1 and self._differs(0, outgoing))

    def _awaits_a_step(self, outgoing: list[Arrow]) -> bool:
        assert self.step is not None
        return any(node.serial < self.step.node.serial for arrow in outgoing for node, _ in arrow.links)

    def _has_left_overs(self, box: Box, outgoing: list[Arrow]) -> bool:
        can_tell = self.folding.is_whole and all(unit.kind == "value" for unit in self.folding.units)
        is_finished = self.result.grad == 1 and all(node.grad for arrow in outgoing for node, _ in arrow.links)
        is_leaf = box.role == "parameter" and bool(outgoing)
        return can_tell and is_finished and is_leaf and self._differs(box.unit.shown[0].grad, outgoing)

    def _differs(self, gradient: float, outgoing: list[Arrow]) -> bool:
        """Whether `gradient` is not what these arrows bring."""
        links = [link for arrow in outgoing for link in arrow.links]
        due = [node.grad * slope for node, position in links if node.grad and (slope := self._slope(node, position))]
        return abs(sum(due) - gradient) > 1e-12 * sum(map(abs, due))

    def _write(self, box: Box, is_pending: bool) -> None:
        unit, words = box.unit, self.words
        shown = unit.shown
        box.is_current = self.step is not None and any(node is self.step.node for node in unit.nodes)
        has_gradient = bool(shown) and not all(node.is_constant or node in self.roles for node in shown)
        if unit.kind == "value":
            (node,) = shown
            box.role = "op" if node.op else "parameter" if has_gradient else "input"
            box.title = words.definition(node) + (f" ({self.roles[node]})" if node in self.roles else "")
        else:
            box.role = {"inputs": "input", "parameters": "parameter"}.get(unit.kind, "folded")
            name = words.name(shown[0]) if self._needs_a_name(shown) else ""
            box.title = f"{name} = {unit.title}" if name else unit.title

        box.number = self._numbers([words.data(node) for node in shown])
        if has_gradient:
            # After the pass of some later result, these are that result's gradients, and its name is not known.
            is_ours = self.result.grad in (0, 1) or not self.result.op
            has_name = unit.kind == "value" or self._needs_a_name(shown)
            derivative = words.derivative(shown[0]) if is_ours and has_name else f"gradient{'s' * (len(shown) > 1)}"
            numbers = NOT_YET if is_pending else self._numbers([node.grad for node in shown])
            box.gradient = (
                f"{derivative} = {numbers}" if is_pending or len(shown) <= _MOST_NUMBERS else f"{derivative} {numbers}"
            )
        box.title, box.gradient = printable(box.title), printable(box.gradient)

    def _needs_a_name(self, shown: list[Value]) -> bool:
        """Whether a folded box stands for one value that is spoken of elsewhere."""
        return (
            len(shown) == 1
            and not shown[0].is_constant
            and bool(shown[0] in self._in_formulas or self.words.given_name(shown[0]))
        )

    def _numbers(self, numbers: list[float]) -> str:
        if len(numbers) <= _MOST_NUMBERS:
            return ", ".join(map(self.words.number, numbers))
        if any(map(math.isnan, numbers)):
            return "some are nan"
        low, high = self.words.number(min(numbers)), self.words.number(max(numbers))
        return f"all {low}" if low == high else f"from {low} to {high}"
