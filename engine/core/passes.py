"""The chain rule in either direction, on numbers of the caller's choosing: arrays, Values or the compiler's symbols.

Both passes use the same rules as `backward`, but keep their results to themselves, so no `.grad` changes. Each result
reaches the caller as terms that are not yet multiplied or added, so that it can choose how to. For `y = x * x` at 3,
`pull_back` asks `add_up` for the gradient of x with the terms [(1, 3), (1, 3)], one for each path.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

from .node import Node, NodeT
from .numbers import OFF
from .op import LocalDerivatives, Op

Gradient = TypeVar("Gradient")
Local = TypeVar("Local")  # a local derivative


def _has_no_rule(*_: float) -> NoReturn:
    raise TypeError("in a compiled function, differentiate a scan or a pick from a tall table with cg.grad and its kin")


# The op of the nodes that stand for a `cg.scan` while it is being compiled. See compiler/trace/loop_nodes.py.
# Those of compiler/trace/lookups.py have it too, since they also take each pass through by themselves.
LOOP = Op("scan", _has_no_rule, _has_no_rule)


class StepPass(NamedTuple):
    """How a pass goes through the step of such a loop, and how its numbers become Values and back."""

    name: str | None  # passes of one name share their variables, and so record the same thing each time
    run: Callable[..., Any]  # as `pull_back` or `push_forward`, with only the arguments up to `seeds`
    lift: Callable[[Any], Any]
    lower: Callable[[Any], Any]
    scatter: Callable[..., Any] | None = None  # as `Builder.scatter`, if the pass can do that


def in_steps(nodes: Iterable[NodeT]) -> Iterator[NodeT]:
    """The nodes inside the steps of the loops among these."""
    for node in nodes:
        if node.op is LOOP:
            inner = getattr(node, "nodes", ())
            yield from inner
            yield from in_steps(inner)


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
    steps: StepPass | None = None,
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
        arrived = terms.pop(node)
        if arrived and node.op is LOOP:
            for operand, term in cast(Any, node).pull_back(arrived, terms, add_up, steps):
                if operand in terms:
                    terms[operand].append(term)
        elif arrived:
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
    steps: StepPass | None = None,
) -> dict[NodeT, Gradient]:
    """Forward mode: how fast each node moves, if the sources move as fast as their `seeds`. Still ones are left out.

    This is `pull_back` in a mirror: a node's tangent is the sum of its operands' tangents times the local derivatives.
    """
    tangents = dict(seeds)
    moving = tangents.keys()
    for node in nodes:
        if moving.isdisjoint(node.operands) or node in seeds:
            continue
        if node.op is LOOP:
            if (tangent := cast(Any, node).push_forward(tangents, steps)) is not None:
                tangents[node] = tangent
        else:
            paths = zip(node.operands, derivatives_of(node))
            terms = [(tangents[operand], local) for operand, local in paths if operand in moving and local is not OFF]
            if terms:
                tangents[node] = add_up(node, terms)
    return tangents
