"""Turns a folding into a `Picture`: it joins the boxes by arrows, and decides what each says. Colours are in dot.py.

After the backward pass of `L = w * x`, at w = 3 and x = 2, the box of w says `w`, `3` and `∂L/∂w = 2`. Its arrow to L
says `∂L/∂w = 2` too, which is the local derivative.

The hard part is a gradient of 0, because a node does not record whether its gradient has arrived. The gradients around
it tell. If L has the gradient 1 and the local derivative is 2, then 2 is due at w, so a 0 there is drawn as `…`, and
a 4 gets a note that `zero_grad` was missed.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from ...engine.core.numbers import OFF
from ...engine.core.passes import apply_rule
from ...engine.explain.steps import Step
from ...engine.explain.structure import NeuronUse
from ...engine.explain.wording import Wording
from ...engine.ops.logits import BINARY_CROSS_ENTROPY, CROSS_ENTROPY
from ...engine.value import Value
from .folding import Folding, Group, counted, single
from .options import Options
from .picture import BLANK, NOT_YET, Arrow, Box, Edge, HeatMap, Picture, printable

_MOST_NUMBERS = 4  # a box with more gives only their range
_MOST_WEIGHT_LABELS = 12
_LONGEST_TITLE = 250
_MOST_NODES_CHECKED = 6000  # for gradients that are left over
_MOST_ROWS, _MOST_COLUMNS = 10, 16  # of a heat map


class _WithMoreNames(Wording):
    """The same words, except for the nodes to which a folding has given `names`."""

    def __init__(self, words: Wording, names: Mapping[Value, str]) -> None:
        vars(self).update(vars(words))
        self._names = names

    def given_name(self, node: Value) -> str:
        return self._names.get(node) or super().given_name(node)


class Labeller:
    """Makes the picture of one folding, with the gradients as they stand.

    It may show a `step` of the backward pass, or the forward pass as far as the serial number `computed`.
    With `names_every_box`, a folded box has its value's name even if no formula in the picture uses that.
    """

    def __init__(
        self,
        folding: Folding,
        words: Wording,
        options: Options,
        step: Step | None = None,
        computed: float = math.inf,
        names_every_box: bool = False,
    ) -> None:
        words = _WithMoreNames(words, folding.names) if folding.names else words
        self.folding, self.words, self.options, self.step, self.computed = folding, words, options, step, computed
        self._is_forward = computed < math.inf
        self._current_serial = step.node.serial if step else computed
        self._shows_gradients = "gradients" not in options.hidden
        self._has_begun = any(output.grad for output in words.outputs)  # whether a backward pass has
        self._local_derivatives = cache(apply_rule)
        self._mentioned = set(words.outputs)  # the values whose names the picture uses
        for group in folding.groups:
            if group.kind == "value":  # the formula of a long sum leaves out its middle
                self._mentioned.update(group.nodes[0].operands[:2], group.nodes[0].operands[-2:])
            if group.kind == "expression":
                self._mentioned.update(operand for node in group.nodes for operand in node.operands)
            if group.kind in ("formula", "expression") or names_every_box:
                self._mentioned.update(group.shown)

    def picture(self) -> Picture:
        """The boxes and arrows with their text, the frames around neurons, and the caption."""
        boxes = list(map(Box, self.folding.groups))
        box_of = {node: box for box in boxes for node in box.group.nodes}
        picture = Picture(boxes, _join(boxes, box_of), [], list(self.folding.notes))

        # A box is off or pending because of the boxes that it leads to, so this goes from the result backward.
        backward = sorted(boxes, key=picture.ranks.__getitem__)
        for box in backward:
            # A label on a weight could be taken for that of another arrow, where they fan out or are many.
            is_crowded = len(box.outgoing) > 1 or len(picture.arrows) > _MOST_WEIGHT_LABELS
            for arrow in box.outgoing:
                if arrow.edges:
                    self._label_arrow(arrow, is_crowded)
                if self.step and any(node is self.step.node for node in arrow.target.group.nodes):
                    receivers = {operand for operand in self.step.node.operands if self._has_gradient(operand)}
                    arrow.points_backward = any(box_of.get(operand) is box for operand in receivers)
            if box.outgoing and self.words.outputs.keys().isdisjoint(box.group.shown):
                box.is_off = all(arrow.is_off for arrow in box.outgoing)
            box.is_pending = self._is_pending(box)
            self._label_box(box)
            if self.words.verdict and self._shows_gradients:
                self._mark_their_mistakes(box)
                picture.verdict = self.words.verdict

        for neuron in self.folding.framed_neurons:
            members = [*neuron.nodes, *neuron.weights, neuron.bias]
            inside = [box_of[node] for node in members if node is not None and node in box_of]
            # A weight that several rows use belongs to no one frame.
            if inside := [box for box in inside if box.group.is_computed or len(box.outgoing) == 1]:
                picture.frames.append((printable(neuron.name or "neuron"), inside))
        notes = self._note_on_changed_leaves(), self._note_on_left_over_gradients(backward)
        picture.caption += [printable(note) for note in notes if note]
        picture.caption += self._legend(picture)
        return picture

    # ---- Arrows ----

    def _label_arrow(self, arrow: Arrow, is_crowded: bool) -> None:
        node, position = arrow.edges[0]
        operand, neuron = node.operands[position], arrow.target.group.neuron
        is_cut = neuron is not None and neuron.activation == "relu" and neuron.output.data == 0
        if neuron is not None and any(operand is value for value in neuron.inputs):
            arrow.weight = sum(float(self._local_derivatives(user)[at]) for user, at in arrow.edges)
            arrow.label = "" if is_crowded or arrow.target.group.parameters else self.words.number(arrow.weight)
        elif arrow.target.group.kind == "value" and len(arrow.edges) == 1:
            is_cut = self._local_derivatives(node)[position] is OFF
            if self._has_gradient(operand):
                arrow.is_current = node.serial == self._current_serial
                # The space keeps room for the label, so that all frames have the same layout.
                arrow.label = " " if self._is_forward else self._local_derivative_text(arrow)
                if arrow.is_current and self.step and not is_cut and self.options.hidden <= {"values"}:
                    local, words = self._local_derivatives(node)[position], self.words
                    arrow.sent_back = (
                        f"{words.number(node.grad)} × {words.factor(local)} = {words.number(node.grad * local)}"
                    )
        shows_cuts = not self.options.hidden and not self._is_forward  # on a worksheet they would give the answer away
        arrow.is_off = arrow.target.is_off or (is_cut and shows_cuts)

    def _local_derivative_text(self, arrow: Arrow) -> str:
        """Such as `∂p/∂w = 2`."""
        ((node, position),) = arrow.edges
        words, operand = self.words, node.operands[position]
        name, remark = words.piece(operand), ""
        uses = [at for at, other in enumerate(node.operands) if other is operand]
        if len(uses) > 1:  # each arrow of `x * x` has only its own share of the derivative
            which = ("left", "right")[uses.index(position)] if len(uses) == 2 else f"use {uses.index(position) + 1} of"
            name = f"({which} {name})"
        elif node in words.outputs and len(arrow.source.outgoing) > 1:
            remark = " directly"  # the operand's box has the same symbol for the sum over all its paths
        parts = [printable(f"∂{words.piece(node)}/∂{name}")]
        if "slopes" in self.options.hidden:
            return f"{parts[0]} = {BLANK}{remark}"
        is_p_minus_y = node.op is CROSS_ENTROPY or (node.op is BINARY_CROSS_ENTROPY and position == 0)
        if is_p_minus_y:  # that is worth spelling out
            parts.append(printable(words.derivative_formula(node, position)[1:-1]))
        if self._shows_gradients or not is_p_minus_y:  # p − y is usually the gradient too, so it is hidden with those
            parts.append(words.number(self._local_derivatives(node)[position]))
        return " = ".join(parts) + remark

    # ---- Whether a gradient has arrived ----

    def _has_gradient(self, node: Value) -> bool:
        return not node.is_constant and node not in self.options.data_leaves

    def _is_pending(self, box: Box) -> bool:
        """Whether none of its gradient has arrived yet."""
        shown = box.group.shown
        if self._is_forward or not self._has_begun:
            return True
        if any(node.grad for node in shown):
            return False
        if self.step:
            return self._awaits_a_step(box.group.shown)
        # If it is 0 where something else is due, then someone is stepping by hand, or has zeroed it.
        if any(arrow.target.is_pending for arrow in box.outgoing):
            return True
        return len(shown) == 1 and self._is_not_as_due(
            shown[0], (edge for arrow in box.outgoing for edge in arrow.edges)
        )

    @cached_property
    def _first_user_serials(self) -> dict[Value, int]:
        return {operand: node.serial for node in reversed(self.words.nodes) for operand in node.operands}

    def _awaits_a_step(self, nodes: Sequence[Value]) -> bool:
        """Whether a step after the one that is shown may add to their gradients. Steps go from new nodes to old."""
        return any(self._first_user_serials.get(node, math.inf) < self._current_serial for node in nodes)

    def _due(self, edges: Iterable[Edge]) -> list[float]:
        """What the chain rule sends back along each of these edges."""
        factors = [(node.grad, self._local_derivatives(node)[position]) for node, position in edges if node.grad]
        return [gradient * local for gradient, local in factors if local]

    def _is_not_as_due(self, value: Value, edges: Iterable[Edge]) -> bool:
        due = self._due(edges)
        return abs(sum(due) - value.grad) > 1e-12 * sum(map(abs, due))

    # ---- Boxes ----

    def _label_box(self, box: Box) -> None:
        group, words = box.group, self.words
        shown, has_gradient = group.shown, any(map(self._has_gradient, group.shown))
        box.is_current = any(node.serial == self._current_serial for node in group.nodes)
        box.title, box.aside = printable(self._title(group)), group.made_by
        if group.formula or group.kind == "expression":  # these get as many lines as they need
            box.title, box.aside = printable(group.formula or self._title(group), _LONGEST_TITLE), _size(group)
        if group.kind in ("value", "named") and not group.is_computed:
            box.role = "parameter" if has_gradient else "input"
        else:
            box.role = {"value": "op", "inputs": "input", "parameters": "parameter"}.get(group.kind, "folded")

        # These stand in place of the numbers and the gradients, if those cannot or must not be shown.
        no_numbers = no_gradients = ""
        if any(node.op and node.serial > self.computed for node in shown):
            no_numbers = NOT_YET
        elif group.is_computed and "values" in self.options.hidden:
            no_numbers = BLANK
        if not self._shows_gradients:
            no_gradients = BLANK
        elif box.is_pending:
            no_gradients = NOT_YET

        # An empty map or column of gradients is only in the way, unless it keeps the layout of frames the same.
        has_room_for_gradients = no_gradients != NOT_YET or self.step or self._is_forward
        for name, value, use in group.parameters:
            row = [f"{name} = {words.number(words.data(value))}", use]
            if has_room_for_gradients or self._has_begun:
                row.append(f"{self._derivative_by(name)} = {self._parameter_gradient(value, no_gradients)}")
            box.table.append(list(map(printable, row)))
        if group.kind in ("value", "expression") and (aside := words.aside(shown[0])):
            aside = printable(aside)
            box.aside = f"{aside.partition(' = ')[0]} = {no_numbers}" if no_numbers else aside
        numbers, gradients = list(map(words.data, shown)), [node.grad for node in shown]
        if group.shape:
            box.maps = [self._heat_map("values", numbers, group.shape, no_numbers)]
            if has_gradient and has_room_for_gradients:
                box.maps.append(self._heat_map(self._gradient_name(group), gradients, group.shape, no_gradients))
            return
        box.number = no_numbers or self._summary(numbers)
        if group.neuron and group.parameters:
            box.number = f"{_after_activation(group.neuron)} = {box.number}"
            if group.neuron.activation != "linear":
                box.aside = f"sum = {no_numbers or words.number(group.neuron.output.inputs[0])}"
        if has_gradient:
            sign = " = " if no_gradients or len(shown) <= _MOST_NUMBERS else " "
            box.gradient = printable(self._gradient_name(group) + sign + (no_gradients or self._summary(gradients)))
            if self.step and not no_gradients and self._awaits_a_step(box.group.shown):
                box.gradient += " so far"

    def _parameter_gradient(self, parameter: Value, placeholder: str) -> str:
        """A parameter may have a gradient from another use before this neuron has one, or get its own a step later."""
        if placeholder == BLANK or (placeholder and (self._is_forward or not parameter.grad)):
            return placeholder
        if self.step and self._awaits_a_step([parameter]):
            return f"{self.words.number(parameter.grad)} so far" if parameter.grad else NOT_YET
        return self.words.number(parameter.grad)

    def _title(self, group: Group) -> str:
        if group.kind == "value":
            (node,) = group.shown
            title, use = self.words.definition(node), self.options.data_leaves.get(node)
            return f"{title} ({use})" if use else title
        if group.shape:
            return f"{group.title}: {_size(group)}"
        if group.kind != "named" and self._needs_a_name(group):
            return f"{self.words.name(group.shown[0])} = {group.title}"
        return group.title

    def _needs_a_name(self, group: Group) -> bool:
        """Whether a folded box stands for one value that the user has named or the picture mentions."""
        if len(group.shown) != 1 or group.shown[0].is_constant:
            return False
        return group.shown[0] in self._mentioned or bool(self.words.given_name(group.shown[0]))

    def _gradient_name(self, group: Group) -> str:
        """`∂L/∂w` if both names are known, and otherwise just `gradient`."""
        name = ""
        if group.shape and " " not in group.title:
            name = group.title
        elif not group.shape and (group.kind in ("value", "named") or self._needs_a_name(group)):
            name = self.words.piece(group.shown[0])
        elif group.neuron and group.parameters:
            name = _after_activation(group.neuron)
        return self._derivative_by(name, "gradients" if len(group.shown) > 1 else "gradient")

    def _derivative_by(self, name: str, otherwise: str = "gradient") -> str:
        words = self.words
        # After the backward pass of some later result, these are that result's gradients, and its name is not known.
        is_of_the_result = len(words.outputs) == 1 and (words.result.grad in (0, 1) or not words.result.op)
        return f"∂{words.piece(words.result)}/∂{name}" if name and is_of_the_result else otherwise

    def _mark_their_mistakes(self, box: Box) -> None:
        """A learner's gradient is shown once the right one is complete. Until then a space keeps its room."""
        box.is_at_fault = any(map(self.words.is_at_fault, box.group.nodes))
        wrong = list(filter(None, map(self.words.their_gradient, box.group.shown)))
        if wrong and (self._is_forward or (self.step and self._awaits_a_step(box.group.shown))):
            box.their_gradient = " "
        elif wrong:
            box.their_gradient = f"yours: {wrong[0]}" if len(box.group.shown) == 1 else f"yours differ in {len(wrong)}"

    def _summary(self, numbers: list[float], digits: int = 0) -> str:
        """A few numbers in full, or the range of many. A worksheet gives more in full, since they are needed."""
        if len(numbers) <= (_MOST_COLUMNS if self.options.hidden else _MOST_NUMBERS):
            return ", ".join(map(self.words.number, numbers))
        if any(map(math.isnan, numbers)):
            return "some are nan"
        low, high = self.words.number(min(numbers), digits), self.words.number(max(numbers), digits)
        return f"all {low}" if low == high else f"from {low} to {high}"

    def _heat_map(self, caption: str, numbers: list[float], shape: tuple[int, ...], placeholder: str) -> HeatMap:
        """The map of an array. With a `placeholder`, its cells are empty."""
        table = np.reshape(numbers, (-1, shape[-1]))
        corner = table[:_MOST_ROWS, :_MOST_COLUMNS]
        has_numbers = bool(self.options.hidden) or (table.shape[0] <= 8 and table.shape[1] <= 6)
        needs_all_digits = self.options.hidden or self.words.precision > Options.precision  # a worksheet, or its key
        digits = self.words.precision if needs_all_digits else min(self.words.precision, 2)
        if placeholder:
            caption = f"{caption} {NOT_YET}" if placeholder == NOT_YET else caption
            return HeatMap(
                printable(caption), [[(0.0, "") for _ in row] for row in corner], digits if has_numbers else 0
            )
        largest = np.abs(corner[np.isfinite(corner)]).max(initial=0.0) or 1.0
        shades = np.nan_to_num(corner / largest, posinf=1, neginf=-1).tolist()
        cells = [
            [(shade, self.words.number(number, digits) if has_numbers else "") for shade, number in zip(*row)]
            for row in zip(shades, corner.tolist())
        ]
        if not has_numbers:
            caption += f" {self._summary(numbers, digits)}"
        if corner.size < table.size:
            caption += f", first {' × '.join(map(str, corner.shape[-len(shape) :]))} shown"
        return HeatMap(printable(caption), cells, digits if has_numbers else 0)

    # ---- The caption ----

    def _note_on_changed_leaves(self) -> str:
        """Which leaves have had their `.data` set since the forward pass. Only those with a box are named."""
        changed = self.words.earlier_numbers.keys()
        groups = [group for group in self.folding.groups if group.kind in ("value", "named") or group.shape]
        listed = dict.fromkeys(parameter.value for group in self.folding.groups for parameter in group.parameters)
        groups += map(single, listed)
        drawn = [group for group in groups if not changed.isdisjoint(group.shown)]
        names = [group.title or self.words.name(group.shown[0]) for group in drawn]
        others = len(changed - {value for group in drawn for value in group.shown})
        if others and len(names) > 2:
            names[2:] = [counted(others + len(names) - 2, "other value")]
        elif others:
            names.append(f"{counted(others, 'other value' if names else 'value')} not drawn here")
        return f"The forward pass's numbers are shown. Changed since: {_listed(names)}." if names else ""

    def _note_on_left_over_gradients(self, boxes: list[Box]) -> str:
        """Which of the parameters that are shown have another gradient than is due."""
        words = self.words
        is_after_a_pass = len(words.outputs) == 1 and words.result.grad == 1 and not self.step
        is_checked = self.folding.is_whole and self._shows_gradients and len(words.nodes) <= _MOST_NODES_CHECKED
        if not (is_after_a_pass and is_checked):
            return ""
        parameters = [value for box in boxes if box.role == "parameter" for value in box.group.shown]
        parameters += [parameter.value for box in boxes for parameter in box.group.parameters]
        uses = defaultdict(list)
        for node in words.nodes:
            for position, operand in enumerate(node.operands):
                uses[operand].append((node, position))
        due_at = {
            leaf: sum(self._due(uses[leaf]))
            for leaf in parameters
            # A use that has no gradient may still be waiting for it, if someone is stepping by hand.
            if leaf.grad and uses[leaf] and all(node.grad for node, _ in uses[leaf])
            if self._is_not_as_due(leaf, uses[leaf])
        }
        if not due_at:
            return ""
        names = _listed(list(map(words.name, due_at)))
        # A gradient that is twice or three times what is due has surely had as many backward passes.
        passes = [leaf.grad / due if due else math.nan for leaf, due in due_at.items()]
        if all(1.5 < count < 1e6 and math.isclose(count, round(count)) for count in passes):
            return f"Not from this pass alone (was zero_grad missed?): {names}."
        return f"Not what its arrows bring, so set by hand or left from another pass: {names}."

    def _legend(self, picture: Picture) -> Iterator[str]:
        """A sentence for each convention that the picture uses."""
        if any(box.gradient.endswith(NOT_YET) for box in picture.boxes) and not self.step and not self._is_forward:
            yield f"{NOT_YET} is a gradient that is not computed yet."
        if len(self.words.outputs) > 1 and self._has_begun:
            yield "The gradients are those that the backward passes so far have left."
        if any(arrow.label and arrow.weight is None for arrow in picture.arrows):
            yield "A derivative on an arrow is a local derivative, and one in a box is a gradient."
            if self.step and self.options.hidden <= {"values"}:
                yield "A step sends back the gradient of its box times the local derivative."
        if any("] − y[" in arrow.label for arrow in picture.arrows):
            yield "p holds the probabilities. y is 1 for the true class, and 0 for each other."
        if any(box.maps for box in picture.boxes):
            yield "In each map, blue is positive, orange negative, and darker is larger."
        if any(arrow.weight is not None for arrow in picture.arrows):
            yield "Arrows show weights: blue is positive, orange negative, and thicker is larger."
        if any(arrow.is_off for arrow in picture.arrows):
            yield "Grey, dashed paths are switched off: no gradient goes back along them."


def _join(boxes: list[Box], box_of: dict[Value, Box]) -> list[Arrow]:
    """Make the arrows, and tell each box of its own.

    Between two single values each edge has its own arrow, so `x * x` gets two. Elsewhere one arrow takes them all.
    """
    arrows: dict[object, Arrow] = {}
    for target in boxes:
        for group in target.group.sources:
            if source := box_of.get(group.nodes[0]):
                arrows[source, target] = Arrow(source, target, [])
        if target.group.kind in ("rest", "named"):
            continue
        for node in target.group.nodes:
            for position, operand in enumerate(node.operands):
                source = box_of.get(operand, target)
                if source is not target:
                    is_apart = source.group.kind == target.group.kind == "value" and len(node.operands) <= 1000
                    key = (node, position) if is_apart else (source, target)
                    if key not in arrows:
                        arrows[key] = Arrow(source, target, [])
                    arrows[key].edges.append((node, position))
    for arrow in arrows.values():
        arrow.source.outgoing.append(arrow)
        arrow.target.incoming.append(arrow)
    return list(arrows.values())


def _after_activation(neuron: NeuronUse) -> str:
    """What a neuron's box calls its output, such as `relu(sum)`."""
    return "sum" if neuron.activation == "linear" else f"{neuron.activation}(sum)"


def _size(group: Group) -> str:
    """Such as `3 × 4` or `5 numbers`, or nothing for a single value."""
    return counted(len(group.shown), "number") if len(group.shape) == 1 else " × ".join(map(str, group.shape))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (" and more" if len(names) > 3 else "")
