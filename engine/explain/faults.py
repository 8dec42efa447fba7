"""Finds the operation to blame when a backward pass meets inf or NaN."""

import math
from collections.abc import Sequence

from ..numbers.recorders import OFF
from ..ops.choices import PICK, WHERE
from ..ops.node import Node, NodeShape
from .debugging import which  # noqa: F401

_MOST_OPERANDS_SHOWN = 8


def check_result(result: Node, leaves: Sequence[Node]) -> dict[Node, float]:
    """Refuse to go backward from inf or NaN. Gives the leaves' gradients, to put back if the pass fails."""
    if not math.isfinite(result.data):
        raise result_is_not_finite(result)
    return {leaf: leaf.grad for leaf in leaves if not leaf.is_constant}


def check_gradients(nodes: Sequence[Node], earlier_gradients: dict[Node, float]) -> None:
    """If a leaf's gradient has become NaN, put them all back as they were, and name the op at fault."""
    for leaf in earlier_gradients:
        if math.isnan(leaf.grad):
            error = _gradient_is_nan(leaf, nodes)
            for restored, gradient in earlier_gradients.items():
                restored.grad = gradient
            raise error


def result_is_not_finite(result: NodeShape) -> FloatingPointError:
    """The error for a result that is inf or NaN. It follows that number back to where it first appeared."""
    culprit = result
    while sources := [source for source in _sources_not_finite(culprit) if source.op]:
        culprit = min(sources, key=lambda source: source.serial)
    cause = f"{_describe(culprit)} gave {culprit.data}" if culprit.op else "it is a leaf"
    return FloatingPointError(f"cannot go backward from {_named(result, result.data)}: {cause}")


def _gradient_is_nan(leaf: Node, nodes: Sequence[Node]) -> FloatingPointError:
    """The error for a NaN gradient: names the first step on the way to `leaf` that sent inf or NaN."""
    above_leaf = {leaf}
    culprit = f"its gradient was {leaf.grad} before this pass; call zero_grad()"
    for node in reversed(nodes):  # oldest first, so the last match is the first of the backward pass
        if node.op is None or node.grad == 0:
            continue
        for operand, number, slope in zip(node.operands, node.inputs, node.op.rule(*node.inputs)):
            if operand in above_leaf and slope is not OFF:
                above_leaf.add(node)
                if math.isfinite(node.grad) and not math.isfinite(node.grad * slope):
                    culprit = (
                        f"{_describe(node)} has slope {slope:g} with respect to {_named(operand, number)}, "
                        f"and its own gradient is {node.grad:g}"
                    )
    return FloatingPointError(f"the gradient of {_named(leaf, leaf.data)} is NaN: {culprit}")


def _sources_not_finite(node: Node) -> list[Node]:
    taken = node.op.rule(*node.inputs) if node.op in (WHERE, PICK) and node.op else [True] * len(node.inputs)
    pairs = zip(node.operands, node.inputs, taken)
    return [operand for operand, number, is_taken in pairs if is_taken and not math.isfinite(number)]


def _named(value: NodeShape, number: float) -> str:
    digits = repr(number).removesuffix(".0")
    return f"{value.label} = {digits}" if value.label else digits


def _describe(node: NodeShape) -> str:
    assert node.op is not None
    operands = list(zip(node.operands, node.inputs))
    if len(operands) > _MOST_OPERANDS_SHOWN:
        operands.sort(key=lambda pair: -abs(pair[1]) if math.isfinite(pair[1]) else -math.inf)
    shown = [_named(*pair) for pair in operands[:_MOST_OPERANDS_SHOWN]]
    if len(shown) < len(operands):
        shown.append(f"and {len(operands) - len(shown)} smaller ones")
    words = {"+": "addition", "-": "subtraction", "*": "multiplication", "/": "division", "**": "power"}
    if node.op.name in words:
        text = f"the {words[node.op.name]} ({shown[0]}) {node.op.name} ({shown[1]})"
    else:
        text = f"{node.op.name}({', '.join(shown)})"
    return f"{text}, labelled {node.label}," if node.label else text
