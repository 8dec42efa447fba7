"""Finds the neurons of any model by running it once, and compiles a function that gives what each of them puts out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...engine import rules
from ...engine.core.graph import forward_order
from ...engine.explain.structure import find_neurons
from ...engine.explain.wording import Wording
from ...engine.ops.nested import flatten
from ...engine.ops.sums import SUM
from ...engine.value import Value, as_value
from ...nn.modes import predicting
from ...nn.module import memory_of
from ...nn.running import Running
from .problems import Problem, argument_for

MOST_IN_A_COLUMN, MOST_COLUMNS = 12, 9


@dataclass(eq=False)
class Unit:
    """An input, a neuron, or something else that a neuron takes in. `place` says where to find its number."""

    kind: str
    name: str
    column: int
    place: int | None  # among the row's numbers for an input, and otherwise among the nodes that parameters affect
    bias: int | None = None
    edges: list[tuple["Unit", int | None]] = field(default_factory=list)  # each source, and its weight's index


def on_one_row(problem: Problem, row: np.ndarray) -> tuple[list[Value], Any]:
    """The row as labelled constants, and the model's output. A model that needs plain numbers gets those."""
    argument = argument_for(problem.data)
    values = argument.of_values(row.ravel().tolist())
    inputs = flatten(values)
    for value, name in zip(inputs, problem.data.inputs):
        value.label = name
    try:
        return inputs, predicting(problem.model)(values)
    except (TypeError, IndexError):
        return inputs, predicting(problem.model)(row if row.ndim else row.item())


def _graph_of(output: Any) -> list[Value]:
    outputs = list(map(as_value, flatten(output)))
    return forward_order(outputs[0]._apply(SUM, tuple(outputs)))[:-1]


def find_biases(problem: Problem, parameters: list[Value], rows: Iterable[int]) -> set[Value]:
    """The parameters that the model only adds or subtracts, whatever their names are."""
    reached, weights = set[Value](), set[Value]()
    for row in rows:  # a model with an `if` may need several to use all of its parameters
        for node in _graph_of(on_one_row(problem, problem.X[row])[1]):
            reached.add(node)
            if node.op not in (rules.ADD, rules.SUBTRACT, SUM):
                weights.update(node.operands)
        if reached.issuperset(parameters):
            break
    return reached.intersection(parameters) - weights


def _affected(nodes: Sequence[Value], parameters: Sequence[Value]) -> list[Value]:
    """These come in the same order whether the row is of floats, Values or the compiler's symbols."""
    reached, found = set(parameters), []
    for node in nodes:
        if node not in reached and not reached.isdisjoint(node.operands):
            reached.add(node)
            found.append(node)
    return found


class Wiring:
    """`columns` holds the units that are drawn, and `groups` the parameters' indices by layer."""

    def __init__(self, problem: Problem, parameters: list[Value]) -> None:
        inputs, output = on_one_row(problem, problem.X[0])
        nodes = _graph_of(output)
        affected = _affected(nodes, parameters)
        self._places = {node: place for place, node in enumerate(affected)}
        self._indices: dict[Value | None, int] = {parameter: index for index, parameter in enumerate(parameters)}
        self._units = {value: Unit("input", value.label, 0, place) for place, value in enumerate(inputs)}
        self._sources: dict[Value, dict[Unit, None]] = {}
        neurons = {neuron.output: neuron for neuron in find_neurons(Wording(nodes), set(inputs))}
        for node in nodes:
            if neuron := neurons.get(node):
                edges = [
                    (unit, self._indices.get(weight))
                    for weight, x in zip(neuron.weights, neuron.inputs)
                    if (unit := self._unit_for(x))
                ]
                column = 1 + max((unit.column for unit, _ in edges), default=0)
                name = f"{neuron.name or 'neuron'} ({neuron.activation})"
                self._units[node] = Unit(
                    "neuron", name, column, self._places.get(node), self._indices.get(neuron.bias), edges
                )
            self._sources[node] = {self._units[node]: None} if node in self._units else self._sources_of(node)
        for value in flatten(output):
            self._unit_for(as_value(value), "output")

        by_column, groups = defaultdict(list), defaultdict[int, set[int]](set)
        for unit in self._units.values():
            by_column[unit.column].append(unit)
            groups[unit.column] |= {
                index for index in (unit.bias, *(weight for _, weight in unit.edges)) if index is not None
            }
        self.sizes = [len(by_column[column]) for column in sorted(by_column)[:MOST_COLUMNS]]
        self.columns = [by_column[column][:MOST_IN_A_COLUMN] for column in sorted(by_column)[:MOST_COLUMNS]]
        self.columns_left_out = len(by_column) - len(self.columns)
        self.groups = {
            f"layer{at}": sorted(group) for at, group in enumerate(filter(None, map(groups.get, sorted(groups))))
        }
        self.groups = dict(list(self.groups.items())[: MOST_COLUMNS - 1])
        if others := sorted(set(range(len(parameters))).difference(*self.groups.values())):
            self.groups["others" if self.groups else "all"] = others
        self.probed = [unit for column in self.columns[1:] for unit in column if unit.place is not None]
        self._probe = _probe(problem, parameters, [unit.place for unit in self.probed], len(affected))

    def _sources_of(self, node: Value) -> dict[Unit, None]:
        return {unit: None for operand in node.operands for unit in self._sources.get(operand, ())}

    def _unit_for(self, node: Value, name: str = "feature") -> Unit | None:
        """What comes from one unit alone, such as an input that has been scaled, counts as that unit."""
        sources = list(self._sources.get(node, ()))
        if node not in self._units and (
            len(sources) > 1 or (sources and name == "output" and node.op and sources[0].kind == "input")
        ):
            column = 1 + max(unit.column for unit in sources)
            self._units[node] = Unit(
                "computed", name, column, self._places.get(node), edges=[(unit, None) for unit in sources]
            )
        return self._units.get(node) or next(iter(sources), None)

    def probe(self, theta: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the numbers of the units that are `probed`, and the model's outputs."""
        results = self._probe.evaluate(theta.copy(), rows)
        return results[:, : len(self.probed)], results[:, len(self.probed) :]


def _probe(problem: Problem, parameters: list[Value], places: list[Any], count: int) -> Running:
    model = problem.model

    def numbers_inside(x: Any) -> list[Any]:
        output = model(x)
        affected = _affected(_graph_of(output), parameters)
        is_alike = len(affected) == count  # a model with an `if` may be wired otherwise for this row
        return [*(affected[place] if is_alike else 0.0 for place in places), *flatten(output)]

    return Running(predicting(numbers_inside), parameters, memory_of(model), argument_for(problem.data).column_names)
