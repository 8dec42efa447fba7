"""Runs the backward pass, and tells all of it as plain data. Nodes are known by their index. See story.js."""

from ...engine.explain.steps import backward_steps, clean_slate
from ...engine.explain.views import nodes_to_show
from ...engine.explain.wording import Wording
from ...engine.value import Value
from ..diagram.folding import Graph
from ..diagram.picture import printable
from .paths import Paths
from .questions import question
from .views import Views, too_large

_MOST_NODES = 3000

Data = dict[str, object]


def tell(result: Value, precision: int = 4) -> tuple[Data, list[str]]:
    """The story of `result`, and its steps as lines of text."""
    nodes = nodes_to_show(result)
    if len(nodes) > _MOST_NODES:
        raise too_large(f"it has {len(nodes):,} nodes, and the limit is {_MOST_NODES:,}")
    with clean_slate(nodes):
        story = _Story(Wording(nodes, precision))
        return story.as_data(), [line for step in story.steps.values() for line in repr(step).splitlines()]


class _Story:
    def __init__(self, words: Wording) -> None:
        self.nodes, self.words, self.graph = words.nodes, words, Graph(words)
        self.index = {node: index for index, node in enumerate(self.nodes)}
        self.steps = {step.node: step for step in backward_steps(words.result, words)}
        self.paths = Paths(words, self.index)
        self.arithmetic = {
            (step.node, update.position): "off"
            if update.is_cut
            else f"{words.number(step.gradient)} × {words.factor(update.slope)} = {words.number(update.added)}"
            for step in self.steps.values()
            for update in step.updates
        }

    def as_data(self) -> Data:
        words = self.words
        places = {node: printable(neuron.name) for neuron in self.graph.neurons for node in neuron.nodes}
        nodes = [
            {
                "name": printable(words.name(node)),
                "number": words.number(words.data(node)),
                "derivative": None if node.is_constant else printable(words.derivative(node)),
                "gradient": words.number(node.grad),
                "computation": words.computation(node),
                "operands": [self.index[operand] for operand in node.operands],
                "place": places.get(node, ""),
                **self.paths.of(node),
            }
            for node in self.nodes
        ]
        steps = [self._step(node) for node in reversed(self.nodes) if node.op]
        return {"nodes": nodes, "steps": steps, "views": Views(self.graph, self.index, self.arithmetic).as_data()}

    def _step(self, node: Value) -> Data:
        """The engine passes over a node whose gradient is 0. A reader wants to know why."""
        if (step := self.steps.get(node)) is None:
            note = f"{self.paths.why_zero(node)} Any slope times 0 is 0, so its operands get nothing from it."
            return {"node": self.index[node], "rule": "nothing to send back", "note": note, "updates": []}
        updates = [
            {
                "position": update.position,
                "operand": self.index[update.operand],
                "line": line,
                "label": self.arithmetic[node, update.position],
                "total": self.words.number(update.after),
                "question": question(self.words, step, update),
            }
            for update, line in zip(step.updates, step.lines())
        ]
        cuts = [self.paths.why_stopped(node, update.position) for update in step.updates if not update.slope]
        note = f"{cuts[0][0].upper()}{cuts[0][1:]}." if len(cuts) == 1 else ""
        return {"node": self.index[node], "rule": step.rule, "note": note, "updates": updates}
