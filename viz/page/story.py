"""Runs the backward pass, and records all that the page will show as plain data, which is called a story.

A story has three lists. `nodes` are the graph's nodes in forward order, and the rest of the story refers to a node by
its index there. `steps` are the steps of the backward pass. `views` are the pictures, from views.py. Every number is
text already, so the scripts do no arithmetic. story.js lists all the fields.
"""

from collections.abc import Iterable, Mapping

from ...engine.explain.steps import Step, backward_steps, clean_slate
from ...engine.explain.structure import find_neurons
from ...engine.explain.views import nodes_to_show
from ...engine.explain.wording import Wording
from ...engine.value import Value
from ..diagram.picture import Edge, printable
from .paths import paths_to_each_node, why_stopped
from .questions import question
from .views import too_large, views_of

_MOST_NODES = 3000


def tell(result: Value, precision: int = 4) -> tuple[dict[str, object], list[str]]:
    """The story of `result`, and its steps as lines of text. No gradient changes."""
    return tell_in_order(nodes_to_show(result), precision)


def tell_in_order(
    nodes: list[Value], precision: int = 4, earlier_gradients: Mapping[Value, float] = {}
) -> tuple[dict[str, object], list[str]]:
    """The same for a graph in forward order. The pass adds to the `earlier_gradients` of leaves, if any are given."""
    if len(nodes) > _MOST_NODES:
        raise too_large(f"it has {len(nodes):,} nodes, and the limit is {_MOST_NODES:,}")
    words, index = Wording(nodes, precision), {node: at for at, node in enumerate(nodes)}
    neurons = find_neurons(words)
    neuron_names = {node: printable(neuron.name) for neuron in neurons for node in neuron.nodes}
    with clean_slate(nodes):
        for leaf, gradient in earlier_gradients.items():
            leaf.grad = gradient
        steps = {step.node: step for step in backward_steps(words.result, words)}
        lines = [line for step in steps.values() for line in repr(step).splitlines()]
        paths = paths_to_each_node(words, index, earlier_gradients)
        arithmetic = _arithmetic_on_edges(words, steps.values())
        node_data = [
            {
                "name": printable(words.name(node)),
                "symbol": printable(f"∂{words.piece(node)}"),
                "number": words.number(words.data(node)),
                "derivative": None if node.is_constant else printable(words.derivative(node)),
                "gradient": words.number(node.grad),
                "theirGradient": words.their_gradient(node),
                "isAtFault": words.is_at_fault(node),
                "computation": words.computation(node),
                "operands": [index[operand] for operand in node.operands],
                "neuron": neuron_names.get(node, ""),
                **paths[node],
            }
            for node in nodes
        ]
        step_data = []
        for node in reversed(nodes):
            if node in steps:
                step_data.append(_step_data(steps[node], index, arithmetic))
            elif node.op:  # the engine passes over a node whose gradient is 0, but a reader wants to know why
                note = f"{paths[node]['whyZero']} Anything times 0 is 0, so its operands get nothing from it."
                step_data.append({"node": index[node], "rule": "nothing to send back", "note": note, "updates": []})
        if any(earlier_gradients.values()):  # the steps show those, so a view needs no note about them
            for node in nodes:
                node.grad = 0.0
            words.result.backward()
        story: dict[str, object] = {
            "nodes": node_data,
            "steps": step_data,
            "verdict": words.verdict and f"{words.verdict} The steps on this page are those of a right engine.",
            "views": views_of(words, neurons, index, arithmetic),
        }
        return story, lines


def _arithmetic_on_edges(words: Wording, steps: Iterable[Step]) -> dict[Edge, str]:
    """What each edge's arrow says during its step, such as `6 × 2 = 12`."""
    arithmetic = {}
    for step in steps:
        for update in step.updates:
            local = words.factor(update.local_derivative)
            product = f"{words.number(step.gradient)} × {local} = {words.number(update.added)}"
            arithmetic[step.node, update.position] = "off" if update.is_cut else product
    return arithmetic


def _step_data(step: Step, index: dict[Value, int], arithmetic: dict[Edge, str]) -> dict[str, object]:
    updates = [
        {
            "position": update.position,
            "operand": index[update.operand],
            "line": line,
            "label": arithmetic[step.node, update.position],
            "total": step.words.number(update.after),
            "question": question(step, update),
        }
        for update, line in zip(step.updates, step.lines())
    ]
    stopped, note = [update for update in step.updates if not update.local_derivative], ""
    if len(stopped) == 1:
        cause = why_stopped(step.words, step.node, stopped[0].position, stopped[0].is_cut)
        note = f"{cause[0].upper()}{cause[1:]}."
    return {"node": index[step.node], "rule": step.rule, "note": note, "updates": updates}
