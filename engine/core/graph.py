"""Walks over the computation graph, and its topological order.

A topological order puts every node after all that it was computed from. It takes no search to find one: a result is
always made after its operands, so sorting by serial number is enough. For `L = w * x + b`, the forward order is
w, x, b, w * x, L, and the backward pass visits L and then w * x.
"""

from collections.abc import Callable, Iterable
from operator import attrgetter

from .node import NodeT

serial_of = attrgetter("serial")


def walk_back(
    results: Iterable[NodeT], stops_at: Callable[[NodeT], bool] | None = None
) -> tuple[list[NodeT], list[NodeT]]:
    """The results and all that they were computed from, as two lists: the inner nodes, and the leaves.

    The inner nodes are in reverse topological order, so each comes after everything that uses it.
    A node that the walk `stops_at` counts as a leaf, and what lies behind it is left out.
    """
    inner: list[NodeT] = []
    leaves: list[NodeT] = []
    found = set()
    for result in results:
        if result not in found:
            found.add(result)
            is_a_leaf = result.op is None or (stops_at and stops_at(result))
            (leaves if is_a_leaf else inner).append(result)
    for node in inner:  # the list grows as it is read, so no recursion limits a graph's depth
        for operand in node.operands:
            if operand not in found:
                found.add(operand)
                if operand.op is None or (stops_at and stops_at(operand)):
                    leaves.append(operand)
                else:
                    inner.append(operand)
    inner.sort(key=serial_of, reverse=True)
    return inner, leaves


def forward_order(*results: NodeT) -> list[NodeT]:
    """The results and every Value that they were computed from, in topological order."""
    inner, leaves = walk_back(results)
    return sorted(leaves + inner, key=serial_of)


def nodes_since(start: int, outputs: Iterable[NodeT]) -> tuple[list[NodeT], bool]:
    """The outputs' graph from the serial number `start` on, in forward order, and whether an older Value goes in."""
    outputs = set(outputs)
    inner, leaves = walk_back(outputs, lambda node: node.serial < start)
    inner += [leaf for leaf in leaves if leaf.serial >= start or leaf in outputs]
    return sorted(inner, key=serial_of), any(leaf.serial < start and not leaf.is_constant for leaf in leaves)
