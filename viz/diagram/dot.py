"""Writes a picture in DOT, Graphviz's language."""

import importlib
from collections.abc import Iterable, Sequence
from html import escape
from itertools import starmap
from typing import Any

from .. import colors
from .picture import Arrow, Box, HeatMap, Picture, printable, text_width

FONT = "Helvetica,Arial,sans-serif"


def new_graph(direction: str, **attributes: str) -> Any:
    """An empty graph in the house style."""
    graphviz = importlib.import_module("graphviz")  # on first use, to keep `import cleargrad` quick
    # The limits cap dot's search for a better layout, which on tangled graphs could take minutes.
    graph = {"rankdir": direction, "fontname": FONT, "fontsize": "13", "pad": "0.15", "nslimit": "20", "mclimit": "0.5"}
    return graphviz.Digraph(
        graph_attr=graph | {"nodesep": "0.25", "ranksep": "0.35"} | attributes,
        node_attr={"fontname": FONT, "fontsize": "13", "shape": "box", "style": "rounded,filled", "margin": "0.1,0.05"},
        edge_attr={"fontname": FONT, "fontsize": "12", "arrowsize": "0.7"},
    )


def graph_for(picture: Picture, direction: str) -> Any:
    """An empty graph that suits `picture`. In a mesh, arrows run straight from the side of one box to the next."""
    if not picture.is_a_mesh:
        # Operands stand in their order, unless that would cost crossings or fight with the frames.
        is_a_tree = len(picture.arrows) < len(picture.boxes) and not picture.clusters
        return new_graph(direction, ordering="in") if is_a_tree else new_graph(direction)
    is_labelled = any(arrow.label for arrow in picture.arrows)  # which doubles the columns, and halves their gaps
    graph = new_graph(
        direction, ranksep="0.9" if is_labelled else "1.1", ordering="in", splines="false", outputorder="edgesfirst"
    )
    graph.edge_attr.update(side_to_side(direction), arrowsize="0.5")
    return graph


def side_to_side(direction: str) -> dict[str, str]:
    """Makes an edge leave and arrive at the middle of a side."""
    return dict(zip(["tailport", "headport"], {"LR": "ew", "RL": "we", "TB": "sn", "BT": "ns"}[direction]))


def label(*lines: tuple[str, str, bool], width: float = 0) -> str:
    """Lines of (text, colour, is bold), at least `width` wide."""
    return f"<{_stacked(starmap(_text, lines), width)}>"


def _stacked(cells: Iterable[str], width: float = 0) -> str:
    return _table(f'<TD WIDTH="{round(width)}">{cell}</TD>' for cell in cells)


def _table(rows: Iterable[str]) -> str:
    return f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1">{"".join(f"<TR>{row}</TR>" for row in rows)}</TABLE>'


def _text(text: str, color: str, is_bold: bool = False) -> str:
    """Users' text stays text, whatever is in it."""
    # Graphviz reads \N and its like even in HTML labels, and fails on an element that is empty.
    text = escape(text, quote=False).replace("\\", "\\\\") or " "
    return f'<FONT COLOR="{color}">{f"<B>{text}</B>" if is_bold else text}</FONT>'


def _heat_map(heat: HeatMap) -> str:
    width, height = heat.cell_size

    def cell(share: float, number: str) -> str:
        text = number and f'<FONT POINT-SIZE="{11 if len(number) < 7 else 9}">{number}</FONT>'
        return f'<TD FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}" BGCOLOR="{colors.of_share(share)}">{text}</TD>'

    rows = "".join(f"<TR>{''.join(starmap(cell, row))}</TR>" for row in heat.cells)
    size = (
        f'FIXEDSIZE="TRUE" WIDTH="{(width + 1) * len(heat.cells[0]) + 1}" HEIGHT="{(height + 1) * len(heat.cells) + 1}"'
    )
    return f'<TABLE {size} BORDER="0" CELLSPACING="1" CELLPADDING="0" BGCOLOR="#c8c8c8">{rows}</TABLE>'


def finished(graph: Any, title: str, caption: Sequence[str], width: float = 0) -> str:
    """The DOT of `graph`, with its caption below. A graph has one label, so with a title the caption goes on top."""
    lines = [_text(line, colors.MUTED) for line in caption]
    if title:
        lines = [f'<FONT POINT-SIZE="20">{_text(printable(title), colors.INK, True)}</FONT>', *lines, " "]
    if lines:
        graph.attr(label=f"<{_stacked(lines, width)}>", labelloc="t" if title else "b")
    return graph.source


def to_dot(picture: Picture, direction: str, alike: Sequence[Picture] = ()) -> str:
    """The DOT of `picture`. It is laid out just as those in `alike` are, which differ from it only in text."""
    graph = graph_for(picture, direction)
    names = {box: f"n{index}" for index, box in enumerate(picture.boxes)}

    for index, box in enumerate(picture.boxes):
        graph.node(names[box], **_box_attributes(box, max((other.boxes[index].width() for other in alike), default=0)))
    for index, (title, boxes) in enumerate(picture.clusters):
        with graph.subgraph(name=f"cluster{index}") as cluster:
            cluster.attr(label=label((title, colors.MUTED, False)), labelloc="t", style="rounded", color=colors.FAINT)
            for box in boxes:
                cluster.node(names[box])
    largest = max((abs(arrow.weight or 0) for arrow in picture.arrows), default=0)
    for index, arrow in enumerate(picture.arrows):
        width = max((text_width(other.arrows[index].label) for other in alike), default=0)
        graph.edge(names[arrow.source], names[arrow.target], **_arrow_attributes(arrow, largest, width))
    width = max((text_width(line) for other in alike for line in other.caption), default=0)
    return finished(graph, picture.title, picture.caption, width)


def _box_attributes(box: Box, width: float) -> dict[str, str]:
    ink, gradient = (colors.MUTED, colors.MUTED) if box.is_off else (colors.INK, colors.GRADIENT)
    texts = [
        (box.title, ink, True),
        (box.aside, colors.MUTED, False),
        (box.number, ink, False),
        (box.gradient, gradient, False),
    ]
    cells = [_text(*line) for line in texts if line[0]]
    maps = [_stacked([_text(heat.caption, color), _heat_map(heat)]) for heat, color in zip(box.maps, (ink, gradient))]
    cells += [_table(["".join(f"<TD>{heat}</TD>" for heat in maps)])] if box.has_maps_side_by_side else maps
    return {
        "label": f"<{_stacked(cells, width)}>",
        "fillcolor": colors.FILLS["current"] if box.is_current else "#f5f5f5" if box.is_off else colors.FILLS[box.role],
        "color": colors.INK if box.is_current else colors.FAINT if box.is_off else colors.MUTED,
        **({"group": "chain"} if box.unit.kind == "formula" else {}),
        **({"style": "rounded,filled,dashed"} if box.is_off else {}),
    }


def _arrow_attributes(arrow: Arrow, largest_weight: float, width: float) -> dict[str, str]:
    color, pen, ink = colors.MUTED, 1.0, colors.GRADIENT
    if arrow.weight is not None:
        (color, pen), ink = colors.of_weight(arrow.weight, largest_weight), colors.INK
    if arrow.is_current:
        color, pen = colors.GRADIENT, 2.5
    attributes = {"color": color, "penwidth": str(pen)}
    if arrow.target.unit.kind == "formula":  # the chain runs straight, and the shared parameters keep out of its way
        attributes |= {"color": "#c8c8c8", "arrowsize": "0.5"} if arrow.weight is None else {}
        attributes |= {"weight": "50"} if arrow.source.unit.kind == "formula" else {}
    if arrow.is_off:
        attributes, ink = {"color": colors.FAINT, "style": "dashed"}, colors.MUTED
    if arrow.label:
        attributes["label"] = label((arrow.label, ink, False), width=width)
    return attributes
