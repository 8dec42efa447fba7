"""Folds a graph at the levels "neurons" and "layers". engine/explain/structure.py has already found the neurons.

A neuron's box swallows its weights and bias, and the arrows from its inputs show the weights. A neuron that is used
for several rows, or for several steps of a recurrence, gets a box for each use.
"""

from collections import Counter, defaultdict

from ...engine.explain.structure import NeuronUse
from ...engine.explain.wording import Wording
from ...engine.value import Value
from .folding import Folding, Group, counted, single

_MOST_SHARED_PARAMETERS = 6


def layers_of(neurons: list[NeuronUse]) -> list[list[NeuronUse]]:
    """The neurons, gathered by their inputs. Two rows that happen to have equal numbers stay apart."""
    layers, earlier_uses = defaultdict(list), Counter[Value]()
    for neuron in neurons:
        # Code written by hand makes a new constant each time that it uses a plain input, so those go by their number.
        inputs = tuple(value.data if value.is_constant else id(value) for value in neuron.inputs)
        first_weight = neuron.weights[0]  # the uses of one neuron have this in common
        layers[inputs, earlier_uses[first_weight]].append(neuron)
        earlier_uses[first_weight] += 1
    return list(layers.values())


def layer_name(neuron: NeuronUse) -> str:
    """`layer1` for the neuron `layer1.neuron0`."""
    return neuron.name.rpartition(".")[0] or "layer"


def _distinct_layers(neurons: list[NeuronUse]) -> dict[Value, tuple[str, list[NeuronUse]]]:
    """A name and one use of each layer, by its first weight, which all its uses share."""
    layers = {layer[0].weights[0]: layer for layer in layers_of(neurons)}
    return {
        weight: (layer_name(layer[0]) if layer[0].name or len(layers) == 1 else f"layer{number}", layer)
        for number, (weight, layer) in enumerate(layers.items())
    }


def parameter_arrays(neurons: list[NeuronUse]) -> list[Group]:
    """For each layer, however often it is used, a group for its matrix of weights and one for its biases."""
    groups = []
    for name, layer in _distinct_layers(neurons).values():
        weights = [weight for neuron in layer for weight in neuron.weights]
        shape = len(layer), len(layer[0].weights)
        groups.append(Group("parameters", weights, weights, f"{name}.weights", shape=shape))
        if biases := [neuron.bias for neuron in layer if neuron.bias is not None]:
            groups.append(Group("parameters", biases, biases, f"{name}.biases", shape=(len(biases),)))
    return groups


def is_recurrent(neurons: list[NeuronUse]) -> bool:
    """Whether some neuron is fed its own earlier output."""
    first_weight_of = {neuron.output: neuron.weights[0] for neuron in neurons}
    return any(first_weight_of.get(value) is neuron.weights[0] for neuron in neurons for value in neuron.inputs)


def fold_neurons(words: Wording, neurons: list[NeuronUse], as_layers: bool) -> Folding:
    """A box for each use of a neuron or of a layer, and for each node that is part of none."""
    parameters = {value for neuron in neurons for value in [*neuron.weights, neuron.bias] if value is not None}
    in_neurons = {node for neuron in neurons for node in neuron.nodes}
    is_reused = len({neuron.weights[0] for neuron in neurons}) < len(neurons)
    if is_reused and len(parameters) <= _MOST_SHARED_PARAMETERS and not as_layers:
        return _fold_to_formulas(words, neurons, in_neurons)

    groups, placed, earlier_uses = [], parameters | in_neurons, Counter[Value]()
    one_use, distinct_layers = "step" if is_recurrent(neurons) else "row", _distinct_layers(neurons)
    for layer in layers_of(neurons):
        first = layer[0]
        which_use = f", {one_use} {earlier_uses[first.weights[0]]}" if is_reused else ""
        earlier_uses[first.weights[0]] += 1
        groups += _input_groups(layer, placed, which_use, as_layers)
        if as_layers:
            nodes = [node for neuron in layer for node in neuron.nodes]
            name, _ = distinct_layers[first.weights[0]]
            title = f"{name}{which_use}: {counted(len(layer), f'{first.activation} neuron')}"
            groups.append(
                Group("layer", nodes, [neuron.output for neuron in layer], title, is_a_step=one_use == "step")
            )
        else:
            for neuron in layer:
                title = f"{neuron.name or 'neuron'}: {neuron.activation}"
                groups.append(Group("neuron", neuron.nodes, [neuron.output], title, neuron))

    penalty = []  # the ops on the parameters alone, whose operands have no boxes to draw arrows from
    for node in words.nodes:
        if node not in placed and not node.is_constant:
            operands = [operand for operand in node.operands if not operand.is_constant]
            if operands and parameters.issuperset(operands):
                penalty.append(node)
                parameters.add(node)
            else:
                groups.append(single(node))
    if penalty:
        groups.append(Group("total", penalty, penalty[-1:], f"{counted(len(penalty), 'op')} on the parameters alone"))
    return Folding(groups, [f"Each {'layer' if as_layers else 'neuron'} is folded into one box, with its parameters."])


def _input_groups(layer: list[NeuronUse], placed: set[Value], which_use: str, as_one: bool) -> list[Group]:
    """The boxes for the leaves that go into a layer and are not `placed` yet. They are then added to that set."""
    # An input is one leaf that all the neurons share, or else a constant for each neuron, all with the same number.
    copies_of = {
        index: list(dict.fromkeys(copies))
        for index, copies in enumerate(zip(*(neuron.inputs for neuron in layer)))
        if not copies[0].op and copies[0] not in placed
    }
    leaves = [leaf for copies in copies_of.values() for leaf in copies]
    placed.update(leaves)
    if as_one and leaves:
        shown = [copies[0] for copies in copies_of.values()]
        return [Group("inputs", leaves, shown, counted(len(shown), "input") + which_use)]
    return [
        Group("inputs", copies, copies[:1], f"input {index}{which_use}") if _is_plain(copies[0]) else single(copies[0])
        for index, copies in copies_of.items()
    ]


def _fold_to_formulas(words: Wording, neurons: list[NeuronUse], in_neurons: set[Value]) -> Folding:
    """For a few parameters that are used again and again. Each gets a box, and each use shows as `tanh(w × 2 + b)`."""
    neuron_of, groups = {neuron.output: neuron for neuron in neurons}, []
    for node in words.nodes:
        if neuron := neuron_of.get(node):
            parts = [
                f"{words.piece(weight)} × {words.factor(value.data) if _is_plain(value) else words.piece(value)}"
                for weight, value in zip(neuron.weights, neuron.inputs)
            ]
            if neuron.bias is not None:
                parts.append(words.piece(neuron.bias))
            total = " + ".join(parts)
            formula = total if neuron.activation == "linear" else f"{neuron.activation}({total})"
            groups.append(Group("formula", neuron.nodes, [node], formula, neuron, is_a_step=True))
        elif node not in in_neurons and not node.is_constant:
            groups.append(single(node))
    note = "Each use of a neuron is folded into one box. A parameter's gradient adds up over its uses."
    return Folding(groups, [note])


def _is_plain(value: Value) -> bool:
    """Whether it is a plain number, with no name to be called by."""
    return value.is_constant and not value.label
