"""Recognises neurons in a graph by their arithmetic, whether `nn` built them or the user did.

Both `(cg.dot(w, x) + b).tanh()` and `(w1 * x1 + w2 * x2 + b).tanh()` are one neuron: a sum of products in which one
factor is a leaf, with at most one other leaf as the bias, and perhaps an activation.
"""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from itertools import chain

from .. import rules
from ..ops import activations
from ..ops.logits import SOFTMAX
from ..ops.sums import DOT, SUM
from ..value import Value
from .wording import Wording

ACTIVATIONS = frozenset(activations.OPS)


@dataclass(eq=False)
class NeuronUse:
    """One neuron applied to one row: activation(Σ weight × input + bias)."""

    weights: list[Value]
    inputs: list[Value]
    bias: Value | None
    nodes: list[Value]  # its inner nodes, the output first

    @property
    def output(self) -> Value:
        """The node that the rest of the graph uses."""
        return self.nodes[0]

    @property
    def activation(self) -> str:
        """The activation's name."""
        return str(self.output.op) if self.output.op in ACTIVATIONS else "linear"

    @property
    def name(self) -> str:
        """What its weights' labels start with, such as `layer1.neuron0`; empty if they do not say."""
        return str(self.weights[0].label).rpartition(".")[0]


def is_from_softmax(node: Value) -> bool:
    """Whether it is one of softmax's probabilities, as one node or spelled out."""
    return node.op is SOFTMAX or [part.op for part in (node, *node.operands)] == [rules.DIVIDE, rules.EXP, SUM]


def find_neurons(words: Wording, known_inputs: Container[Value] = ()) -> list[NeuronUse]:
    """The neurons in a graph."""
    nodes = words.nodes

    def likeness_to_weights(factors: Sequence[Value]) -> int:
        """From 0 for what cannot be weights, to 3. Of two leaves, only their names can tell which is the weight."""
        if not factors or any(value.op or value.is_constant or value in known_inputs for value in factors):
            return 0
        initial = words.given_name(factors[0]).rpartition(".")[2][:1].lower()
        return {"w": 3, "x": 1}.get(initial, 2)

    uses = Counter(chain.from_iterable([node.operands for node in nodes]))
    activation_of = {node.operands[0]: node for node in nodes if node.op in ACTIVATIONS}
    neurons, examined = [], set()
    for node in reversed(nodes):
        if node.op in (rules.ADD, SUM, DOT) and node not in examined:
            neuron = NeuronUse([], [], None, [])
            is_neuron = _collect_terms(node, neuron, uses, likeness_to_weights)
            activation = activation_of.get(node) if uses[node] == 1 else None
            # Without an activation, it takes a bias and more than `a + b * c` to be a neuron.
            is_substantial = len(neuron.weights) > 1 or neuron.nodes[-1].op is DOT
            is_linear_neuron = neuron.bias is not None and is_substantial
            if is_neuron and neuron.weights and (activation is not None or is_linear_neuron):
                if activation is not None:
                    neuron.nodes.insert(0, activation)
                neurons.append(neuron)
            if is_neuron or len(neuron.nodes) > 8:  # a long sum is not searched again from each of its links
                examined.update(neuron.nodes)
    return neurons[::-1]


def _collect_terms(
    total: Value, neuron: NeuronUse, uses: Counter[Value], likeness_to_weights: Callable[[Sequence[Value]], int]
) -> bool:
    """Fill in `neuron` from the terms of `total`. False if one is neither weight × input nor the bias."""
    pending, fits = [total], True
    while pending:
        term = pending.pop()
        if term.is_constant:
            fits = fits and term.data == 0  # Python's sum() starts from 0
        elif term.op is None:
            fits = fits and neuron.bias is None
            neuron.bias = term
        elif term is not total and uses[term] > 1:
            fits = False
        elif term.op in (rules.ADD, SUM):
            neuron.nodes.append(term)
            pending += reversed(term.operands)
        elif term.op in (rules.MULTIPLY, DOT):
            neuron.nodes.append(term)
            half = len(term.operands) // 2
            weights, inputs = term.operands[:half], term.operands[half:]
            if likeness_to_weights(weights) < likeness_to_weights(inputs):
                weights, inputs = inputs, weights
            fits = fits and likeness_to_weights(weights) > 0 and weights[0] is not inputs[0]
            neuron.weights += weights
            neuron.inputs += inputs
        else:
            fits = False
    return fits
