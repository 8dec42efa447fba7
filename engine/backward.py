"""The backward pass: the chain rule, applied to every node from the result back to the leaves."""

from .core.checks import check_gradients, check_result
from .core.graph import walk_back
from .core.node import Node
from .core.numbers import OFF


def backward(result: Node) -> None:
    """Add to each leaf's `.grad` the partial derivative of the result with respect to that leaf.

    Raises FloatingPointError, and changes no leaf, if the result is not finite or a gradient is NaN.
    """
    # 1. Put the graph in reverse topological order. Whatever uses a node then comes before it,
    #    so the node's gradient is complete when its turn comes.
    nodes, leaves = walk_back([result])
    earlier_gradients = check_result(result, leaves)  # refuses inf and NaN, and saves the leaves' gradients

    for inner in nodes:  # 2. Clear the last pass's gradients. Only the leaves add up over several passes.
        inner.grad = 0.0

    result.grad += 1.0  # 3. Seed: the result changes exactly as fast as itself. It adds, as it may be a leaf.

    for node in nodes:  # 4. Apply the chain rule, wherever there is a gradient to send back.
        if node.grad != 0.0:
            chain_rule(node)

    check_gradients(nodes, earlier_gradients)  # if 0 × inf came up, this mends the gradients or raises


def chain_rule(node: Node) -> None:
    """Send the gradient of `node` one step back: each operand receives it times its local derivative.

    The gradient is added, because a value that is used twice affects the result along both paths.
    """
    local_derivatives = node.op.rule(*node.inputs)
    index = 0  # counting by hand is quicker than zip, and this loop is most of a backward pass
    for operand in node.operands:
        local_derivative = local_derivatives[index]
        if local_derivative is not OFF:
            operand.grad += node.grad * local_derivative
        index += 1
