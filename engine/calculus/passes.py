"""The chain rule in either direction, on numbers of the caller's choosing: arrays, Values or the compiler's symbols.

Both passes use the same rules as `backward`, but keep their results to themselves, so no `.grad` changes. Each result
reaches the caller as terms that are not yet multiplied or added, so that it can choose how to.
"""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import TypeVar, cast

from ..explain.debugging import which  # noqa: F401
from ..numbers.recorders import OFF
from ..ops.node import Node

Gradient = TypeVar("Gradient")
Slope = TypeVar("Slope")


def pull_back(
    nodes: Sequence[Node],
    sources: Sequence[Node],
    seeds: Iterable[tuple[Node, Gradient]],
    slopes_of: Callable[[Node], Iterable[Slope]],
    add_up: Callable[[Node, list[tuple[Gradient, Slope]]], Gradient],
    operands_of: Callable[[Node], Iterable[Node]] = attrgetter("operands"),
) -> list[Gradient]:
    """Reverse mode: the gradient of each of `sources`. The `nodes` are in forward order.

    `seeds` are the results, each with its own gradient. `slopes_of(node)` applies its rule, and
    `add_up(node, terms)` turns the (gradient, slope) pairs that reached it into one gradient.
    """
    terms: dict[Node, list[tuple[Gradient, Slope]]] = {source: [] for source in sources}
    affected = []  # by a source; no other node needs a gradient
    for node in nodes:
        if node.op and node not in terms and not terms.keys().isdisjoint(operands_of(node)):
            terms[node] = []
            affected.append(node)
    for result, seed in seeds:
        if result in terms:
            terms[result].append((seed, cast(Slope, 1.0)))

    for node in reversed(affected):
        if arrived := terms.pop(node):
            gradient = add_up(node, arrived)
            for operand, slope in zip(operands_of(node), slopes_of(node)):
                if slope is not OFF and operand in terms:
                    terms[operand].append((gradient, slope))
    return [add_up(source, terms[source]) for source in sources]


def push_forward(
    nodes: Sequence[Node],
    seeds: dict[Node, Gradient],
    slopes_of: Callable[[Node], Iterable[Slope]],
    add_up: Callable[[Node, list[tuple[Gradient, Slope]]], Gradient],
) -> dict[Node, Gradient]:
    """Forward mode: how fast each node moves, if the sources move as fast as their `seeds`. Still ones are left out.

    This is `pull_back` in a mirror: a node's tangent is the sum of its operands' tangents times the slopes.
    """
    tangents = dict(seeds)
    moving = tangents.keys()
    for node in nodes:
        if not moving.isdisjoint(node.operands) and node not in seeds:
            paths = zip(node.operands, slopes_of(node))
            if terms := [
                (tangents[operand], slope) for operand, slope in paths if operand in moving and slope is not OFF
            ]:
                tangents[node] = add_up(node, terms)
    return tangents


def nodes_since(start: int, outputs: Iterable[Node]) -> tuple[list[Node], bool]:
    """The outputs' graph from the serial number `start` on, in forward order, and whether an older Value goes in."""
    nodes = list(dict.fromkeys(outputs))
    found, meets_outside = set(nodes), any(node.serial < start and not node.is_constant for node in nodes)
    for node in nodes:
        for operand in node.operands:
            if operand.serial < start:
                meets_outside = meets_outside or not operand.is_constant
            elif operand not in found:
                found.add(operand)
                nodes.append(operand)
    return sorted(nodes, key=attrgetter("serial")), meets_outside
