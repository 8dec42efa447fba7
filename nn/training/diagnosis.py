"""Looks through a loss's graph for the classic reasons why a network does not learn."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...engine import rules
from ...engine.core.graph import forward_order
from ...engine.explain.steps import clean_slate
from ...engine.explain.structure import find_neurons, is_from_softmax
from ...engine.explain.wording import Wording
from ...engine.ops.logits import BINARY_CROSS_ENTROPY, CROSS_ENTROPY
from ...engine.ops.nested import flatten
from ...engine.value import Value

_STEEPEST = {rules.TANH: 1.0, rules.SIGMOID: 0.25}
_NEAR = 200
_TWICE = "{0} applies the {1} itself, so the loss cannot get near 0. Take the {1} off the model's output."


class Finding(NamedTuple):
    """One problem: its `kind`, the names of the units or parameters that have it, and advice."""

    kind: str
    names: list[str]
    message: str

    def __str__(self) -> str:
        more = f" and {len(self.names) - 6} more" if len(self.names) > 6 else ""
        return f"{self.kind}: {', '.join(self.names[:6])}{more}\n  {self.message}"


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
    leaves = [node for node in nodes if not (node.op or node.is_constant)]
    parameters = leaves if model is None else flatten(model.parameters() if hasattr(model, "parameters") else model)
    words, in_graph = Wording(nodes), set(nodes)
    findings = list(_units(nodes, words))
    for node in nodes:
        if mistake := _squashed_twice(node):
            findings.append(Finding(mistake[0], [words.name(loss)], mistake[1]))
            break

    if unreached := [
        words.given_name(parameter) or f"parameter {index}"
        for index, parameter in enumerate(parameters)
        if parameter not in in_graph
    ]:
        advice = "The loss does not depend on these. Are they unused, or did .data cut the graph?"
        findings.append(Finding("never reached", unreached, advice))
    parameters = [parameter for parameter in parameters if parameter in in_graph]
    held = [parameter.grad for parameter in parameters] if loss.grad else []
    try:
        with clean_slate(nodes):
            loss.backward()
            gradients = [parameter.grad for parameter in parameters]
    except FloatingPointError as error:
        return Diagnosis([*findings, Finding("not finite", [words.name(loss)], str(error))])

    findings += _gradient_sizes(parameters, gradients, loss.data, words)
    pairs = zip(parameters, held, gradients)
    if stale := [words.name(parameter) for parameter, old, new in pairs if old and not math.isclose(old, new)]:
        advice = "Their .grad is more than this loss's gradient: passes add up. Call zero_grad() before backward()."
        findings.append(Finding("left-over gradients", stale, advice))
    return Diagnosis(findings)


def _squashed_twice(node: Value) -> tuple[str, str] | None:
    """The mistake and advice, if `node` is where one of the cross-entropies takes in probabilities for scores."""
    if node.op is BINARY_CROSS_ENTROPY and node.operands[0].op is rules.SIGMOID:
        return "double sigmoid", _TWICE.format("binary_cross_entropy", "sigmoid")
    if node.op is CROSS_ENTROPY and all(map(is_from_softmax, node.operands[:-1])):
        return "double softmax", _TWICE.format("cross_entropy", "softmax")
    return None


def squashed_twice_near(loss: object) -> str:
    """That mistake in words, if the last few operations of a loss make it."""
    nodes = [loss] if isinstance(loss, Value) else []
    for node in nodes:
        if mistake := _squashed_twice(node):
            return ": ".join(mistake)
        nodes += node.operands[: max(_NEAR - len(nodes), 0)]
    return ""


def _units(nodes: Sequence[Value], words: Wording) -> Iterator[Finding]:
    neuron_of = {neuron.output: neuron for neuron in find_neurons(words)}
    uses = defaultdict(list)  # a neuron is known across rows by its first weight
    for node in nodes:
        if node.op is rules.RELU or node.op in _STEEPEST:
            uses[neuron_of[node].weights[0] if node in neuron_of else node].append(node)

    dead, off_once, saturated = list[tuple[str, Value]](), list[tuple[str, Value]](), []
    for outputs in uses.values():
        first = outputs[0]
        name = neuron_of[first].name if first in neuron_of and neuron_of[first].name else words.name(first)
        assert first.op is not None
        slopes = [first.op.rule(*node.inputs)[0] for node in outputs]
        if first.op is rules.RELU and not any(slopes):
            (dead if len(outputs) > 1 else off_once).append((name, first))
        elif first.op in _STEEPEST and np.mean(np.array(slopes) < 0.01 * _STEEPEST[first.op]) >= 0.7:
            saturated.append(name)
    # On one row, half of a healthy layer is off. That says something only if the whole layer is.
    awake = {_layer(neuron.name) for node, neuron in neuron_of.items() if node.op is rules.RELU and node.data > 0}
    dead += [(name, node) for name, node in off_once if node in neuron_of and _layer(neuron_of[node].name) not in awake]

    if dead:
        advice = "They are 0 on every row here, so they cannot learn. Lower the learning rate, or use leaky_relu."
        yield Finding("dead ReLUs", [name for name, _ in dead], advice)
    if saturated:
        advice = "They are on the flat ends of their curve. Standardise the inputs, or start with smaller weights."
        yield Finding("saturated units", saturated, advice)


def _gradient_sizes(
    parameters: Sequence[Value], gradients: Sequence[float], loss: float, words: Wording
) -> Iterator[Finding]:
    largest: defaultdict[str, float] = defaultdict(float)
    for parameter, gradient in zip(parameters, gradients):
        layer = _layer(words.name(parameter).rpartition(".")[0]) or words.name(parameter)
        largest[layer] = max(largest[layer], abs(gradient))
    top = max(largest.values(), default=0.0)

    def listed(layers: list[str]) -> list[str]:
        return [f"{layer} ({words.number(largest[layer])})" for layer in layers]

    if loss != 0 and (stuck := [layer for layer, size in largest.items() if size == 0]):
        advice = "Nothing gets back to them. Are the weights after them all 0? Start from random weights."
        yield Finding("no gradient", stuck, advice)
    if tiny := [layer for layer, size in largest.items() if 0 < size < max(2e-3 * top, 1e-8 * abs(loss))]:
        advice = "They barely move. Unless training has converged, try relu, fewer layers or the default init."
        yield Finding("vanishing gradients", listed(tiny), advice)
    if huge := [layer for layer, size in largest.items() if size > 1e3]:
        advice = "A step would throw them far off. Standardise the inputs and targets, or use the default init."
        yield Finding("exploding gradients", listed(huge), advice)


def _layer(neuron_name: str) -> str:
    return neuron_name.rpartition(".")[0]
