"""`cg.diagnose` looks through a loss's graph for the classic reasons why a network does not learn.

Each check adds a `Finding`. `_unit_findings` looks at the activations, and `_gradient_findings` at a backward pass.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...engine import rules
from ...engine.core.graph import forward_order
from ...engine.core.passes import apply_rule
from ...engine.core.pickling import stored
from ...engine.explain.steps import clean_slate
from ...engine.explain.structure import find_neurons, is_from_softmax
from ...engine.explain.wording import Wording
from ...engine.ops.logits import BINARY_CROSS_ENTROPY, CROSS_ENTROPY
from ...engine.ops.nested import flatten
from ...engine.value import Value

_LARGEST_DERIVATIVE = {rules.TANH: 1.0, rules.SIGMOID: 0.25}
_NODES_NEAR_THE_LOSS = 200
_TWICE = "{0} applies the {1} itself, so the loss cannot get near 0. Take the {1} off the model's output."


@stored
class Finding(NamedTuple):
    """One problem: its `kind`, the names of the units or parameters that have it, and advice."""

    kind: str
    names: list[str]
    message: str

    def __str__(self) -> str:
        more = f" and {len(self.names) - 6} more" if len(self.names) > 6 else ""
        return f"{self.kind}: {', '.join(self.names[:6])}{more}\n  {self.message}"


@stored
@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Print it, or read `findings`."""

    findings: list[Finding]

    def __repr__(self) -> str:
        all_clear = "None of the classic problems shows on these rows."
        return "\n".join(map(str, self.findings)) or all_clear


def diagnose(loss: Value, model: object = None) -> Diagnosis:
    """Check for dead ReLUs, saturated units, vanishing or exploding gradients and unreached parameters.

    Give the loss of a batch of rows, and the model or its parameters. No gradient is changed.
    """
    if not isinstance(loss, Value):
        raise TypeError(f"diagnose takes a loss that is one Value, not {type(loss).__name__}")
    nodes = forward_order(loss)
    if model is None:
        parameters = [node for node in nodes if not (node.op or node.is_constant)]
    else:
        parameters = flatten(model.parameters() if hasattr(model, "parameters") else model)
    words, in_graph = Wording(nodes), set(nodes)
    findings = list(_unit_findings(nodes, words))
    for node in nodes:
        if mistake := _double_activation(node):
            findings.append(Finding(mistake[0], [words.name(loss)], mistake[1]))
            break

    unreached = [
        words.given_name(parameter) or f"parameter {index}"
        for index, parameter in enumerate(parameters)
        if parameter not in in_graph
    ]
    if unreached:
        advice = "The loss does not depend on these. Are they unused, or did .data cut the graph?"
        findings.append(Finding("never reached", unreached, advice))
    try:
        with clean_slate(nodes):
            loss.backward()
            gradients = {parameter: parameter.grad for parameter in parameters if parameter in in_graph}
    except FloatingPointError as error:
        return Diagnosis([*findings, Finding("not finite", [words.name(loss)], str(error))])
    return Diagnosis([*findings, *_gradient_findings(loss, gradients, words)])


def double_activation_near(loss: object) -> str:
    """A warning if the last few operations of a loss apply a sigmoid or a softmax twice, and otherwise no text."""
    nodes = [loss] if isinstance(loss, Value) else []
    for node in nodes:  # the list grows as it is read, up to a limit, so that `fit` never walks a whole model
        if mistake := _double_activation(node):
            return ": ".join(mistake)
        nodes += node.operands[: _NODES_NEAR_THE_LOSS - len(nodes)]
    return ""


def _double_activation(node: Value) -> tuple[str, str] | None:
    """The mistake and the advice, if `node` is a cross-entropy that is given probabilities in place of logits."""
    if node.op is BINARY_CROSS_ENTROPY and node.operands[0].op is rules.SIGMOID:
        return "double sigmoid", _TWICE.format("binary_cross_entropy", "sigmoid")
    if node.op is CROSS_ENTROPY and all(map(is_from_softmax, node.operands[:-1])):
        return "double softmax", _TWICE.format("cross_entropy", "softmax")
    return None


def _unit_findings(nodes: Sequence[Value], words: Wording) -> Iterator[Finding]:
    """Dead ReLUs and saturated units. A unit is a neuron, which runs once for each row, or a lone activation."""
    neuron_of = {neuron.output: neuron for neuron in find_neurons(words)}
    units = defaultdict(list)  # each unit's outputs. A neuron is recognised across rows by its first weight.
    for node in nodes:
        if node.op is rules.RELU or node.op in _LARGEST_DERIVATIVE:
            units[neuron_of[node].weights[0] if node in neuron_of else node].append(node)
    active_layers = {
        _parent(neuron.name) for node, neuron in neuron_of.items() if node.op is rules.RELU and node.data > 0
    }

    dead, in_a_dead_layer, saturated = [], [], []
    for outputs in units.values():
        op, neuron = outputs[0].op, neuron_of.get(outputs[0])
        name = neuron.name if neuron and neuron.name else words.name(outputs[0])
        derivatives = np.array([apply_rule(node)[0] for node in outputs])
        if op in _LARGEST_DERIVATIVE:
            if np.mean(derivatives < 0.01 * _LARGEST_DERIVATIVE[op]) >= 0.7:
                saturated.append(name)
        elif not derivatives.any():
            if len(outputs) > 1:
                dead.append(name)
            elif neuron and _parent(neuron.name) not in active_layers:  # on one row, half of a healthy layer is off
                in_a_dead_layer.append(name)

    if dead or in_a_dead_layer:
        advice = "They are 0 on every row here, so they cannot learn. Lower the learning rate, or use leaky_relu."
        yield Finding("dead ReLUs", dead + in_a_dead_layer, advice)
    if saturated:
        advice = "They are on the flat ends of their curve. Standardise the inputs, or start with smaller weights."
        yield Finding("saturated units", saturated, advice)


def _gradient_findings(loss: Value, gradients: dict[Value, float], words: Wording) -> Iterator[Finding]:
    """Layers whose gradients are 0, tiny or huge, and parameters whose `.grad` holds more than this one pass."""
    largest: defaultdict[str, float] = defaultdict(float)
    for parameter, gradient in gradients.items():
        name = words.name(parameter)
        layer = _parent(_parent(name)) or name
        largest[layer] = max(largest[layer], abs(gradient))
    too_small = max(2e-3 * max(largest.values(), default=0.0), 1e-8 * abs(loss.data))

    def with_sizes(layers: list[str]) -> list[str]:
        return [f"{layer} ({words.number(largest[layer])})" for layer in layers]

    stuck = [layer for layer, size in largest.items() if size == 0]
    if stuck and loss != 0:
        advice = "Nothing gets back to them. Are the weights after them all 0? Start from random weights."
        yield Finding("no gradient", stuck, advice)
    if tiny := [layer for layer, size in largest.items() if 0 < size < too_small]:
        advice = "They barely move. Unless training has converged, try relu, fewer layers or the default init."
        yield Finding("vanishing gradients", with_sizes(tiny), advice)
    if huge := [layer for layer, size in largest.items() if size > 1e3]:
        advice = "A step would throw them far off. Standardise the inputs and targets, or use the default init."
        yield Finding("exploding gradients", with_sizes(huge), advice)
    stale = [value for value, gradient in gradients.items() if value.grad and not math.isclose(value.grad, gradient)]
    if stale and loss.grad:  # if the user has not run this loss's backward pass, old gradients prove nothing
        advice = "Their .grad is more than this loss's gradient: passes add up. Call zero_grad() before backward()."
        yield Finding("left-over gradients", list(map(words.name, stale)), advice)


def _parent(name: str) -> str:
    """The name of what holds it: `layer1` for `layer1.neuron0`."""
    return name.rpartition(".")[0]
