"""The chain rule in either direction, on numbers of the caller's choosing: arrays, Values or the compiler's symbols.

Both passes use the same rules as `backward`, but keep their results to themselves, so no `.grad` changes. Each result
reaches the caller as terms that are not yet multiplied or added, so that it can choose how to. For `y = x * x` at 3,
`pull_back` asks `add_up` for the gradient of x with the terms [(1, 3), (1, 3)], one for each path.
"""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import TypeVar, cast

from .node import Node, NodeT
from .numbers import OFF
from .op import LocalDerivatives

Gradient = TypeVar("Gradient")
Local = TypeVar("Local")  # a local derivative


def apply_rule(node: Node) -> LocalDerivatives:
    """The local derivatives of an inner node, at the numbers of the forward pass."""
    assert node.op is not None
    return node.op.rule(*node.inputs)


def pull_back(
    nodes: Sequence[NodeT],
    sources: Sequence[NodeT],
    seeds: Iterable[tuple[NodeT, Gradient]],
    derivatives_of: Callable[[NodeT], Iterable[Local]],
    add_up: Callable[[NodeT, list[tuple[Gradient, Local]]], Gradient],
    operands_of: Callable[[NodeT], Iterable[NodeT]] = attrgetter("operands"),
) -> list[Gradient]:
    """Reverse mode: the gradient of each of `sources`. The `nodes` are in forward order.

    `seeds` are the results, each with its own gradient. `derivatives_of(node)` applies its rule, and
    `add_up(node, terms)` turns the (gradient, local derivative) pairs that reached it into one gradient.
    """
    terms: dict[NodeT, list[tuple[Gradient, Local]]] = {source: [] for source in sources}
    affected = []  # by a source; no other node needs a gradient
    for node in nodes:
        if node.op and node not in terms and not terms.keys().isdisjoint(operands_of(node)):
            terms[node] = []
            affected.append(node)
    for result, seed in seeds:
        if result in terms:
            terms[result].append((seed, cast(Local, 1.0)))

    for node in reversed(affected):
        if arrived := terms.pop(node):
            gradient = add_up(node, arrived)
            for operand, derivative in zip(operands_of(node), derivatives_of(node)):
                if derivative is not OFF and operand in terms:
                    terms[operand].append((gradient, derivative))
    return [add_up(source, terms[source]) for source in sources]


def push_forward(
    nodes: Sequence[NodeT],
    seeds: dict[NodeT, Gradient],
    derivatives_of: Callable[[NodeT], Iterable[Local]],
    add_up: Callable[[NodeT, list[tuple[Gradient, Local]]], Gradient],
) -> dict[NodeT, Gradient]:
    """Forward mode: how fast each node moves, if the sources move as fast as their `seeds`. Still ones are left out.

    This is `pull_back` in a mirror: a node's tangent is the sum of its operands' tangents times the local derivatives.
    """
    tangents = dict(seeds)
    moving = tangents.keys()
    for node in nodes:
        if not moving.isdisjoint(node.operands) and node not in seeds:
            paths = zip(node.operands, derivatives_of(node))
            terms = [(tangents[operand], local) for operand, local in paths if operand in moving and local is not OFF]
            if terms:
                tangents[node] = add_up(node, terms)
    return tangents
