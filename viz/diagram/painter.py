"""Decides what each box and arrow of a folded graph says. It knows nothing of Graphviz."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from ...engine.core.numbers import OFF
from ...engine.explain.steps import Step
from ...engine.explain.wording import Wording
from ...engine.ops.logits import BINARY_CROSS_ENTROPY, CROSS_ENTROPY
from ...engine.value import Value
from .picture import BLANK, NOT_YET, Arrow, Box, HeatMap, Picture, printable
from .units import Folding, Unit, counted

HIDEABLE = ("values", "slopes", "gradients")
_MOST_NUMBERS = 4
_MOST_WEIGHT_LABELS = 12
_MOST_ROWS, _MOST_COLUMNS = 10, 16  # of a heat map


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + " and more" * (len(names) > 3)


class Painter:
    """Makes the picture of one folding, with the gradients as they stand.

    It may show a `step` of the backward pass, or the forward pass as far as the serial number `computed`.
    """

    def __init__(
        self,
        folding: Folding,
        words: Wording,
        roles: dict[Value, str],
        step: Step | None = None,
        *,
        computed: float = math.inf,
        hidden: Collection[str] = (),
        names_all: bool = False,
    ) -> None:
        self.folding, self.words, self.roles, self.step = folding, words, roles, step
        self.result, self.computed, self.hidden = words.result, computed, hidden
        plain = [unit.nodes[0] for unit in folding.units if unit.kind == "value"]
        self._in_formulas = {
            *words.outputs,
            *(unit.shown[0] for unit in folding.units if unit.kind == "formula"),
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
        ranks, left_over = picture.ranks(), dict[Value, float]()
        for box in sorted(picture.boxes, key=ranks.__getitem__):  # from the result backward
            for arrow in outgoing[box]:
                self._label(arrow, may_cross=len(outgoing[box]) > 1 or len(arrows) > _MOST_WEIGHT_LABELS)
            box.is_off = bool(outgoing[box]) and all(arrow.is_off for arrow in outgoing[box])
            box.is_off &= self.words.outputs.keys().isdisjoint(box.unit.shown)
            is_pending[box] = self._is_pending(box, outgoing[box], is_pending)
            self._write(box, is_pending[box])
            if box.gradient and not is_pending[box] and "gradients" not in self.hidden:
                if self.step is not None and self._awaits_a_step(box):
                    box.gradient += " so far"
                elif self._has_left_overs(box, outgoing[box]):
                    left_over[box.unit.shown[0]] = sum(self._due(outgoing[box]))

        for neuron in self.folding.clusters:
            inside = [box_of[node] for node in [*neuron.nodes, *neuron.weights, neuron.bias] if node in box_of]  # type: ignore[index]
            # A weight that several rows use belongs to no one frame.
            inside = [box for box in inside if box.unit.nodes[0].op or len(outgoing[box]) == 1]
            picture.clusters += [(printable(neuron.name or "neuron"), inside)] * bool(inside)
        picture.caption += map(printable, self._notes_on_changes(picture.boxes) + self._notes_on(left_over))
        if any(box.gradient.endswith(NOT_YET) for box in picture.boxes) and self.step is None and not self._is_forward:
            picture.caption.append(f"{NOT_YET} is a gradient that is not computed yet.")
        if len(self.words.outputs) > 1 and any(output.grad for output in self.words.outputs):
            picture.caption.append("The gradients are those that the backward passes so far have left.")
        if any(box.maps for box in picture.boxes):
            picture.caption.append("In each map, blue is positive, orange negative, and darker is larger.")
        if any(arrow.weight is not None for arrow in arrows):
            picture.caption.append("Arrows show weights: blue is positive, orange negative, and thicker is larger.")
        if any(box.is_off for box in picture.boxes) or any(arrow.is_off for arrow in arrows):
            picture.caption.append("Grey, dashed paths are switched off: no gradient goes back along them.")
        return picture

    @property
    def _is_forward(self) -> bool:
        return self.computed < math.inf

    def _notes_on_changes(self, boxes: list[Box]) -> list[str]:
        """Only a value that has a box of its own is named."""
        changed = self.words.earlier_numbers.keys()
        drawn = [
            box.unit for box in boxes if box.unit.kind in ("value", "named") and not changed.isdisjoint(box.unit.shown)
        ]
        names = [unit.title or self.words.name(unit.shown[0]) for unit in drawn]
        if others := len(changed - {value for unit in drawn for value in unit.shown}):
            names = [
                *names[:2],
                counted(others + len(names[2:]), "other value" if names else "value")
                + " not drawn here" * (not names[2:]),
            ]
        return [f"The forward pass's numbers are shown. Changed since: {_listed(names)}."] * bool(names)

    def _notes_on(self, left_over: dict[Value, float]) -> list[str]:
        """A gradient that is twice or three times what is due has surely had as many passes."""
        if not left_over:
            return []
        names = _listed([self.words.name(leaf) for leaf in left_over])
        times = [leaf.grad / due if due else math.nan for leaf, due in left_over.items()]
        if all(1.5 < count < 1e6 and math.isclose(count, round(count)) for count in times):
            return [f"Not from this pass alone (was zero_grad missed?): {names}."]
        return [f"Not what its arrows bring, so set by hand or left from another pass: {names}."]

    def _arrows(self, boxes: list[Box], box_of: dict[Value, Box]) -> list[Arrow]:
        arrows: dict[object, Arrow] = {}
        for target in boxes:
            for unit in target.unit.sources or ():
                if source := box_of.get(unit.nodes[0]):
                    arrows[source, target] = Arrow(source, target, [])
            for node in target.unit.nodes if target.unit.kind not in ("rest", "named") else ():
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
        if not arrow.links:
            return
        (node, position), words, neuron = arrow.links[0], self.words, arrow.target.unit.neuron
        shows_switches = not (self.hidden or self._is_forward)  # on a worksheet they would give the answer away
        arrow.is_off = arrow.target.is_off
        arrow.is_off |= (
            shows_switches and neuron is not None and neuron.activation == "relu" and neuron.output.data == 0
        )
        if neuron is not None and any(node.operands[position] is value for value in neuron.inputs):
            arrow.weight = sum(float(self._slope(*link)) for link in arrow.links)
            arrow.label = "" if may_cross else words.number(arrow.weight)
        elif arrow.target.unit.kind == "value" and len(arrow.links) == 1:
            slope, operand = self._slope(node, position), node.operands[position]
            arrow.is_off |= shows_switches and slope is OFF
            if operand not in self.roles and not operand.is_constant:
                arrow.is_current = self.step.node is node if self.step else node.serial == self.computed
                arrow.label = " " if self._is_forward else self._slope_in_words(node, position, arrow.is_current)

    def _slope_in_words(self, node: Value, position: int, is_current: bool) -> str:
        words, slope = self.words, self._slope(node, position)
        if "slopes" in self.hidden:
            return f"× {BLANK}"
        text = f"× {words.factor(slope)}"
        if is_current and slope is not OFF and "gradients" not in self.hidden:
            return f"{words.number(node.grad)} {text} = {words.number(node.grad * slope)}"
        is_less_truth = node.op is CROSS_ENTROPY or (node.op is BINARY_CROSS_ENTROPY and not position)
        number = f" = {words.number(slope)}" * ("gradients" not in self.hidden)  # it is usually the gradient too
        return f"× {words.slope_formula(node, position)}{number}" if is_less_truth else text

    def _is_pending(self, box: Box, outgoing: list[Arrow], is_pending: dict[Box, bool]) -> bool:
        """Whether its gradient has yet to arrive. Nothing records that, but the gradients around it tell."""
        shown = box.unit.shown
        if self._is_forward or not any(output.grad for output in self.words.outputs):
            return True
        if any(node.grad for node in shown):
            return False
        if self.step is not None:
            return self._awaits_a_step(box)
        # A gradient of 0 where another is due: someone is stepping by hand, or has zeroed it.
        return any(is_pending.get(arrow.target) for arrow in outgoing) or (
            len(shown) == 1 and self._differs(0, outgoing)
        )

    @cached_property
    def _first_users(self) -> dict[Value, int]:
        return {operand: node.serial for node in reversed(self.words.nodes) for operand in node.operands}

    def _awaits_a_step(self, box: Box) -> bool:
        assert self.step is not None
        return any(self._first_users.get(node, math.inf) < self.step.node.serial for node in box.unit.shown)

    def _has_left_overs(self, box: Box, outgoing: list[Arrow]) -> bool:
        can_tell = (
            self.folding.is_whole
            and len(self.words.outputs) == 1
            and all(unit.kind == "value" for unit in self.folding.units)
        )
        is_finished = self.result.grad == 1 and all(node.grad for arrow in outgoing for node, _ in arrow.links)
        is_leaf = box.role == "parameter" and bool(outgoing)
        return can_tell and is_finished and is_leaf and self._differs(box.unit.shown[0].grad, outgoing)

    def _differs(self, gradient: float, outgoing: list[Arrow]) -> bool:
        """Whether `gradient` is not what these arrows bring."""
        due = self._due(outgoing)
        return abs(sum(due) - gradient) > 1e-12 * sum(map(abs, due))

    def _due(self, outgoing: list[Arrow]) -> list[float]:
        links = [link for arrow in outgoing for link in arrow.links]
        return [node.grad * slope for node, position in links if node.grad and (slope := self._slope(node, position))]

    def _write(self, box: Box, is_pending: bool) -> None:
        unit, words = box.unit, self.words
        shown, current = unit.shown, self.step.node.serial if self.step else self.computed
        box.is_current = any(node.serial == current for node in unit.nodes)
        has_gradient = bool(shown) and not all(node.is_constant or node in self.roles for node in shown)
        is_computed = any(node.op for node in shown)
        if unit.kind == "value":
            (node,) = shown
            box.role = "op" if node.op else "parameter" if has_gradient else "input"
            box.title = words.definition(node) + (f" ({self.roles[node]})" if node in self.roles else "")
            box.aside = printable(words.aside(node))
        elif unit.kind == "named":
            box.role = "folded" if is_computed else "parameter" if has_gradient else "input"
            size = " × ".join(map(str, unit.shape)) if unit.shape[1:] else counted(len(shown), "number")
            box.title, box.aside = unit.title + f": {size}" * bool(unit.shape), unit.how
        else:
            box.role = {"inputs": "input", "parameters": "parameter"}.get(unit.kind, "folded")
            name = words.name(shown[0]) if self._needs_a_name(shown) else ""
            box.title = f"{name} = {unit.title}" if name else unit.title

        is_known = all(node.serial <= self.computed for node in shown if node.op)
        no_numbers = NOT_YET if not is_known else BLANK if is_computed and "values" in self.hidden else ""
        no_gradients = BLANK if "gradients" in self.hidden else NOT_YET if is_pending else ""
        if no_numbers and box.aside and unit.kind == "value":
            box.aside = f"{box.aside.partition(' = ')[0]} = {no_numbers}"
        numbers, gradients = [words.data(node) for node in shown], [node.grad for node in shown]
        if unit.shape:
            box.maps = [self._heat_map("values", numbers, unit.shape, no_numbers)]
            # Before any backward pass an empty map is only in the way, unless it holds a place among frames.
            if has_gradient and (no_gradients != NOT_YET or self.step or self._is_forward):
                box.maps.append(self._heat_map(self._derivative(unit), gradients, unit.shape, no_gradients))
        else:
            box.number = no_numbers or self._numbers(numbers)
            if has_gradient:
                sign = " = " if no_gradients or len(shown) <= _MOST_NUMBERS else " "
                box.gradient = self._derivative(unit) + sign + (no_gradients or self._numbers(gradients))
        box.title, box.gradient = printable(box.title), printable(box.gradient)

    def _derivative(self, unit: Unit) -> str:
        words, shown = self.words, unit.shown
        # After the pass of some later result, these are that result's gradients, and its name is not known.
        is_ours = len(words.outputs) == 1 and (self.result.grad in (0, 1) or not self.result.op)
        if is_ours and unit.shape and " " not in unit.title:
            return f"∂{words.piece(self.result)}/∂{unit.title}"
        has_name = not unit.shape and (unit.kind in ("value", "named") or self._needs_a_name(shown))
        return words.derivative(shown[0]) if is_ours and has_name else f"gradient{'s' * (len(shown) > 1)}"

    def _heat_map(self, name: str, numbers: list[float], shape: tuple[int, ...], instead: str) -> HeatMap:
        table = np.reshape(numbers, (-1, shape[-1]))
        corner = table[:_MOST_ROWS, :_MOST_COLUMNS]
        has_numbers = table.shape[0] <= 6 and table.shape[1] <= 5
        if instead:
            return HeatMap(
                printable(name + f" {NOT_YET}" * (instead == NOT_YET)),
                [[(0.0, "")] * corner.shape[1]] * len(corner),
                has_numbers,
            )
        largest, brief = np.abs(corner[np.isfinite(corner)]).max(initial=0.0) or 1.0, min(self.words.precision, 2)
        shares = np.nan_to_num(corner / largest, posinf=1, neginf=-1).tolist()
        cells = [
            [(share, self.words.number(number, brief) * has_numbers) for share, number in zip(*row)]
            for row in zip(shares, corner.tolist())
        ]
        part = f", first {' × '.join(map(str, corner.shape[len(shape) == 1 :]))} shown" * (corner.size < table.size)
        extent = "" if has_numbers else f" {self._numbers(numbers, brief)}"
        return HeatMap(printable(name + extent + part), cells, has_numbers)

    def _needs_a_name(self, shown: list[Value]) -> bool:
        """Whether a folded box stands for one value that is spoken of elsewhere."""
        return (
            len(shown) == 1
            and not shown[0].is_constant
            and bool(shown[0] in self._in_formulas or self.words.given_name(shown[0]))
        )

    def _numbers(self, numbers: list[float], digits: int = 0) -> str:
        if len(numbers) <= _MOST_NUMBERS:
            return ", ".join(map(self.words.number, numbers))
        if any(map(math.isnan, numbers)):
            return "some are nan"
        low, high = self.words.number(min(numbers), digits), self.words.number(max(numbers), digits)
        return f"all {low}" if low == high else f"from {low} to {high}"
