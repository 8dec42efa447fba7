"""A backward pass on a shadow of the graph.

The shadow has the graph's shape but numbers of the caller's choosing, so the same rules and the same
`chain_rule` can run on Values (for higher derivatives) or on symbols (for the compiler). No `.grad` changes.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .backward import chain_rule
from .primitives import Number
from .value import Value


class Gradient:
    """A gradient as the list of (gradient, slope) products that make it up, not yet multiplied or added."""

    __slots__ = ("terms",)

    def __init__(self) -> None:
        self.terms: list[tuple[Number, Number]] = []

    def __iadd__(self, term: tuple[Number, Number]) -> "Gradient":
        self.terms.append(term)
        return self


class _Complete:
    """A gradient that has all its terms. Times a slope, it makes one term of an operand's gradient."""

    __slots__ = ("number",)

    def __init__(self, number: Number) -> None:
        self.number = number

    def __mul__(self, slope: Number) -> tuple[Number, Number]:
        return self.number, slope


class _Shadow:
    __slots__ = ("op", "inputs", "operands", "grad")

    op: Any
    inputs: Sequence[Number]
    operands: list["_Shadow"]
    grad: Any


def pull_back(
    nodes: Sequence[Value],
    sources: Sequence[Value],
    seed: Number,
    inputs_of: Callable[[Value], Sequence[Number]],
    add_up: Callable[[Value, list[tuple[Number, Number]]], Number],
) -> list[Number]:
    """The gradient of the last of `nodes`, which are in forward order, for each of `sources`.

    `seed` is the last node's own gradient. `inputs_of(node)` gives the numbers for its rule, and
    `add_up(node, terms)` turns the (gradient, slope) pairs that reached it into one number.
    """
    shadows = {source: _new_shadow() for source in sources}
    inner_nodes = _downstream(nodes, shadows)
    if nodes[-1] in shadows:
        shadows[nodes[-1]].grad += seed, 1.0

    nowhere = _new_shadow()  # takes the terms for operands that no source affects
    for node in reversed(inner_nodes):
        shadow = shadows.pop(node)
        if shadow.grad.terms:
            shadow.op, shadow.inputs = node.op, inputs_of(node)
            shadow.operands = [shadows.get(operand, nowhere) for operand in node.operands]
            shadow.grad = _Complete(add_up(node, shadow.grad.terms))
            chain_rule(shadow)
            nowhere.grad.terms.clear()
    return [add_up(source, shadows[source].grad.terms) for source in sources]


def _new_shadow() -> _Shadow:
    shadow = _Shadow()
    shadow.grad = Gradient()
    return shadow


def _downstream(nodes: Iterable[Value], shadows: dict[Value, _Shadow]) -> list[Value]:
    """Add a shadow for each node that the ones already in `shadows` affect, and return those nodes."""
    affected = []
    for node in nodes:
        if node not in shadows and not shadows.keys().isdisjoint(node.operands):
            shadows[node] = _new_shadow()
            affected.append(node)
    return affected
