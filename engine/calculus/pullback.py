"""The backward pass on numbers of the caller's choosing: Values for higher derivatives, symbols for the compiler.

It uses the same rules as `backward`, but keeps the gradients to itself, so no `.grad` changes. Each gradient
reaches the caller as terms that are not yet multiplied or added, so that it can choose how to.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..numbers.recorders import OFF, Number
from ..value import Value

Gradient = TypeVar("Gradient")


def pull_back(
    nodes: Sequence[Value],
    sources: Sequence[Value],
    seed: Gradient,
    inputs_of: Callable[[Value], Sequence[Number]],
    add_up: Callable[[Value, list[tuple[Gradient, Number]]], Gradient],
) -> list[Gradient]:
    """The gradient of the last of `nodes`, which are in forward order, for each of `sources`.

    `seed` is the last node's own gradient. `inputs_of(node)` gives the numbers for its rule, and
    `add_up(node, terms)` turns the (gradient, slope) pairs that reached it into one gradient.
    """
    result = nodes[-1]
    terms: dict[Value, list[tuple[Gradient, Number]]] = {source: [] for source in sources}
    affected = []  # by a source; no other node needs a gradient
    for node in nodes:
        if node.op and node not in terms and not terms.keys().isdisjoint(node.operands):
            terms[node] = []
            affected.append((node, node.op.rule))
    if result in terms:
        terms[result].append((seed, 1.0))

    for node, rule in reversed(affected):
        if arrived := terms.pop(node):
            gradient = add_up(node, arrived)
            for operand, slope in zip(node.operands, rule(*inputs_of(node))):
                if slope is not OFF and operand in terms:
                    terms[operand].append((gradient, slope))
    return [add_up(source, terms[source]) for source in sources]
