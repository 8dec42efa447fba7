"""A peer for the eager engine in microgpt's style: a node stores its slopes at the forward pass, and nothing else."""

from __future__ import annotations


class Node:
    """It forgets its op, checks nothing, and wraps a plain number only to add or multiply it."""

    __slots__ = ("data", "grad", "operands", "slopes")

    def __init__(self, data: float, operands: tuple[Node, ...] = (), slopes: tuple[float, ...] = ()) -> None:
        self.data = data
        self.grad = 0.0
        self.operands = operands
        self.slopes = slopes

    def __add__(self, other: Node | float) -> Node:
        other = other if isinstance(other, Node) else Node(other)
        return Node(self.data + other.data, (self, other), (1.0, 1.0))

    def __sub__(self, other: Node | float) -> Node:
        other = other if isinstance(other, Node) else Node(other)
        return Node(self.data - other.data, (self, other), (1.0, -1.0))

    def __mul__(self, other: Node | float) -> Node:
        other = other if isinstance(other, Node) else Node(other)
        return Node(self.data * other.data, (self, other), (other.data, self.data))

    def __truediv__(self, other: Node | float) -> Node:
        other = other if isinstance(other, Node) else Node(other)
        quotient = self.data / other.data
        return Node(quotient, (self, other), (1 / other.data, -quotient / other.data))

    def __pow__(self, exponent: float) -> Node:
        return Node(self.data**exponent, (self,), (exponent * self.data ** (exponent - 1),))

    def __neg__(self) -> Node:
        return Node(-self.data, (self,), (-1.0,))

    __radd__, __rmul__ = __add__, __mul__

    def relu(self) -> Node:
        """x if it is positive, otherwise 0."""
        return Node(self.data, (self,), (1.0,)) if self.data > 0 else Node(0.0, (self,), (0.0,))

    def backward(self) -> None:
        """Order the graph by recursion, then multiply and add."""
        order: list[Node] = []
        _visit(self, set(), order)
        self.grad = 1.0
        for node in reversed(order):
            for operand, slope in zip(node.operands, node.slopes):
                operand.grad += slope * node.grad


def _visit(node: Node, seen: set[Node], order: list[Node]) -> None:
    seen.add(node)
    for operand in node.operands:
        if operand.operands and operand not in seen:
            _visit(operand, seen, order)
    order.append(node)
