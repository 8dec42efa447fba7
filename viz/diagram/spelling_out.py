"""Makes a folding by neurons or layers readable on its own, as a diagram has to be. On the page a box opens instead.

Each neuron's box lists its weights and its bias, and each layer gets boxes for them. The ops after the last neuron,
which seldom have names, become one box with a formula such as `L = (output − 1)²`.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from ...engine.core.graph import walk_back
from ...engine.explain.structure import NeuronUse
from ...engine.explain.wording import Wording
from ...engine.value import Value
from .folding import Folding, Group, Parameter, single
from .formulas import Formulas, Named
from .neurons import parameter_arrays


def spelled_out(folding: Folding, words: Wording, neurons: list[NeuronUse]) -> Folding:
    """The same folding with its parameters shown, and with formulas in place of ops that have no names."""
    groups = folding.groups
    if any(group.kind == "layer" for group in groups):
        groups = [*parameter_arrays(neurons), *groups]
        note = "Each layer is folded into one box. Each of its neurons has one row of the weights."
    elif any(group.kind == "neuron" for group in groups):
        groups = _with_parameters(groups, words)
        note = "Each neuron's sum adds up its weights times their inputs, and its bias. Its activation comes after."
    else:
        return folding
    notes = [note]
    if len({neuron.weights[0] for neuron in neurons}) < len(neurons):
        notes.append("A parameter's gradient adds up over all its uses.")

    used_outside = {operand for group in groups if group.kind == "value" for operand in group.shown[0].operands}
    outputs = [use.output for use in neurons if use.output in used_outside and not words.given_name(use.output)]
    stem = "output′" if any(words.given_name(node).startswith("output") for node in words.nodes) else "output"
    names = {node: f"{stem}[{index}]" if len(outputs) > 1 else stem for index, node in enumerate(outputs)}
    for group in groups:
        if group.kind == "total" and not words.given_name(group.shown[0]):
            names[group.shown[0]] = "penalty"
    return Folding(
        _with_formulas(groups, words, names, (stem, np.array(outputs, object).squeeze())), notes, names=names
    )


def _with_parameters(groups: list[Group], words: Wording) -> list[Group]:
    """Each neuron's group with a list of its parameters, which says what each weight multiplies."""
    numbers: dict[Value, int] = {}  # for neurons that have no names. The uses of one have the same first weight.
    called = {node: group.title.partition(",")[0] for group in groups if group.kind == "inputs" for node in group.nodes}
    listed = []
    for group in groups:
        if neuron := group.neuron:
            title = neuron.name or f"neuron{numbers.setdefault(neuron.weights[0], len(numbers))}"
            inputs = [called.get(value) or words.piece(value) for value in neuron.inputs]
            short_inputs = [name.rpartition(".")[2] if ".neuron" in name else name for name in inputs]
            if len(set(short_inputs)) == len(inputs):  # the arrows show which layer is meant
                inputs = short_inputs
            terms = [(f"w{at}", weight, f"× {inputs[at]}") for at, weight in enumerate(neuron.weights)]
            if neuron.bias is not None:
                terms.append(("b", neuron.bias, "bias"))
            parameters = [
                Parameter(words.given_name(value).removeprefix(f"{neuron.name}.") or default, value, use)
                for default, value, use in terms
            ]
            called[neuron.output] = words.given_name(neuron.output) or title
            group = replace(group, title=f"{title}: {neuron.activation}", parameters=parameters)
        listed.append(group)
    return listed


def _with_formulas(groups: list[Group], words: Wording, names: dict[Value, str], outputs: Named) -> list[Group]:
    """Each op that has no name and only one use, and that no neuron uses, joins the box of the op that uses it."""
    singles = [group.shown[0] for group in groups if group.kind == "value" and group.is_computed]
    use_counts = Counter(operand for node in words.nodes for operand in node.operands)
    joining = {
        operand
        for operand in set(singles).intersection(operand for node in singles for operand in node.operands)
        if use_counts[operand] == 1 and not words.given_name(operand) and operand not in words.outputs
    }
    ends = {operand for node in singles for operand in node.operands if not operand.is_constant} - joining
    named = [(names.get(node) or words.name(node), np.array(node, object)) for node in ends]
    formulas = Formulas(words, [*named, outputs])

    result = []
    for group in groups:
        if group.kind != "value" or not group.is_computed:
            result.append(group)
        elif (last := group.shown[0]) not in joining:
            before, _ = walk_back(last.operands, stops_at=lambda node: node not in joining)
            nodes, formula = [*reversed(before), last], before and formulas.of(np.array(last, object))
            result += [Group("expression", nodes, [last], formula)] if formula else map(single, nodes)
    return result
