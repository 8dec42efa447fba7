"""Folds a graph into fewer, larger units: neurons, layers or rows. Each unit becomes one box."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..engine import rules
from ..engine.structure import NeuronUse, find_neurons
from ..engine.value import Value

LEVELS = ("ops", "neurons", "layers", "rows")
_ROWS_SHOWN = 4
_MOST_PARAMETER_BOXES = 6
_MOST_OPERANDS = 1_000_000  # looking for structure in more would take too long


@dataclass(eq=False)
class Unit:
    """Some nodes, and those among them whose numbers the box shows. A "value" is one node as it is."""

    kind: str
    nodes: list[Value]
    shown: list[Value]
    title: str = ""
    neuron: NeuronUse | None = None


@dataclass
class Folding:
    """The units, and a sentence that says what was folded."""

    units: list[Unit]
    note: str = ""
    clusters: list[NeuronUse] = field(default_factory=list)  # neurons to draw a frame around


def single(node: Value) -> Unit:
    """A node as it is."""
    return Unit("value", [node], [node])


def counted(count: int, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Graph:
    """A graph's nodes in forward order, and the ways to fold them."""

    def __init__(self, nodes: list[Value]) -> None:
        self.nodes, self.result = nodes, nodes[-1]

    @cached_property
    def is_searchable(self) -> bool:
        """Whether it is small enough to look for neurons and rows in."""
        return (
            len(self.nodes) * 4 <= _MOST_OPERANDS and sum(len(node.operands) for node in self.nodes) <= _MOST_OPERANDS
        )

    @cached_property
    def neurons(self) -> list[NeuronUse]:
        """Each use of a neuron."""
        return find_neurons(self.nodes) if self.is_searchable else []

    @cached_property
    def layers(self) -> list[list[NeuronUse]]:
        """The neurons that have the same inputs."""
        layers, times_seen = defaultdict(list), Counter[Value]()
        for neuron in self.neurons:
            # Code written by hand makes a new constant each time that it uses a plain input.
            inputs = tuple(value.data if value.is_constant else id(value) for value in neuron.inputs)
            layers[inputs, times_seen[neuron.weights[0]]].append(neuron)
            times_seen[neuron.weights[0]] += 1
        return list(layers.values())

    def ops(self, nodes: Sequence[Value]) -> Folding:
        """Nothing folded. Constants stand in their formulas, and need no box."""
        units = [single(node) for node in nodes if not node.is_constant or node.label or node is self.result]
        return Folding(units, clusters=[neuron for neuron in self.neurons if neuron.name or len(self.neurons) > 1])

    def fold(self, level: str) -> Folding | None:
        """The graph at a level above "ops", or None if it has no such parts."""
        if level == "rows":
            return self._by_rows() if self.is_searchable else None
        return self._by_neurons(level == "layers") if self.neurons else None

    def newest(self, nodes: Sequence[Value], count: int) -> Folding:
        """For a graph with no structure to fold by: its last few nodes, and one box for the rest."""
        values = [node for node in nodes if not node.is_constant]
        rest = Unit("rest", values[:-count], [], counted(len(values) - count, "earlier value"))
        note = (
            f"Only the last {counted(count, 'value')} of {len(values):,} are drawn; the rest are folded into one box."
        )
        return Folding([rest, *map(single, values[-count:])], note)

    def _by_neurons(self, as_layers: bool) -> Folding:
        units: list[Unit] = []
        parameters = {value for neuron in self.neurons for value in [*neuron.weights, neuron.bias] if value is not None}
        placed = set(parameters)
        for layer in self.layers:
            # The same input for each neuron in turn. It is one leaf, or constants with one number.
            columns = [list(dict.fromkeys(column)) for column in zip(*(neuron.inputs for neuron in layer))]
            columns = [column for column in columns if not column[0].op and column[0] not in placed]
            placed.update(value for column in columns for value in column)
            if as_layers and columns:
                inputs = [value for column in columns for value in column]
                units.append(Unit("inputs", inputs, [column[0] for column in columns], counted(len(columns), "input")))
            else:
                for index, column in enumerate(columns):
                    units.append(
                        Unit("inputs", column, column[:1], f"input {index}")
                        if column[0].is_constant
                        else single(column[0])
                    )
            units += [_layer_unit(layer)] if as_layers else list(map(_neuron_unit, layer))
        placed.update(node for neuron in self.neurons for node in neuron.nodes)

        penalty: list[Value] = []
        for node in self.nodes:
            if node not in placed and not node.is_constant:
                operands = [operand for operand in node.operands if not operand.is_constant]
                if operands and parameters.issuperset(operands):
                    penalty.append(node)
                    parameters.add(node)
                else:
                    units.append(single(node))
        if penalty:
            units.append(Unit("total", penalty, penalty[-1:], f"{counted(len(penalty), 'op')} on the parameters alone"))
        return Folding(units, f"Each {'layer' if as_layers else 'neuron'} is folded into one box, with its parameters.")

    def _by_rows(self) -> Folding | None:
        spine, terms = self._summation()
        parts = _connected_parts(terms)
        leaves_of = [{operand: None for node in part for operand in node.operands if not operand.op} for part in parts]
        sharers = Counter(leaf for leaves in leaves_of for leaf in leaves)
        rows, others = [], []
        for part, leaves in zip(parts, leaves_of):
            has_data = len(part) > 2 and any(sharers[leaf] == 1 for leaf in leaves)
            if has_data:
                rows.append(part)
            else:
                others += part
        if len(rows) < 2:
            return None

        shared = sorted(
            (leaf for leaf, count in sharers.items() if count > 1 and not leaf.is_constant),
            key=lambda leaf: leaf.serial,
        )
        units = _parameter_units(shared)
        alone = len(rows) if len(rows) <= _ROWS_SHOWN + 1 else _ROWS_SHOWN
        units += [
            Unit("row", row, row[-1:], f"row {index}: {counted(len(row), 'op')}")
            for index, row in enumerate(rows[:alone])
        ]
        if more := rows[alone:]:
            units.append(
                Unit(
                    "row", [node for row in more for node in row], [row[-1] for row in more], f"{len(more):,} more rows"
                )
            )
        if others:
            units.append(Unit("total", others, [], f"{counted(len(others), 'op')} on the parameters alone"))
        units.append(Unit("total", spine, [self.result], f"{counted(len(rows), 'row')}, added up"))
        return Folding(units, f"Each of the {len(rows):,} rows is folded into one box, and so is their adding up.")

    def _summation(self) -> tuple[list[Value], list[Value]]:
        """The additions and scalings at the top of the graph, and the terms that they add up."""
        spine, terms, pending, seen = [], [], [self.result], {self.result}
        in_neurons = {node for neuron in self.neurons for node in neuron.nodes}
        while pending:
            node = pending.pop()
            operands = [operand for operand in node.operands if not operand.is_constant]
            is_scaling = node.op in (rules.MULTIPLY, rules.DIVIDE, rules.NEGATE, rules.SQRT) and len(operands) == 1
            # A term such as 1 − y × score has a constant in it, and belongs to its row. The 0 of sum() does not count.
            is_sum = node.op in (rules.ADD, rules.SUM) and not any(
                value.is_constant and value.data for value in node.operands
            )
            if (is_sum or is_scaling) and node not in in_neurons and all(operand.op for operand in operands):
                spine.append(node)
                pending += [operand for operand in operands if operand not in seen]
                seen.update(operands)
            else:
                terms.append(node)
        return spine, terms


def _neuron_unit(neuron: NeuronUse) -> Unit:
    return Unit("neuron", neuron.nodes, [neuron.output], f"{neuron.name or 'neuron'}: {neuron.activation}", neuron)


def _layer_unit(layer: list[NeuronUse]) -> Unit:
    name = layer[0].name.rpartition(".")[0] or "layer"
    title = f"{name}: {counted(len(layer), f'{layer[0].activation} neuron')}"
    return Unit(
        "layer", [node for neuron in layer for node in neuron.nodes], [neuron.output for neuron in layer], title
    )


def _parameter_units(parameters: list[Value]) -> list[Unit]:
    if len(parameters) <= _MOST_PARAMETER_BOXES:
        return list(map(single, parameters))
    by_layer = defaultdict(list)
    for parameter in parameters:
        by_layer[".".join(str(parameter.label).split(".")[:-2])].append(parameter)
    groups = by_layer if len(by_layer) <= _MOST_PARAMETER_BOXES else {"": parameters}
    return [
        Unit("parameters", group, group, f"{name}{': ' * bool(name)}{counted(len(group), 'parameter')}")
        for name, group in groups.items()
    ]


def _connected_parts(terms: list[Value]) -> list[list[Value]]:
    """The inner nodes under each term, oldest first. Terms that share an inner node are one part."""
    part_of: dict[Value, list[Value]] = {}
    for term in terms:
        part: list[Value] = []
        pending = [term]
        while pending:
            node = pending.pop()
            other = part_of.get(node)
            if other is None:
                part_of[node] = part
                part.append(node)
                pending += [operand for operand in node.operands if operand.op]
            elif other is not part:
                smaller, part = sorted([part, other], key=len)
                part_of.update(dict.fromkeys(smaller, part))
                part += smaller
    parts = [
        sorted(part, key=lambda node: node.serial) for part in {id(part): part for part in part_of.values()}.values()
    ]
    return sorted(parts, key=lambda part: part[0].serial)
