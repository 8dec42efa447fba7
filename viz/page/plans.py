"""Decides how each box of a view looks and how much room it needs, for Graphviz to place it."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ...engine.ops.sums import DOT
from ...engine.value import Value
from .. import colors
from ..diagram.dot import graph_for, label, side_to_side
from ..diagram.folding import Graph
from ..diagram.picture import Arrow, Box, Picture, printable, text_width

_HEIGHT, _SLIM_HEIGHT, HEADING_HEIGHT = 62, 26, 20
_SLIM_PADDING = 16
_GRADIENT_WORDS, _SLIM_GRADIENT_WORDS = 60, 34  # the widths of " = " and " so far"; of "∂ ", "+…" and the opener
_MOST_TALL_BOXES = 7  # in a column; with more, each takes one line, so that the column fits on a screen

Link = tuple[Value, int]


@dataclass
class Look:
    """How a box is drawn."""

    title: str
    width: int
    is_slim: bool = False
    heading: str = ""  # above it, if it is the first of its layer
    gradient_width: int = 0  # of the last column, if it is slim

    @property
    def height(self) -> int:
        """In points."""
        return _SLIM_HEIGHT if self.is_slim else _HEIGHT


class Plan:
    """A picture, with the look of each box. It is the inside of its `owner`, if it has one."""

    def __init__(self, picture: Picture, graph: Graph, owner: Box | None) -> None:
        self.picture, self.owner = picture, owner
        ranks, fed = picture.ranks(), {arrow.target for arrow in picture.arrows}
        crowds = Counter(ranks.values())
        firsts = {layer[0].output for layer in graph.layers}
        neuron = owner.unit.neuron if owner else None
        # Gradients change from step to step, so there is room for the longest number, such as −0.0001234.
        self._number_width = 7 * max(graph.words.precision, 4) + 38
        self.looks: dict[Box, Look] = {}
        for box in picture.boxes:
            unit, name = box.unit, printable(graph.words.name(box.unit.shown[0]))
            crowd = max(crowds.values()) if unit.kind == "neuron" else crowds[ranks[box]] * (box not in fed)
            if crowd > _MOST_TALL_BOXES:
                name = unit.title if unit.kind == "inputs" else name.removeprefix(f"{neuron.name}.") if neuron else name
                gradient_width = self._number_width + _SLIM_GRADIENT_WORDS if box.gradient else 0
                # Its text is smaller than `text_width` assumes, and two such boxes should fit across a phone.
                width = _rounded(0.9 * text_width(name) + 0.8 * text_width(box.number) + _SLIM_PADDING + gradient_width)
                look = self.looks[box] = Look(name, width, is_slim=True, gradient_width=gradient_width)
                if unit.neuron and unit.shown[0] in firsts:
                    look.heading = printable(
                        f"{unit.neuron.name.rpartition('.')[0] or 'layer'}: {unit.neuron.activation}"
                    )
            else:
                last_line = text_width(box.gradient.partition(" = ")[0]) + self._number_width + _GRADIENT_WORDS
                self.looks[box] = Look(box.title, _rounded(max(box.width(), last_line)))
        widest = defaultdict[tuple[int, str], int](int)
        for box, look in self.looks.items():
            widest[ranks[box], box.role] = max(widest[ranks[box], box.role], look.width * look.is_slim)
        for box, look in self.looks.items():
            look.width = widest[ranks[box], box.role] if look.is_slim else look.width
        self.is_slim = any(look.is_slim for look in self.looks.values())
        self.is_straight = self.is_slim or picture.is_a_mesh

        # In a long dot each input passes through its weight, which halves the rows.
        arrow_of = {arrow.links[0]: arrow for arrow in picture.arrows}
        uses = Counter(arrow.source for arrow in picture.arrows)
        self.by_way_of: dict[Arrow, Box] = {}
        for (node, position), arrow in arrow_of.items():
            weight = arrow_of.get((node, position - len(node.operands) // 2)) if node.op is DOT else None
            if weight and all(self.looks[end].is_slim and uses[end] == 1 for end in (weight.source, arrow.source)):
                self.by_way_of[arrow] = weight.source

    def dot(self, arithmetic: dict[Link, str]) -> str:
        """Sizes and no text."""
        graph = graph_for(self.picture, "LR")
        if self.is_straight:
            gap = (self._number_width + 28) / 72  # in inches; an arrow that shows its arithmetic gets several
            graph.graph_attr.update(
                ranksep=str(gap), splines="false", ordering="in", nodesep="0.04" if self.is_slim else "0.25"
            )
            graph.edge_attr.update(side_to_side("LR"))
        if self.by_way_of:
            graph.graph_attr.update(ranksep="0.3")
        names = {box: f"n{index}" for index, box in enumerate(self.picture.boxes)}
        for box, look in self.looks.items():
            height = look.height + HEADING_HEIGHT * bool(look.heading) + 14 * (self.is_slim and not look.is_slim)
            graph.node(names[box], "", fixedsize="true", width=str(look.width / 72), height=str(height / 72))
        for index, arrow in enumerate(self.picture.arrows):
            room = {}
            if self.is_straight:  # a label in Graphviz would give each arrow of a mesh a row of its own
                is_labelled = arrow.label and arrow.weight is None and not self.looks[arrow.source].is_slim
                room = {
                    "minlen": str((1 if arrow in self.by_way_of else 7) if self.by_way_of else 3 if is_labelled else 1)
                }
            elif arrow.label:
                width = round(max(text_width(arrow.label), 0.8 * text_width(arithmetic.get(arrow.links[0], ""))), -1)
                room = {"label": label(("", colors.INK, False), width=width)}
            graph.edge(names[arrow.source], names[self.by_way_of.get(arrow, arrow.target)], id=f"e{index}", **room)
        return graph.source


def _rounded(width: float) -> int:
    return -(-round(width) // 5) * 5
