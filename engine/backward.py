"""The backward pass: the chain rule, applied to every node from the result back to the leaves."""

from operator import attrgetter

from .calculus.checks import check_gradients, check_result
from .explain.debugging import which  # noqa: F401  (for a debugger's prompt: `p which()`)
from .numbers.recorders import OFF
from .ops.node import Node

age = attrgetter("serial")


def backward(result: Node) -> None:
    """Add to each leaf's `.grad` how fast this value changes as that leaf does.

    Raises FloatingPointError, and changes no leaf, if this value is not finite or a gradient is NaN.
    """
    nodes, leaves = walk_back(result)  # 1. Order the graph, so that a node's gradient is complete by its turn.
    earlier_gradients = check_result(result, leaves)

    for inner in nodes:  # 2. Clear the last pass's gradients. Only the leaves add up over several passes.
        inner.grad = 0.0

    result.grad += 1.0  # 3. Seed: the result changes exactly as fast as itself.

    for node in nodes:  # 4. Apply the chain rule, wherever there is a gradient to send back.
        if node.grad != 0.0:
            chain_rule(node)

    check_gradients(nodes, earlier_gradients)


def chain_rule(node: Node) -> None:
    """Send the gradient of `node` one step back: each operand receives it times the slope on the way.

    The gradient is added, because a value that is used twice affects the result along both paths.
    """
    slopes = node.op.rule(*node.inputs)
    index = 0
    for operand in node.operands:
        slope = slopes[index]
        if slope is not OFF:
            operand.grad += node.grad * slope
        index += 1


def walk_back(result: Node) -> tuple[list[Node], list[Node]]:
    """All that `result` was computed from: the inner nodes, starting with itself, and the leaves.

    The nodes come newest first. Whatever uses a node is newer than it, and so comes before it.
    """
    nodes, leaves = ([result], []) if result.op else ([], [result])
    found = set()
    for node in nodes:  # the list grows as it is read, so no recursion limits a graph's depth
        for operand in node.operands:
            if operand not in found:
                found.add(operand)
                if operand.op is None:
                    leaves.append(operand)
                else:
                    nodes.append(operand)
    nodes.sort(key=age, reverse=True)
    return nodes, leaves


def forward_order(result: Node) -> list[Node]:
    """`result` and every Value that it was computed from, oldest first."""
    nodes, leaves = walk_back(result)
    return sorted(leaves + nodes, key=age)
