"""Draws a model as the familiar network of circles, with a line for each weight.

The model is first read into columns. `Sequential(Layer(2, 3), cg.relu, my_function)` has three: its two inputs, its
three neurons with the note "then relu", and a box for the function.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product

from ...engine.explain.wording import Wording
from ...engine.ops.registry import FUNCTIONS
from ...nn import MLP, Dropout, Layer, LinearRegression, LogisticRegression, Module, Neuron, Sequential, Standardize
from .. import colors
from .dot import Digraph, label, label_on_a_line, new_graph, side_to_side, text, with_caption
from .folding import counted
from .options import Options
from .picture import BLANK, printable

_MOST_CIRCLES = 16
_MOST_LAYERS = 24
_MOST_WEIGHT_LABELS = 8  # beside lines that do not cross
_MOST_CROSSING_SOURCES = 3  # in a column, for its crossing lines to have labels
_GAP_FOR_LABELS = 2.8  # inches


@dataclass
class _Column:
    """Either circles for `neurons`, or boxes with `names` in them."""

    heading: str
    neurons: Sequence[Neuron] = ()
    names: Sequence[str] = ()
    is_a_function: bool = False
    notes: list[str] = field(default_factory=list)  # what is done to each of its numbers afterwards

    def __len__(self) -> int:
        return len(self.neurons or self.names)


def network_dot(model: object, options: Options) -> str:
    """The DOT of a Neuron, a Layer, an MLP, a Sequential or a fitted regression."""
    words, direction, is_blank = Wording([], options.precision), options.direction or "LR", "values" in options.hidden
    columns = _columns(model, words)
    depth = len(columns) - 1
    if depth > _MOST_LAYERS:
        raise ValueError(f"cannot draw {depth} layers legibly; the limit is {_MOST_LAYERS}. Draw some of them.")
    most = _MOST_CIRCLES if depth <= 6 else _MOST_CIRCLES // 2
    ids = [  # of the circles and boxes that are drawn; a column that is cut short keeps one place for "12 more"
        [f"n{at}_{index}" for index in range(len(column) if len(column) <= most else most - 1)]
        for at, column in enumerate(columns)
    ]
    weights = [
        (source, target, weight.data, len(sources))
        for column, (sources, targets) in zip(columns[1:], pairwise(ids))
        for target, neuron in zip(targets, column.neurons)
        for source, weight in zip(sources, neuron.w)
    ]
    is_labelled = len(weights) <= _MOST_WEIGHT_LABELS and all(len(column.neurons) <= 1 for column in columns)

    tallest = max(map(len, ids))
    # Lines that cross can be told apart only near the neuron that they lead to, so their labels go there.
    is_labelled_at_ends = (
        not is_labelled and tallest <= _MOST_CROSSING_SOURCES and depth <= 5 and direction in ("LR", "RL")
    )
    gap, spacing = 0.7 if is_labelled else min(max(0.25 * tallest, 1.5), 18 / depth), 0.15
    if is_labelled_at_ends:
        gap, spacing = _GAP_FOR_LABELS, 0.25 * tallest
    graph = new_graph(
        direction, splines="false", outputorder="edgesfirst", nodesep=f"{spacing:.2f}", ranksep=f"{gap:.2f}"
    )
    sides = side_to_side(direction)
    bias_digits = min(words.precision, 4 if is_labelled or is_labelled_at_ends else 2)
    for at, column in enumerate(columns):
        biases = ["" if is_blank else words.number(neuron.b.data, bias_digits) for neuron in column.neurons[:most]]
        with graph.subgraph() as subgraph:
            _add_column(subgraph, column, at, dict(zip(ids[at], biases or column.names)))
        if at > 0 and not column.neurons:
            for source, target in product(ids[at - 1], ids[at]):
                graph.edge(source, target, color=colors.FAINT, **sides)

    largest = max(abs(weight) for _, _, weight, _ in weights)
    thinning = max(tallest / 6, 1)  # a crowd of thick lines would be one blot
    for source, target, weight, source_count in weights:
        color, thickness = (colors.MUTED, 1.0) if is_blank else colors.of_weight(weight, largest)
        number = BLANK if is_blank else words.number(weight)
        style = {"color": color, "penwidth": f"{thickness / thinning:.2f}", "arrowhead": "none"}
        if is_labelled_at_ends:  # at this distance, in tens of points, the labels of a column are evenly spread
            distance = f"{7.2 * gap / (source_count + 0.6):.1f}"
            style.update(headlabel=label_on_a_line(number), labelangle="0", labeldistance=distance)
        graph.edge(source, target, label(text(number)) if is_labelled else None, **style, **sides)
    caption = [
        "Blue weights are positive and orange ones negative.",
        f"The thickest has size {words.number(largest)}. Circles show biases.",
    ]
    if is_labelled or is_labelled_at_ends:
        caption = ["Lines show weights, blue if positive and orange if negative.", "Circles show biases."]
    return with_caption(graph, options.title, ["Edges are weights, and circles hold biases."] if is_blank else caption)


def _add_column(graph: Digraph, column: _Column, at: int, text_by_id: dict[str, str]) -> None:
    """Add the heading of the column, its circles or boxes, and a count of those that are left out."""
    graph.attr(rank="same")
    order = [f"heading{at}", *text_by_id]
    notes = [text(printable(note), colors.MUTED) for note in column.notes]
    graph.node(order[0], label(text(printable(column.heading), is_bold=True), *notes), shape="plain", style="")
    if column.neurons:
        role, shape = "parameter", {"shape": "circle", "fixedsize": "shape", "width": "0.62", "fontsize": "11"}
    else:
        role, shape = "folded" if column.is_a_function else "input", {}
    for name, inside in text_by_id.items():
        graph.node(name, label(text(printable(inside))), fillcolor=colors.FILLS[role], color=colors.MUTED, **shape)
    if left_out := len(column) - len(text_by_id):
        order.append(f"more{at}")
        graph.node(order[-1], label(text(f"{left_out:,} more", colors.MUTED)), shape="plain", style="")
    for above, below in pairwise(order):  # invisible lines keep them in their order
        graph.edge(above, below, style="invis")


def _columns(model: object, words: Wording) -> list[_Column]:
    parts = _parts(model)
    if not any(isinstance(part, list) for part in parts):
        kind = type(model).__name__
        if isinstance(model, Dropout | Sequential | Standardize):
            raise TypeError(f"this {kind} has no neurons to draw")
        if isinstance(model, Module):
            raise TypeError(f"how a {kind} is wired shows only when it runs: draw(model(x)) for some row x")
        raise TypeError(f"draw takes Values or a model, not {kind}")
    names = getattr(model, "feature_names", None)
    columns = [_Column(counted(len(names), "input") if names else "input", names=names or ["x"])]
    for part in parts:
        last = columns[-1]
        if isinstance(part, list):
            width = len(part[0].w)
            if len(columns) == 1 and not names:
                last.heading, last.names = counted(width, "input"), [f"x{index}" for index in range(width)]
            elif last.is_a_function:  # only the layer after a function tells how many numbers that gives
                columns.append(_Column(counted(width, "feature"), names=[f"f{index}" for index in range(width)]))
            activations = dict.fromkeys(_name_of(neuron.activation) for neuron in part)
            columns.append(_Column(f"{len(part):,} {' and '.join(activations)}", part))
        elif isinstance(part, Dropout):
            last.notes.append(f"dropout {words.number(part.p)}")
        elif isinstance(part, Standardize):
            last.notes.append("standardised")
        elif any(part is function for function in FUNCTIONS.values()):
            last.notes.append(f"then {_name_of(part)}")
        else:
            columns.append(_Column("function", names=[_name_of(part)], is_a_function=True))
    return columns


def _name_of(function: object) -> str:
    name = function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)
    return "lambda" if name == "<lambda>" else name


def _parts(model: object) -> list[object]:
    """What the model does, in order. Each layer is a list of its neurons, and anything else is as it was given."""
    if isinstance(model, Neuron):
        return [[model]]
    if isinstance(model, Layer):
        return [list(model.neurons)]
    if isinstance(model, LinearRegression | LogisticRegression):
        return _parts(model.layer)
    if isinstance(model, MLP | Sequential):
        modules = model.layers if isinstance(model, MLP) else model.modules
        return [part for module in modules for part in _parts(module)]
    return [model]
