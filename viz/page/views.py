"""Decides which pictures a page has, and turns each into data. On the page a picture is called a view.

The first view is the whole graph, with its neurons folded if it would not read otherwise. Each folded box then gets a
view of its inside, which opens when the reader clicks it. diagram/ makes the pictures, and layout.py places them.
"""

import json
from collections import Counter

from ...engine.core.graph import serial_of
from ...engine.explain.structure import NeuronUse
from ...engine.explain.wording import Wording
from ...engine.value import Value
from .. import colors
from ..diagram.folding import Folding, Group, fold_nothing, single
from ..diagram.labelling import Labeller
from ..diagram.legibility import MOST_BOXES_BY_DEFAULT, is_legible, why_intractable
from ..diagram.neurons import fold_neurons, layers_of
from ..diagram.options import Options
from ..diagram.picture import Box, Edge, Picture
from ..diagram.render import render
from .layout import Layout


def too_large(problem: str) -> ValueError:
    """The error for a graph that is too large for the page."""
    return ValueError(f"this graph is too large to step through: {problem}. Explore a smaller one, or use viz.draw.")


def views_of(
    words: Wording, neurons: list[NeuronUse], index: dict[Value, int], arithmetic: dict[Edge, str]
) -> list[dict[str, object]]:
    """All the views as data. `index` numbers the nodes, and `arithmetic` is what each edge says during its step."""
    whole = _whole_graph(words, neurons)
    if problem := why_intractable(whole):
        raise too_large(problem)
    first_in_layers = {layer[0] for layer in layers_of(neurons)}
    # The key is the box that a view is the inside of, or None for the whole graph.
    layouts: dict[Box | None, Layout] = {None: Layout(whole, words, first_in_layers)}
    use_counts = Counter(operand for node in words.nodes for operand in node.operands)
    for box in whole.boxes:
        if box.role == "folded":
            inside, neuron = _picture(words, _opened(box.group)), box.group.neuron
            if neuron and use_counts[neuron.weights[0]] > 1:
                inside.caption.append(_note_on_shared_weights(neuron, use_counts[neuron.weights[0]]))
            if not why_intractable(inside):
                layouts[box] = Layout(inside, words, first_in_layers, neuron)

    # The DOT has sizes and no text, so neurons of one shape have the same, and Graphviz is asked once for them all.
    sources = [layout.dot(arithmetic) for layout in layouts.values()]
    distinct = list(dict.fromkeys(sources))
    answers = dict(zip(distinct, map(json.loads, render(distinct, "json0"))))
    for layout, source in zip(layouts.values(), sources):
        layout.read_positions(answers[source])
    view_number = {box: number for number, box in enumerate(layouts)}
    return [_view_data(layout, owner, index, view_number) for owner, layout in layouts.items()]


def _picture(words: Wording, folding: Folding) -> Picture:
    return Labeller(folding, words, Options(), names_every_box=True).picture()


def _whole_graph(words: Wording, neurons: list[NeuronUse]) -> Picture:
    """Every op, unless there are neurons to fold and the ops would not read. A lone neuron may run off the screen."""
    ops = fold_nothing(words, words.nodes, neurons)
    if not neurons or len(ops.groups) <= MOST_BOXES_BY_DEFAULT:
        picture = _picture(words, ops)
        if len(neurons) <= 1 or is_legible(picture, "LR"):
            return picture
    return _picture(words, fold_neurons(words, neurons, as_layers=False))


def _opened(group: Group) -> Folding:
    """A box for each of the group's nodes, and for each of their operands."""
    nodes = {value for node in group.nodes for value in (*node.operands, node) if not value.is_constant}
    return Folding([single(node) for node in sorted(nodes, key=serial_of)], is_whole=False)


def _note_on_shared_weights(neuron: NeuronUse, count: int) -> str:
    """Explains why a weight's gradient is not what the one arrow in this view brings."""
    note = f"These weights are used {count} times, once for each row or step. Their gradients add up."
    if not any(node.grad for node in neuron.nodes[1:] or neuron.nodes):
        note += " This use sends them nothing, so what they have comes from the others."
    return note


def _view_data(
    layout: Layout, owner: Box | None, index: dict[Value, int], view_number: dict[Box | None, int]
) -> dict[str, object]:
    """One view, with the fields that story.js lists. It is the inside of the box `owner`, if there is one."""
    picture = layout.picture
    computed_here = set(owner.group.nodes if owner else index)  # an opened box also shows its operands
    boxes = [
        {
            "title": shape.title,
            "fullTitle": box.title,
            "heading": shape.heading,
            "role": box.role,
            "node": index[box.group.shown[0]],
            "members": [index[node] for node in box.group.nodes],
            "isComputedHere": box.group.nodes[0] in computed_here,
            "opens": view_number.get(box),
            "isOff": box.is_off and not box.group.shown[0].grad,
            "isSlim": shape.is_slim,
            "gradientWidth": shape.gradient_width,
            "centre": [shape.x, shape.y],
            "size": [shape.width, shape.height],
        }
        for box, shape in layout.shapes.items()
    ]
    arrows, largest_weight = [], picture.largest_weight
    for arrow, (path, label_at) in zip(picture.arrows, layout.routes):
        source = layout.shapes[arrow.source]
        label = "" if source.is_slim else arrow.label
        arrows.append(
            {
                "source": source.number,
                "target": layout.shapes[arrow.target].number,
                "edges": [[index[node], position] for node, position in arrow.edges],
                "path": path,
                "label": label,
                "labelAt": label_at if label else None,
                "isOff": arrow.is_off,
                "weight": None if arrow.weight is None else colors.of_weight(arrow.weight, largest_weight),
            }
        )
    title = owner.title if owner else ""
    return {"title": title, "notes": picture.caption, "size": layout.size, "boxes": boxes, "arrows": arrows}
