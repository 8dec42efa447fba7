"""The backward pass: the chain rule, applied to every node from the result back to the leaves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from .debugging import which  # noqa: F401  (so that `p which()` works in a debugger stopped here)
from .faults import gradient_is_nan, result_is_not_finite

if TYPE_CHECKING:
    from .value import Value

_age = attrgetter("serial")


def chain_rule(node: Any) -> None:
    """Send the gradient of `node` one step back: each operand receives it times the slope on the way.

    The gradient is added, because a value that is used twice affects the result along both paths.
    """
    slopes = node.op.rule(*node.inputs)
    gradient, operands = node.grad, node.operands
    for index, slope in enumerate(slopes):
        if slope is not False:  # False: a switch has cut this path
            operands[index].grad += gradient * slope


def walk_back(result: Value) -> tuple[list[Value], list[Value]]:
    """Everything that `result` was computed from, itself included: the inner nodes, oldest first, and the leaves."""
    inner_nodes, leaves = ([], [result]) if result.op is None else ([result], [])
    found: set[Value] = set()
    for node in inner_nodes:  # the list grows as it is read, so no recursion limits a graph's depth
        for operand in node.operands:
            if operand not in found:
                found.add(operand)
                if operand.op is None:
                    leaves.append(operand)
                else:
                    inner_nodes.append(operand)
    inner_nodes.sort(key=_age)
    return inner_nodes, leaves


def forward_order(result: Value) -> list[Value]:
    """`result` and every Value that it was computed from, oldest first."""
    inner_nodes, leaves = walk_back(result)
    return sorted(leaves + inner_nodes, key=_age)


def reverse_order(result: Value) -> Iterator[Value]:
    """Yield the nodes that have a gradient to send back, newest first.

    Whatever used a node is newer than it, so by the node's turn its gradient is complete.
    """
    if not math.isfinite(result._data):
        raise result_is_not_finite(result)

    inner_nodes, leaves = walk_back(result)
    for node in inner_nodes:
        node.grad = 0.0  # only leaves add up over several passes
    earlier_gradients = {leaf: leaf.grad for leaf in leaves if not leaf.is_constant}

    result.grad += 1.0  # the result changes exactly as fast as itself
    for node in reversed(inner_nodes):
        if node.grad != 0.0:  # 0 × inf is NaN, and a branch that does not matter must not leak one
            yield node

    for leaf in earlier_gradients:
        if math.isnan(leaf.grad):
            error = gradient_is_nan(leaf, inner_nodes)
            for restored, gradient in earlier_gradients.items():
                restored.grad = gradient
            raise error
