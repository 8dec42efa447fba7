"""Finds the operation to blame when a backward pass meets inf or NaN."""

import math

from .graph import serial_of
from .node import Node, NodeT
from .passes import apply_rule

_MOST_OPERANDS_SHOWN = 8


def result_is_not_finite(result: Node) -> FloatingPointError:
    """The error for a result that is inf or NaN. It follows that number back to where it first appeared."""
    culprit = result
    while sources := [source for source in _sources_not_finite(culprit) if source.op]:
        culprit = min(sources, key=serial_of)
    cause = f"{_describe(culprit)} gave {culprit.data}" if culprit.op else "it is a leaf"
    return FloatingPointError(f"cannot go backward from {_named(result, result.data)}: {cause}")


def gradient_is_nan(leaf: Node, cause: str) -> FloatingPointError:
    """The error for a gradient that is NaN."""
    return FloatingPointError(f"the gradient of {_named(leaf, leaf.data)} is NaN: {cause}")


def step_at_fault(node: Node, index: int, gradient: float) -> str:
    """The step that sent inf or NaN from `node` to one of its operands."""
    if node.op and node.op.is_one_of({"kink"}):
        return (
            "abs and norm have no second derivative at 0; for a squared length, write cg.dot(v, v). "
            "Nor is the slope of a large singular matrix's determinant known"
        )
    derivative, operand = apply_rule(node)[index], _named(node.operands[index], node.inputs[index])
    text = f"{_describe(node)} has slope {derivative:g} with respect to {operand}, and its own gradient is {gradient:g}"
    if gradient == 0:
        text += ". That is 0 × inf, which could be any number: simplify the formula, or avoid this point"
    return text


def _sources_not_finite(node: NodeT) -> list[NodeT]:
    """Its operands that are inf or NaN, but for a branch that was not taken."""
    is_a_choice = node.op and node.op.is_one_of({"where", "pick"})
    taken = apply_rule(node) if is_a_choice else [True] * len(node.inputs)
    paths = zip(node.operands, node.inputs, taken)
    return [operand for operand, number, is_taken in paths if is_taken and not math.isfinite(number)]


def _named(value: Node, number: float) -> str:
    digits = repr(number).removesuffix(".0")
    return f"{value.label} = {digits}" if value.label else digits


def _describe(node: Node) -> str:
    assert node.op is not None
    operands = list(zip(node.operands, node.inputs))
    if len(operands) > _MOST_OPERANDS_SHOWN:
        operands.sort(key=lambda pair: -abs(pair[1]) if math.isfinite(pair[1]) else -math.inf)
    shown = [_named(*pair) for pair in operands[:_MOST_OPERANDS_SHOWN]]
    if len(shown) < len(operands):
        shown.append(f"and {len(operands) - len(shown)} smaller ones")
    words = {"+": "addition", "-": "subtraction", "*": "multiplication", "/": "division", "**": "power"}
    words |= {"%": "remainder", "//": "floor division"}
    if node.op.is_one_of(words):
        text = f"the {words[node.op.name]} ({shown[0]}) {node.op.name} ({shown[1]})"
    else:
        text = f"{node.op.name}({', '.join(shown)})"
    return f"{text}, labelled {node.label}," if node.label else text
