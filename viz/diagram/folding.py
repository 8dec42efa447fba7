"""Folds a graph into fewer, larger units: neurons, layers, rows or named arrays. Each unit becomes one box."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from functools import cached_property

from ...engine.explain.structure import NeuronUse, find_neurons
from ...engine.explain.wording import Wording
from ...engine.value import Value
from .names import fold_names
from .rows import fold_rows
from .units import Folding, Unit, counted, single

LEVELS = ("ops", "neurons", "layers", "rows", "names")
_MOST_SHARED_PARAMETERS = 6
_MOST_OPERANDS = 1_000_000  # looking for structure in more would take too long


class Graph:
    """A graph's nodes in forward order, and the ways to fold them."""

    def __init__(self, words: Wording, known_inputs: Container[Value] = ()) -> None:
        self.words, self.nodes, self.result, self._known_inputs = words, words.nodes, words.result, known_inputs

    @cached_property
    def is_searchable(self) -> bool:
        """Whether it is small enough to look for neurons and rows in."""
        return (
            len(self.nodes) * 4 <= _MOST_OPERANDS and sum(len(node.operands) for node in self.nodes) <= _MOST_OPERANDS
        )

    @cached_property
    def neurons(self) -> list[NeuronUse]:
        """Each use of a neuron."""
        return find_neurons(self.words, self._known_inputs) if self.is_searchable else []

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

    @cached_property
    def is_recurrent(self) -> bool:
        """Whether some neuron is fed its own earlier output."""
        maker = {neuron.output: neuron.weights[0] for neuron in self.neurons}
        return any(maker.get(value) is neuron.weights[0] for neuron in self.neurons for value in neuron.inputs)

    def ops(self, nodes: Sequence[Value]) -> Folding:
        """Nothing folded. Constants stand in their formulas, and need no box."""
        units = [single(node) for node in nodes if not node.is_constant or node.label or node in self.words.outputs]
        return Folding(units, clusters=[neuron for neuron in self.neurons if neuron.name or len(self.neurons) > 1])

    def fold(self, level: str) -> Folding | None:
        """The graph at a level above "ops", or None if it has no such parts."""
        if level == "names":
            return fold_names(self.words) if self.is_searchable else None
        if level == "rows":
            in_neurons = {node for neuron in self.neurons for node in neuron.nodes}
            return fold_rows(self.words, in_neurons) if self.is_searchable and len(self.words.outputs) == 1 else None
        return self._by_neurons(level == "layers") if self.neurons else None

    def newest(self, nodes: Sequence[Value], count: int) -> Folding:
        """For a graph with no structure to fold by: its last few nodes, and one box for the rest."""
        values = [node for node in nodes if not node.is_constant]
        rest = Unit("rest", values[:-count], [], counted(len(values) - count, "earlier value"))
        note = (
            f"Only the last {counted(count, 'value')} of {len(values):,} are drawn; the rest are folded into one box."
        )
        return Folding([rest, *map(single, values[-count:])], [note])

    def _by_neurons(self, as_layers: bool) -> Folding:
        units: list[Unit] = []
        parameters = {value for neuron in self.neurons for value in [*neuron.weights, neuron.bias] if value is not None}
        placed, uses = set(parameters), Counter[Value]()
        is_reused = len({neuron.weights[0] for neuron in self.neurons}) < len(self.neurons)
        if is_reused and len(parameters) <= _MOST_SHARED_PARAMETERS and not as_layers:
            return self._by_formulas()
        for layer in self.layers:
            uses[layer[0].weights[0]] += 1
            turn = f", {'step' if self.is_recurrent else 'row'} {uses[layer[0].weights[0]] - 1}" * is_reused
            # The same input for each neuron in turn. It is one leaf, or constants with one number.
            columns = [list(dict.fromkeys(column)) for column in zip(*(neuron.inputs for neuron in layer))]
            new = {index: column for index, column in enumerate(columns) if not (column[0].op or column[0] in placed)}
            inputs = [value for column in new.values() for value in column]
            placed.update(inputs)
            if as_layers and new:
                units.append(
                    Unit("inputs", inputs, [column[0] for column in new.values()], counted(len(new), "input") + turn)
                )
            else:
                for index, column in new.items():
                    is_named = not column[0].is_constant or bool(column[0].label)
                    units.append(
                        single(column[0]) if is_named else Unit("inputs", column, column[:1], f"input {index}{turn}")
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
        return Folding(
            units, [f"Each {'layer' if as_layers else 'neuron'} is folded into one box, with its parameters."]
        )

    def _by_formulas(self) -> Folding:
        """A few parameters that are used again and again get boxes of their own, and each use its formula."""
        piece, neuron_of = self.words.piece, {neuron.output: neuron for neuron in self.neurons}
        inner, units = {node for neuron in self.neurons for node in neuron.nodes}, []
        for node in self.nodes:
            if neuron := neuron_of.get(node):
                inputs = [
                    self.words.factor(x.data) if x.is_constant and not x.label else piece(x) for x in neuron.inputs
                ]
                terms = [f"{piece(weight)} × {x}" for weight, x in zip(neuron.weights, inputs)]
                total = " + ".join(terms + ([] if neuron.bias is None else [piece(neuron.bias)]))
                formula = total if neuron.activation == "linear" else f"{neuron.activation}({total})"
                units.append(Unit("formula", neuron.nodes, [node], formula, neuron))
            elif node not in inner and not node.is_constant:
                units.append(single(node))
        return Folding(
            units, ["Each use of a neuron is folded into one box. A parameter's gradient adds up over its uses."]
        )


def _neuron_unit(neuron: NeuronUse) -> Unit:
    return Unit("neuron", neuron.nodes, [neuron.output], f"{neuron.name or 'neuron'}: {neuron.activation}", neuron)


def _layer_unit(layer: list[NeuronUse]) -> Unit:
    name = layer[0].name.rpartition(".")[0] or "layer"
    title = f"{name}: {counted(len(layer), f'{layer[0].activation} neuron')}"
    return Unit(
        "layer", [node for neuron in layer for node in neuron.nodes], [neuron.output for neuron in layer], title
    )
