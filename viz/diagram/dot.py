"""Gives a picture its colours, fonts and line widths, and writes it in DOT, which is Graphviz's language.

All text goes into Graphviz's HTML-like labels, because only those can mix colours and hold a heat map.
"""

import importlib
import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from .. import colors
from .options import Options
from .picture import MARGINS, Arrow, Box, HeatMap, Picture, printable, text_width

FONT = "Helvetica,Arial,sans-serif"
Digraph = Any  # the class in the graphviz package, which is not imported until it is needed


def to_dot(picture: Picture, direction: str, options: Options, series: Sequence[Picture] = ()) -> str:
    """The DOT of `picture`.

    The pictures of a `series` differ only in their text. Each label gets the room that it needs in any of them, so
    that Graphviz lays them all out alike.
    """
    graph = graph_for(picture, direction)
    names = {box: f"n{index}" for index, box in enumerate(picture.boxes)}
    for index, box in enumerate(picture.boxes):
        width = max((other.boxes[index].width() - MARGINS for other in series), default=0)
        graph.node(names[box], _box_label(box, width), **_box_style(box))
    for index, (title, boxes) in enumerate(picture.frames):
        with graph.subgraph(name=f"cluster{index}") as cluster:
            cluster.attr(label=label(text(title, colors.MUTED)), labelloc="t", style="rounded", color=colors.FAINT)
            for box in boxes:
                cluster.node(names[box])
    largest_weight, is_a_mesh = picture.largest_weight, picture.is_a_mesh
    for index, arrow in enumerate(picture.arrows):
        versions = [other.arrows[index] for other in series]
        source, attributes = names[arrow.source], _arrow_attributes(arrow, largest_weight, versions)
        if is_a_mesh and arrow.label and arrow.weight is None and len(arrow.target.incoming) > 1:
            # Graphviz draws a straight arrow without regard to where it put the label, so the label becomes a stop.
            graph.node(f"label{index}", attributes.pop("label"), shape="plain", style="", fontsize="12")
            graph.edge(source, f"label{index}", **attributes, arrowhead="none")
            source, attributes = f"label{index}", attributes | {"arrowtail": "none"}
        graph.edge(source, names[arrow.target], **attributes)
    width = max((text_width(line) for other in series for line in other.caption), default=0)
    return with_caption(graph, options.title, picture.caption, width, picture.verdict)


def new_graph(direction: str, **attributes: str) -> Digraph:
    """An empty graph with our fonts and spacing."""
    graphviz = importlib.import_module("graphviz")  # on first use, to keep `import cleargrad` quick
    # The two limits cap the search for a better layout, which on tangled graphs could take minutes.
    graph = {"rankdir": direction, "fontname": FONT, "fontsize": "13", "pad": "0.15", "nslimit": "20", "mclimit": "0.5"}
    return graphviz.Digraph(
        graph_attr=graph | {"nodesep": "0.25", "ranksep": "0.35", "margin": "0"} | attributes,
        node_attr={"fontname": FONT, "fontsize": "13", "shape": "box", "style": "rounded,filled", "margin": "0.1,0.05"},
        edge_attr={"fontname": FONT, "fontsize": "12", "arrowsize": "0.7"},
    )


def graph_for(picture: Picture, direction: str) -> Digraph:
    """An empty graph that suits `picture`. In a mesh, arrows run straight from the side of one box to the next."""
    if not picture.is_a_mesh:
        # Operands stand in their order, unless that would cost crossings or fight with the frames.
        is_a_tree = len(picture.arrows) < len(picture.boxes) and not picture.frames
        return new_graph(direction, ordering="in") if is_a_tree else new_graph(direction)
    # Graphviz gives the arrows' labels columns of their own, so a smaller gap is then enough.
    gap = "0.9" if any(arrow.label for arrow in picture.arrows) else "1.1"
    graph = new_graph(direction, ranksep=gap, ordering="in", splines="false", outputorder="edgesfirst")
    graph.edge_attr.update(side_to_side(direction), arrowsize="0.5")
    return graph


def side_to_side(direction: str) -> dict[str, str]:
    """The attributes that make an arrow leave and arrive at the middle of a side, as compass points."""
    tail, head = {"LR": ("e", "w"), "RL": ("w", "e"), "TB": ("s", "n"), "BT": ("n", "s")}[direction]
    return {"tailport": tail, "headport": head}


def label_on_a_line(line: str) -> str:
    """A small label that covers the line that it lies on."""
    cell = f'<TD><FONT POINT-SIZE="11">{text(line)}</FONT></TD>'
    return "<" + _table([cell], 'BORDER="0" CELLSPACING="0" CELLPADDING="0" BGCOLOR="white"') + ">"


def with_caption(graph: Digraph, title: str, caption: Sequence[str], width: float = 0, verdict: str = "") -> str:
    """The DOT of `graph`, with its caption below. A graph has one label, so with a title the caption goes on top."""
    lines = [text(line, colors.MUTED) for line in caption]
    lines += [text(printable(line), colors.WRONG) for line in textwrap.wrap(verdict, 90)]
    if title:
        lines = [f'<FONT POINT-SIZE="20">{text(printable(str(title)), is_bold=True)}</FONT>', *lines, " "]
    if lines:
        graph.attr(label=label(*lines, width=width), labelloc="t" if title else "b")
    return graph.source


def label(*lines: str, width: float = 0) -> str:
    """A label of these lines, at least `width` wide. Each line is markup, such as `text` returns."""
    return f"<{_stacked(lines, width)}>"


def text(line: str, color: str = colors.INK, is_bold: bool = False) -> str:
    """The markup for a line of text. It is escaped, so a user's label stays text whatever is in it."""
    # Graphviz reads \N and its like even in HTML labels, and fails on an element that is empty.
    line = escape(line, quote=False).replace("\\", "\\\\") or " "
    return f'<FONT COLOR="{color}">{f"<B>{line}</B>" if is_bold else line}</FONT>'


def _stacked(cells: Iterable[str], width: float = 0) -> str:
    return _table(f'<TD WIDTH="{round(width)}">{cell}</TD>' for cell in cells)


def _table(rows: Iterable[str], attributes: str = 'BORDER="0" CELLSPACING="0" CELLPADDING="1"') -> str:
    return f"<TABLE {attributes}>{''.join(f'<TR>{row}</TR>' for row in rows)}</TABLE>"


def _heat_map(heat_map: HeatMap) -> str:
    (width, height), cells = heat_map.cell_size, heat_map.cells

    def cell(shade: float, number: str) -> str:
        inside = f'<FONT POINT-SIZE="{11 if len(number) < 7 else 9}">{number}</FONT>' if number else ""
        color = colors.of_shade(shade)
        return f'<TD FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}" BGCOLOR="{color}">{inside}</TD>'

    size = f'FIXEDSIZE="TRUE" WIDTH="{(width + 1) * len(cells[0]) + 1}" HEIGHT="{(height + 1) * len(cells) + 1}"'
    rows = ("".join(cell(*each) for each in row) for row in cells)
    return _table(rows, f'{size} BORDER="0" CELLSPACING="1" CELLPADDING="0" BGCOLOR="#c8c8c8"')


def _parameter_table(rows: Iterable[Sequence[str]], inks: Sequence[str]) -> str:
    cells = ("".join(f'<TD ALIGN="LEFT">{text(f" {cell} ", ink)}</TD>' for cell, ink in zip(row, inks)) for row in rows)
    return _table(cells, f'BORDER="0" CELLSPACING="0" CELLPADDING="1" BGCOLOR="{colors.FILLS["parameter"]}"')


def _box_label(box: Box, width: float) -> str:
    inks = (colors.MUTED, colors.MUTED) if box.is_off else (colors.INK, colors.GRADIENT)  # for numbers and gradients
    lines = [text(line, inks[0], is_bold=True) for line in box.title_lines]
    lines += [
        text(line, ink) for line, ink in zip([box.aside, box.number, box.gradient], [colors.MUTED, *inks]) if line
    ]
    if box.their_gradient:
        lines.append(text(box.their_gradient, colors.WRONG, is_bold=True))
    if box.table:
        lines.append(_parameter_table(box.table, [inks[0], colors.MUTED, inks[1]]))
    maps = [_stacked([text(heat_map.caption, ink), _heat_map(heat_map)]) for heat_map, ink in zip(box.maps, inks)]
    if box.has_maps_side_by_side:
        maps = [_table([f"<TD>{maps[0]}</TD><TD>{maps[1]}</TD>"])]
    return label(*lines, *maps, width=width)


def _box_style(box: Box) -> dict[str, str]:
    style = {"fillcolor": colors.FILLS[box.role], "color": colors.MUTED}
    if box.is_off:
        style.update(fillcolor="#f5f5f5", color=colors.FAINT, style="rounded,filled,dashed")
    if box.is_current:
        style.update(fillcolor=colors.FILLS["current"], color=colors.INK)
    if box.is_at_fault:
        style.update(color=colors.WRONG, penwidth="3")
    if box.group.is_a_step:  # Graphviz keeps the boxes of one "group" in a straight line
        style.update(group="chain")
    return style


def _arrow_attributes(arrow: Arrow, largest_weight: float, versions: Sequence[Arrow]) -> dict[str, str]:
    """How to draw an arrow. Its label has room for any of its `versions` in other frames."""
    color, thickness, ink = colors.MUTED, 1.0, colors.INK
    if arrow.weight is not None:
        color, thickness = colors.of_weight(arrow.weight, largest_weight)
    elif arrow.is_current:
        color, thickness = colors.INK, 2.5
    attributes = {"color": color, "penwidth": str(thickness)}
    source, target = arrow.source.group, arrow.target.group
    if source.is_a_step and target.is_a_step:  # it is a link of a recurrence, and should run straight
        attributes.update(weight="50")
    elif (target.is_a_step or source.kind == "parameters") and arrow.weight is None and len(arrow.source.outgoing) > 1:
        attributes.update(color="#c8c8c8", arrowsize="0.5")  # a shared parameter should not catch the eye
    if arrow.is_off:
        attributes, ink = {"color": colors.FAINT, "style": "dashed"}, colors.MUTED
    if arrow.points_backward:
        attributes.update(dir="back", arrowsize="1")
        if arrow.weight is None and not arrow.is_off:
            attributes.update(color=colors.GRADIENT, penwidth="2.5")
    if arrow.label:
        lines = [text(arrow.label, ink)]
        if any(version.sent_back for version in [arrow, *versions]):
            lines.insert(0, text(arrow.sent_back, colors.GRADIENT, is_bold=True))
        width = max((text_width(line) for each in versions for line in (each.label, each.sent_back)), default=0)
        attributes.update(label=label(*lines, width=width))
    return attributes
