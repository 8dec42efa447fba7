"""Draws a model as the familiar network of circles, with an edge for each weight."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ...engine.explain.wording import Wording
from ...engine.ops.registry import FUNCTIONS
from ...nn import MLP, Dropout, Layer, LinearRegression, LogisticRegression, Module, Neuron, Sequential, Standardize
from .. import colors
from .dot import finished, label, new_graph, side_to_side
from .picture import BLANK, printable
from .units import counted

_MOST_CIRCLES = 16
_MOST_LAYERS = 24
_MOST_WEIGHT_LABELS = 8


@dataclass
class _Column:
    """Circles for `neurons`, plain boxes for `names`, or with neither, one box for a function."""

    heading: str
    neurons: list[Neuron] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what is done to each of its numbers afterwards

    def __len__(self) -> int:
        return len(self.neurons or self.names) or 1


def network_dot(model: object, direction: str, precision: int, title: str, is_blank: bool) -> str:
    """The DOT of a Neuron, a Layer, an MLP, a Sequential or a fitted regression. It may leave the numbers blank."""
    words = Wording([], precision)
    columns = _columns(model, words)
    if len(columns) - 1 > _MOST_LAYERS:
        raise ValueError(
            f"cannot draw {len(columns) - 1} layers legibly; the limit is {_MOST_LAYERS}. Draw some of them."
        )
    most = _MOST_CIRCLES if len(columns) <= 7 else _MOST_CIRCLES // 2
    shown = [len(column) if len(column) <= most else most - 1 for column in columns]
    weights = [
        (f"n{depth}_{source}", f"n{depth + 1}_{target}", weight.data)
        for depth, column in enumerate(columns[1:])
        for target, neuron in enumerate(column.neurons[: shown[depth + 1]])
        for source, weight in enumerate(neuron.w[: shown[depth]])
    ]
    # Edges that cross cannot be labelled.
    is_labelled = len(weights) <= _MOST_WEIGHT_LABELS and max(len(column.neurons) for column in columns) == 1

    gap = 0.7 if is_labelled else min(max(0.25 * max(shown), 1.5), 18 / (len(columns) - 1))
    graph = new_graph(direction, splines="false", outputorder="edgesfirst", nodesep="0.15", ranksep=f"{gap:.2f}")
    for depth, (column, count) in enumerate(zip(columns, shown)):
        with graph.subgraph() as group:
            _add_column(group, column, depth, count, lambda bias: "" if is_blank else words.number(bias, 2))
        for start, end in product(range(shown[depth - 1]), range(count)) if depth and not column.neurons else ():
            graph.edge(f"n{depth - 1}_{start}", f"n{depth}_{end}", color=colors.FAINT, **side_to_side(direction))

    largest = max(abs(weight) for _, _, weight in weights)
    thinning = max(max(shown) / 6, 1)  # a crowd of thick edges would be one blot
    for source, target, weight in weights:
        color, pen = (colors.MUTED, 1.0) if is_blank else colors.of_weight(weight, largest)
        text = {"label": label((BLANK if is_blank else words.number(weight), colors.INK, False))} if is_labelled else {}
        graph.edge(
            source,
            target,
            color=color,
            penwidth=f"{pen / thinning:.2f}",
            arrowhead="none",
            **side_to_side(direction),
            **text,
        )
    caption = [
        "Blue weights are positive and orange ones negative.",
        f"The thickest has size {words.number(largest)}. Circles show biases.",
    ]
    return finished(graph, title, ["Edges are weights, and circles hold biases."] if is_blank else caption)


def _add_column(group: Any, column: _Column, depth: int, count: int, as_text: Callable[[float], str]) -> None:
    group.attr(rank="same")
    order = [
        f"heading{depth}",
        *(f"n{depth}_{index}" for index in range(count)),
        *[f"more{depth}"] * (count < len(column)),
    ]
    notes = [(printable(note), colors.MUTED, False) for note in column.notes]
    heading = printable(column.heading) if column.neurons or column.names else "function"
    group.node(order[0], label((heading, colors.INK, True), *notes), shape="plain", style="")
    for index, name in enumerate(order[1 : 1 + count]):
        if column.neurons:
            bias = label((as_text(column.neurons[index].b.data), colors.INK, False))
            circle = {"shape": "circle", "fixedsize": "shape", "width": "0.62", "fontsize": "11"}
            group.node(name, bias, fillcolor=colors.FILLS["parameter"], color=colors.MUTED, **circle)
        else:
            text, role = (column.names[index], "input") if column.names else (column.heading, "folded")
            group.node(
                name, label((printable(text), colors.INK, False)), fillcolor=colors.FILLS[role], color=colors.MUTED
            )
    if count < len(column):
        group.node(order[-1], label((f"{len(column) - count:,} more", colors.MUTED, False)), shape="plain", style="")
    for above, below in zip(order, order[1:]):  # keeps the neurons in their order
        group.edge(above, below, style="invis")


def _columns(model: object, words: Wording) -> list[_Column]:
    parts = list(_parts(model))
    if not any(isinstance(part, list) for part in parts):
        if isinstance(model, Module) and not isinstance(model, Dropout | Sequential | Standardize):
            raise TypeError(
                f"how a {type(model).__name__} is wired shows only when it runs: draw(model(x)) for some row x"
            )
        if isinstance(model, Module):
            raise TypeError(f"this {type(model).__name__} has no neurons to draw")
        raise TypeError(f"draw takes Values or a model, not {type(model).__name__}")
    names = getattr(model, "feature_names", None)
    columns = [_Column(counted(len(names), "input") if names else "input", names=list(names or ["x"]))]
    for part in parts:
        if isinstance(part, list):
            width, last = len(part[0].w), columns[-1]
            if len(columns) == 1 and not names:
                last.heading, last.names = counted(width, "input"), [f"x{index}" for index in range(width)]
            elif not (last.neurons or last.names):  # nothing tells how many numbers a function gives, but this layer
                columns.append(_Column(counted(width, "feature"), names=[f"f{index}" for index in range(width)]))
            kinds = dict.fromkeys(_name_of(neuron.activation) for neuron in part)
            columns.append(_Column(f"{len(part):,} {' and '.join(kinds)}", part))
        elif isinstance(part, Dropout | Standardize):
            columns[-1].notes.append(f"dropout {words.number(part.p)}" if isinstance(part, Dropout) else "standardised")
        elif any(part is function for function in FUNCTIONS.values()):
            columns[-1].notes.append(f"then {_name_of(part)}")
        else:
            columns.append(_Column(_name_of(part)))
    return columns


def _name_of(function: object) -> str:
    name = function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)
    return "lambda" if name == "<lambda>" else name


def _parts(model: object) -> Iterator[Any]:
    """In order: the neurons of each layer as a list, and anything else as it is."""
    if isinstance(model, Neuron | Layer):
        yield [model] if isinstance(model, Neuron) else list(model.neurons)
    elif isinstance(model, LinearRegression | LogisticRegression):
        yield from _parts(model.layer)
    elif isinstance(model, MLP | Sequential):
        for part in model.layers if isinstance(model, MLP) else model.modules:
            yield from _parts(part)
    else:
        yield model
