"""Finds the graphs of a finished run, and tells the story of each as it was at the time.

There is one for each backward pass that was kept, and one for each other result that a variable held. The weights have
moved on since, so their old numbers are put back for as long as it takes to copy the graph and tell its story.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ...engine.core.graph import forward_order
from ...engine.explain.foreign_graphs import Adoption
from ...engine.explain.foreign_nodes import children_of
from ...engine.value import Value, new_node
from ..page.story import tell_in_order
from .log import Entry, Gap, Line, Pass
from .variables import nodes_in, paths_by_id

_MOST_NODES, _MOST_NODES_IN_ALL, _MOST_STORIES = 1500, 4000, 30
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def operands_of(node: Any) -> Any:
    """The operands of a node of anyone's engine."""
    return node.operands if isinstance(node, Value) else children_of(node)


def walk(result: Any) -> list[Any]:
    """A node of anyone's engine, and all that it was computed from."""
    nodes, found = [result], {id(result)}
    for node in nodes:  # the list grows as it is read
        for operand in operands_of(node):
            if id(operand) not in found and hasattr(operand, "grad"):
                found.add(id(operand))
                nodes.append(operand)
    return nodes


@dataclass(eq=False)
class Graph:
    """One result, and what the page shows of it. Without a story it has a `problem`, which says why."""

    result: Any
    nodes: list[Any]  # the script's own. With a story, they are in its order, and None is a number that has no node.
    numbers: dict[int, tuple[Any, Any]]  # the .data and .grad of its leaves at the time, by id
    backward: Pass | None = None
    serials: list[int] = field(default_factory=list)  # when each node was made
    story: dict[str, Any] | None = None
    problem: str = ""


class Graphs:
    """`all` the graphs in order of time, and the `names` of nodes by id."""

    def __init__(self, entries: list[Entry], variables: dict[str, Any]) -> None:
        """The `variables` are the script's globals at its end."""
        self.all: list[Graph] = []
        self.names: dict[int, str] = {}
        self._their_serials: dict[int, int] = {}
        self._find(entries)
        self._name_the_weights(variables)
        self.all.sort(key=lambda graph: self.serial_of(graph.result))

        # If there is not room for all, the first and the last pass matter most.
        passes = [graph for graph in self.all if graph.backward]
        room = _MOST_NODES_IN_ALL
        for count, graph in enumerate(dict.fromkeys([*passes[:1], *passes[-1:], *passes, *self.all])):
            size = len(graph.nodes)
            if size > _MOST_NODES:
                graph.problem = f"This graph has {size:,} nodes, and the page draws at most {_MOST_NODES:,}."
            elif size > room or count >= _MOST_STORIES:
                graph.problem = "The script makes more graphs than one page can hold, and this one is left out."
            else:
                room -= size
                try:
                    self._tell(graph)
                except (ArithmeticError, RuntimeError, TypeError, ValueError) as error:
                    graph.problem = f"This graph cannot be drawn: {str(error).rstrip('.')}."

    def serial_of(self, node: Any) -> int:
        """When a node of anyone's engine was made, or −1 if that is not known."""
        return node.serial if isinstance(node, Value) else self._their_serials.get(id(node), -1)

    def _find(self, entries: list[Entry]) -> None:
        numbers: dict[int, tuple[Any, Any]] = {}
        results: dict[int, tuple[Any, int]] = {}  # each with the length of `history` when it was first held
        history: list[Line | Pass] = []
        for entry in entries:
            if isinstance(entry, Gap):
                history += entry.latest
            elif isinstance(entry, Line | Pass):
                history.append(entry)
            if isinstance(entry, Pass):
                at_the_time = dict(zip(map(id, entry.nodes), entry.numbers))
                self.all.append(Graph(entry.result, walk(entry.result), at_the_time, entry))
            elif isinstance(entry, Line):
                self._their_serials.update((id(node), serial) for node, serial in entry.made)
                for (_, name), copy in entry.variables.items():
                    for path, node in nodes_in(name, copy):
                        self.names.setdefault(id(node), path)
                        if not entry.tool and operands_of(node):
                            results.setdefault(id(node), (node, len(history)))

        shown = {id(node) for graph in self.all for node in graph.nodes}
        others: dict[int, list[Graph]] = {}
        for result, time in sorted(results.values(), key=lambda pair: -self.serial_of(pair[0])):
            if id(result) not in shown and len(shown) < 100 * _MOST_NODES_IN_ALL:
                graph = Graph(result, walk(result), {})
                shown.update(map(id, graph.nodes))
                others.setdefault(time, []).append(graph)
        for time, entry in enumerate(history, 1):
            numbers.update(zip(map(id, entry.nodes), entry.numbers))
            for graph in others.get(time, ()):
                graph.numbers = {id(node): numbers[id(node)] for node in graph.nodes if id(node) in numbers}
                self.all.append(graph)

    def _name_the_weights(self, variables: dict[str, Any]) -> None:
        """A weight inside a model is better called `model.w[0]` than p, which a loop has called all of them."""
        counts = Counter(self.names.values())
        paths = paths_by_id({name: held for name, held in list(variables.items()) if counts[name] <= 1})
        for leaf in {leaf for graph in self.all if graph.backward for leaf in graph.backward.earlier}:
            if leaf in paths and counts[self.names.get(leaf, "")] != 1:
                self.names[leaf] = paths[leaf]

    def _tell(self, graph: Graph) -> None:
        earlier = graph.backward.earlier if graph.backward else {}
        with _as_it_was(graph, earlier):
            adoption = Adoption()
            result = adoption(graph.result)
            original_of = {adoption(node): node for node in graph.nodes}

            serials: dict[Value, int] = {}
            for node in forward_order(result):
                own = self.serial_of(original_of[node]) if node in original_of else -1
                serials[node] = max([own, *(serials[operand] for operand in node.operands)])
            nodes = sorted(serials, key=serials.__getitem__)
            originals = [original_of.get(node) for node in nodes]

            names = self._distinct_names(originals)
            if graph.backward and result is not graph.result:
                for node, name in zip(nodes, names):
                    node.label = name  # for the verdict on their backward pass
                adoption.with_comparison(graph.result)

            copies: dict[Value, Value] = {}
            gradients = {}
            for node, original, name in zip(nodes, originals, names):
                operands = tuple(copies[operand] for operand in node.operands)
                copy = copies[node] = new_node(node.data, node.op, operands, node.inputs)
                copy.label, copy.is_constant = name, node.is_constant and not name
                gradients[copy] = float(earlier.get(id(original)) or 0.0)
                if node is not original:  # Adoption has marked what is wrong in their backward pass
                    vars(copy).update(vars(node))
                    if "_their_grad" in vars(copy):
                        vars(copy)["_their_grad"] += gradients[copy]
            graph.story, _ = tell_in_order(list(copies.values()), earlier_gradients=gradients)
        graph.nodes, graph.serials = originals, [serials[node] for node in nodes]

    def _distinct_names(self, nodes: list[Any]) -> list[str]:
        """Each node's label or variable. Nodes that one variable held in turn are numbered, as in total₁ and total₂."""
        names = [str(getattr(node, "label", "") or self.names.get(id(node), "")) for node in nodes]
        counts, so_far = Counter(names), Counter[str]()
        for index, name in enumerate(names[:-1]):
            if name and counts[name] > 1:
                so_far[name] += 1
                names[index] += str(so_far[name]).translate(_SUBSCRIPTS)
        return names


@contextmanager
def _as_it_was(graph: Graph, earlier: dict[int, Any]) -> Iterator[None]:
    """Within this, the nodes have their numbers of that time, and only the gradients that this one pass gave them."""
    saved = [(node, node.data, node.grad) for node in graph.nodes if id(node) in graph.numbers]
    try:
        for node, _, _ in saved:
            node.data, gradient = graph.numbers[id(node)]
            node.grad = (gradient or 0.0) - (earlier.get(id(node)) or 0.0)
        yield
    finally:
        for node, data, gradient in saved:
            node.data, node.grad = data, gradient
