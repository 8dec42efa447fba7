"""Draws a model as the familiar network of circles, with an edge for each weight."""

from collections.abc import Iterator

from ...engine.explain.wording import Wording
from ...nn import MLP, Dropout, Layer, LinearRegression, LogisticRegression, Module, Neuron, Sequential, Standardize
from .. import colors
from .dot import label, new_graph, side_to_side
from .picture import printable
from .units import counted

_MOST_CIRCLES = 16
_MOST_LAYERS = 24
_MOST_WEIGHT_LABELS = 8


def network_dot(model: object, direction: str, precision: int) -> str:
    """The DOT of a Neuron, a Layer, an MLP, a Sequential of them, or a fitted regression."""
    layers = _layers(model)
    if not layers:
        raise TypeError(f"this {type(model).__name__} has no neurons to draw")
    if len(layers) > _MOST_LAYERS:
        raise ValueError(f"cannot draw {len(layers)} layers legibly; the limit is {_MOST_LAYERS}. Draw some of them.")
    words, brief = Wording([], precision), Wording([], 2)
    dropouts = list(_dropouts(model, 0))
    sizes = [len(layers[0][0].w), *map(len, layers)]
    most = _MOST_CIRCLES if len(layers) <= 6 else _MOST_CIRCLES // 2
    shown = [size if size <= most else most - 1 for size in sizes]
    weights = [
        (f"n{depth}_{source}", f"n{depth + 1}_{target}", weight.data)
        for depth, layer in enumerate(layers)
        for target, neuron in enumerate(layer[: shown[depth + 1]])
        for source, weight in enumerate(neuron.w[: shown[depth]])
    ]
    is_labelled = len(weights) <= _MOST_WEIGHT_LABELS and max(sizes[1:]) == 1  # edges that cross cannot be labelled

    gap = 0.7 if is_labelled else min(max(0.25 * max(shown), 1.5), 18 / len(layers))
    graph = new_graph(direction, splines="false", outputorder="edgesfirst", nodesep="0.15", ranksep=f"{gap:.2f}")
    names = getattr(model, "feature_names", None) or [f"x{index}" for index in range(sizes[0])]
    for depth, (size, count) in enumerate(zip(sizes, shown)):
        with graph.subgraph() as column:
            column.attr(rank="same")
            activation = layers[depth - 1][0].activation
            heading = f"{size:,} {getattr(activation, '__name__', activation)}" if depth else counted(size, "input")
            order = [
                f"heading{depth}",
                *(f"n{depth}_{index}" for index in range(count)),
                *[f"more{depth}"] * (count < size),
            ]
            notes = [(f"dropout {words.number(p)}", colors.MUTED, False) for at, p in dropouts if at == depth]
            column.node(order[0], label((printable(heading), colors.INK, True), *notes), shape="plain", style="")
            for index in range(count):
                if depth:
                    bias = label((brief.number(layers[depth - 1][index].b.data), colors.INK, False))
                    circle = {"shape": "circle", "fixedsize": "shape", "width": "0.62", "fontsize": "11"}
                    column.node(
                        order[1 + index], bias, fillcolor=colors.FILLS["parameter"], color=colors.MUTED, **circle
                    )
                else:
                    name = label((printable(names[index]), colors.INK, False))
                    column.node(order[1 + index], name, fillcolor=colors.FILLS["input"], color=colors.MUTED)
            if count < size:
                column.node(order[-1], label((f"{size - count:,} more", colors.MUTED, False)), shape="plain", style="")
            for above, below in zip(order, order[1:]):  # keeps the neurons in their order
                column.edge(above, below, style="invis")

    largest = max(abs(weight) for _, _, weight in weights)
    thinning = max(max(shown) / 6, 1)  # a crowd of thick edges would be one blot
    for source, target, weight in weights:
        color, pen = colors.of_weight(weight, largest)
        text = {"label": label((words.number(weight), colors.INK, False))} if is_labelled else {}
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
    graph.attr(label=label(*((line, colors.MUTED, False) for line in caption)), labelloc="b")
    return graph.source


def _dropouts(model: object, depth: int) -> Iterator[tuple[int, float]]:
    """For each Dropout, the column that it drops from and its probability."""
    for part in model.modules if isinstance(model, Sequential) else ():
        if isinstance(part, Dropout):
            yield depth, part.p
        elif isinstance(part, Module) and not isinstance(part, Standardize):
            yield from _dropouts(part, depth)
            depth += len(_layers(part))


def _layers(model: object) -> list[list[Neuron]]:
    """The neurons of each layer."""
    if isinstance(model, Neuron):
        return [[model]]
    if isinstance(model, Layer):
        return [model.neurons]
    if isinstance(model, LinearRegression | LogisticRegression):
        return _layers(model.layer)
    if isinstance(model, MLP | Sequential):
        parts = model.layers if isinstance(model, MLP) else model.modules
        weighted = [part for part in parts if isinstance(part, Module) and not isinstance(part, Standardize | Dropout)]
        return [layer for part in weighted for layer in _layers(part)]
    if isinstance(model, Dropout):
        return []
    if isinstance(model, Module):
        raise TypeError(f"how a {type(model).__name__} is wired shows only when it runs: draw(model(x)) for some row x")
    raise TypeError(f"draw takes one Value or a model, not {type(model).__name__}")
