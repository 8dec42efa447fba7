"""Finds the operation to blame when a backward pass meets inf or NaN."""

import math

from ..ops.choices import KINK, PICK, WHERE
from ..ops.node import Node, NodeShape
from .debugging import which  # noqa: F401

_MOST_OPERANDS_SHOWN = 8


def result_is_not_finite(result: NodeShape) -> FloatingPointError:
    """The error for a result that is inf or NaN. It follows that number back to where it first appeared."""
    culprit = result
    while sources := [source for source in _sources_not_finite(culprit) if source.op]:
        culprit = min(sources, key=lambda source: source.serial)
    cause = f"{_describe(culprit)} gave {culprit.data}" if culprit.op else "it is a leaf"
    return FloatingPointError(f"cannot go backward from {_named(result, result.data)}: {cause}")


def gradient_is_nan(leaf: NodeShape, cause: str) -> FloatingPointError:
    """The error for a gradient that is NaN."""
    return FloatingPointError(f"the gradient of {_named(leaf, leaf.data)} is NaN: {cause}")


def step_at_fault(node: NodeShape, index: int, gradient: float) -> str:
    """The step that sent inf or NaN from `node` to one of its operands."""
    assert node.op is not None
    if node.op is KINK:
        return (
            "abs and norm have no second derivative at 0; for a squared length, write cg.dot(v, v). "
            "Nor is the slope of a large singular matrix's determinant known"
        )
    slope, operand = node.op.rule(*node.inputs)[index], _named(node.operands[index], node.inputs[index])
    text = f"{_describe(node)} has slope {slope:g} with respect to {operand}, and its own gradient is {gradient:g}"
    return text + ". That is 0 × inf, which could be any number: simplify the formula, or avoid this point" * (
        not gradient
    )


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
