"""Finds the units and edges to draw for any model, by running it on one row and reading the computation graph.

A unit is an input, a neuron, or a value that is computed from several units in some other way. Whatever comes from one
unit alone counts as that unit. So in `tanh(w0 * (x0 / 5) + w1 * (x0 * x1) + b)`, the neuron has one edge from the input
x0, and one from a unit for `x0 * x1`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from ...engine import rules
from ...engine.core.graph import forward_order
from ...engine.explain.structure import find_neurons
from ...engine.explain.wording import Wording
from ...engine.ops.nested import flatten
from ...engine.ops.sums import SUM
from ...engine.value import Value, as_value
from ...nn.running import Running
from .problems import Problem

_MOST_IN_A_COLUMN, _MOST_COLUMNS = 12, 9


@dataclass(eq=False)
class Unit:
    """A box in the drawing of the network. Its `bias`, and the weight of each edge, is a parameter's index."""

    name: str
    edges: Sequence[tuple["Unit", int | None]] = ()  # each with its source and its weight
    column: int = 0  # the inputs are in column 0
    place: int | None = None  # of its node among those that parameters affect
    bias: int | None = None


class Wiring:
    """`columns` holds the units that are drawn, and `sizes` counts each column with those that are not.

    `groups` has the parameters' indices by layer, and `probed` the units whose values `probe` gives.
    """

    def __init__(self, problem: Problem) -> None:
        inputs, output = problem.forward(0)
        nodes = _graph_of(output)
        self._places = {node: place for place, node in enumerate(_affected(nodes, problem.parameters))}
        self._units = {value: Unit(value.label) for value in inputs}
        self._sources: dict[Value, list[Unit]] = {}  # the nearest units that each node is computed from
        index_of: dict[Value | None, int] = {parameter: index for index, parameter in enumerate(problem.parameters)}
        neurons = {neuron.output: neuron for neuron in find_neurons(Wording(nodes), set(inputs))}
        for node in nodes:
            if neuron := neurons.get(node):
                ends = zip(map(self._unit_for, neuron.inputs), map(index_of.get, neuron.weights))
                edges = [(source, weight) for source, weight in ends if source]
                name = f"{neuron.name or 'neuron'} ({neuron.activation})"
                self._add_unit(node, name, edges, index_of.get(neuron.bias))
            sources = (unit for operand in node.operands for unit in self._sources[operand])
            self._sources[node] = [self._units[node]] if node in self._units else list(dict.fromkeys(sources))
        for value in flatten(output):
            self._unit_for(as_value(value), is_an_output=True)

        column_of = attrgetter("column")
        columns = [list(units) for _, units in groupby(sorted(self._units.values(), key=column_of), column_of)]
        self.sizes = [len(column) for column in columns[:_MOST_COLUMNS]]
        self.columns = [column[:_MOST_IN_A_COLUMN] for column in columns[:_MOST_COLUMNS]]
        self.columns_left_out = len(columns) - len(self.columns)
        layers = list(filter(None, map(_parameters_of, columns)))[: _MOST_COLUMNS - 1]
        self.groups = {f"layer{at}": layer for at, layer in enumerate(layers)}
        if others := sorted(set(index_of.values()).difference(*layers)):
            self.groups["others" if layers else "all"] = others
        self.probed = [unit for column in self.columns for unit in column if unit.place is not None]
        self._probe = _probe_for(problem, [unit.place for unit in self.probed], len(self._places))

    def _add_unit(self, node: Value, name: str, edges: list[tuple[Unit, int | None]], bias: int | None = None) -> None:
        column = 1 + max((source.column for source, _ in edges), default=0)
        self._units[node] = Unit(name, edges, column, self._places.get(node), bias)

    def _unit_for(self, node: Value, is_an_output: bool = False) -> Unit | None:
        """The unit that stands for a node, which is added if need be. A constant has none."""
        sources = self._sources.get(node)
        if not sources:
            return None
        # An output that is computed straight from one input needs a unit too, or there would be nothing to draw.
        if node not in self._units and (len(sources) > 1 or (is_an_output and sources[0].column == 0)):
            self._add_unit(node, "output" if is_an_output else "feature", [(source, None) for source in sources])
        return self._units.get(node, sources[0])

    def probe(self, theta: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
        """Two arrays with a row for each of `rows`: the values of the `probed` units, and the model's outputs."""
        return np.hsplit(self._probe.evaluate(theta.copy(), rows), [len(self.probed)])


def find_biases(problem: Problem, rows: Iterable[int]) -> set[Value]:
    """The parameters that the model only adds or subtracts, whatever their names are."""
    reached, weights = set[Value](), set[Value]()
    for row in rows:  # A model with an `if` may need several rows to use all of its parameters.
        for node in _graph_of(problem.forward(row)[1]):
            reached.add(node)
            if node.op not in (rules.ADD, rules.SUBTRACT, SUM):
                weights.update(node.operands)
        if reached.issuperset(problem.parameters):
            break
    return reached.intersection(problem.parameters) - weights


def _graph_of(output: Any) -> list[Value]:
    return forward_order(*map(as_value, flatten(output)))


def _parameters_of(units: list[Unit]) -> list[int]:
    indices = {unit.bias for unit in units} | {weight for unit in units for _, weight in unit.edges}
    return sorted(index for index in indices if index is not None)


def _affected(nodes: list[Value], parameters: list[Value]) -> list[Value]:
    """The nodes that depend on a parameter. Their order is the same for a row of floats, Values or symbols."""
    reached, found = set(parameters), []
    for node in nodes:
        if node not in reached and not reached.isdisjoint(node.operands):
            reached.add(node)
            found.append(node)
    return found


def _probe_for(problem: Problem, places: list[Any], count: int) -> Running:
    """Runs the model, and gives the values at these places among its `count` affected nodes before its outputs."""
    model, parameters = problem.model, problem.parameters

    def values_inside(x: Any) -> list[Any]:
        output = model(x)
        affected = _affected(_graph_of(output), parameters)
        is_alike = len(affected) == count  # A model with an `if` may be wired otherwise for this row.
        return [affected[place] if is_alike else 0.0 for place in places] + flatten(output)

    return problem.runner_for(values_inside)
