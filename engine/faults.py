"""Finds the operation to blame when a backward pass meets inf or NaN."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .rules import PICK, WHERE

if TYPE_CHECKING:
    from .value import Value

_MOST_OPERANDS_SHOWN = 8


def result_is_not_finite(result: Value) -> FloatingPointError:
    """The error for a result that is inf or NaN. It follows that number back to where it first appeared."""
    culprit = result
    while sources := [source for source in _sources_not_finite(culprit) if source.op]:
        culprit = min(sources, key=lambda source: source.serial)
    cause = f"{_describe(culprit)} gave {culprit._data}" if culprit.op else "it is a leaf"
    return FloatingPointError(f"cannot go backward from {_named(result, result._data)}: {cause}")


def gradient_is_nan(leaf: Value, inner_nodes: Sequence[Value]) -> FloatingPointError:
    """The error for a NaN gradient: names the first step on the way to `leaf` that sent inf or NaN."""
    above_leaf = {leaf}
    culprit = f"its gradient was {leaf.grad} before this pass; call zero_grad()"
    for node in inner_nodes:  # oldest first, so the last match is the first of the backward pass
        if node.op is None or node.grad == 0:
            continue
        for operand, number, slope in zip(node.operands, node.inputs, node.op.rule(*node.inputs)):
            if operand in above_leaf and slope is not False:
                above_leaf.add(node)
                if math.isfinite(node.grad) and not math.isfinite(node.grad * slope):
                    culprit = (
                        f"{_describe(node)} has slope {slope:g} with respect to {_named(operand, number)}, "
                        f"and its own gradient is {node.grad:g}"
                    )
    return FloatingPointError(f"the gradient of {_named(leaf, leaf._data)} is NaN: {culprit}")


def _sources_not_finite(node: Value) -> list[Value]:
    taken = node.op.rule(*node.inputs) if node.op in (WHERE, PICK) and node.op else [True] * len(node.inputs)
    pairs = zip(node.operands, node.inputs, taken)
    return [operand for operand, number, is_taken in pairs if is_taken and not math.isfinite(number)]


def _named(value: Value, number: float) -> str:
    digits = repr(number).removesuffix(".0")
    return f"{value.label} = {digits}" if value.label else digits


def _describe(node: Value) -> str:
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
