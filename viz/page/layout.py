"""Gives each box of one view a size and a position, and each arrow a route.

The page draws its own text, which changes from step to step. So Graphviz gets only empty boxes, each large enough for
any step, and we read back where it put them. Lengths are in points, except that Graphviz takes inches.

A box is usually three lines tall. In a crowded column it is slim: its name, number and gradient share one line.
"""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ...engine.explain.structure import NeuronUse
from ...engine.explain.wording import Wording
from ...engine.ops.sums import DOT
from ..diagram.dot import graph_for, label, side_to_side, text
from ..diagram.neurons import layer_name
from ..diagram.picture import Arrow, Box, Edge, Picture, printable, text_width

_INCH = 72
_HEIGHT, _SLIM_HEIGHT, _HEADING_HEIGHT = 62, 26, 20
_SLIM_PADDING = 16
_GRADIENT_WORDS = 60  # the width of " = " and " so far"
_SLIM_GRADIENT_WORDS = 34  # the width of "∂ ", "+…" and the button that opens the box
_MOST_TALL_BOXES = 7  # in a column, if that is to fit on a screen

Point = tuple[float, float]


@dataclass
class Shape:
    """How one box is drawn. `x` and `y` are its centre, once Graphviz has placed it."""

    number: int  # its place among the view's boxes
    title: str
    width: int
    height: int = _HEIGHT
    heading: str = ""  # the first slim box of a layer has the layer's name above it
    gradient_width: int = 0  # the part of a slim box that is kept for the gradient
    x: float = 0
    y: float = 0

    @property
    def is_slim(self) -> bool:
        """Whether all its text is on one line."""
        return self.height == _SLIM_HEIGHT

    def side(self, sign: int) -> Point:
        """The middle of its left side for −1, and of its right side for 1."""
        return round(self.x + sign * self.width / 2, 1), self.y


class Layout:
    """The geometry of one picture, which shows the inside of a neuron if one is `opened`.

    Making it sizes the `shapes`. Then give `dot()` to Graphviz, and its answer to `read_positions`.
    """

    def __init__(
        self, picture: Picture, words: Wording, first_in_layers: set[NeuronUse], opened: NeuronUse | None = None
    ) -> None:
        self.picture, self.shapes = picture, dict[Box, Shape]()
        self._number_width = 7 * max(words.precision, 4) + 38  # enough for the longest, such as −0.0001234
        column_sizes, slim_widths = Counter(picture.ranks.values()), Counter[tuple[int, str]]()
        for number, (box, rank) in enumerate(picture.ranks.items()):
            group, neuron = box.group, box.group.neuron
            if group.kind == "neuron":  # all layers look alike, so the largest decides
                is_slim = max(column_sizes.values()) > _MOST_TALL_BOXES
            else:
                is_slim = column_sizes[rank] > _MOST_TALL_BOXES and not box.incoming
            if not is_slim:
                last_line = text_width(box.gradient.partition(" = ")[0]) + self._number_width + _GRADIENT_WORDS
                last_line += self._number_width if box.their_gradient else 0
                self.shapes[box] = Shape(number, box.title, _rounded_up(max(box.width(), last_line)))
                continue
            name = printable(words.name(group.shown[0])).removeprefix(f"{opened.name}." if opened else "")
            name = group.title if group.kind == "inputs" else name
            gradient_width = self._number_width + _SLIM_GRADIENT_WORDS if box.gradient else 0
            # Its text is smaller than `text_width` assumes, and two such boxes should fit across a phone.
            width = _rounded_up(0.9 * text_width(name) + 0.8 * text_width(box.number) + _SLIM_PADDING + gradient_width)
            heading = f"{layer_name(neuron)}: {neuron.activation}" if neuron and neuron in first_in_layers else ""
            self.shapes[box] = Shape(number, name, width, _SLIM_HEIGHT, printable(heading), gradient_width)
            slim_widths[rank, box.role] = max(slim_widths[rank, box.role], width)
        for box, shape in self.shapes.items():
            if shape.is_slim:  # those of one column and one role line up
                shape.width = slim_widths[picture.ranks[box], box.role]
        self._has_slim_boxes = bool(slim_widths)
        self._has_straight_arrows = self._has_slim_boxes or picture.is_a_mesh
        self._by_way_of = self._weights_to_pass_through()

    def _weights_to_pass_through(self) -> dict[Arrow, Box]:
        """In a long dot product, each input's arrow goes by way of its weight's box, which halves the height."""
        arrow_of = {arrow.edges[0]: arrow for arrow in self.picture.arrows}
        by_way_of = {}
        for (node, position), arrow in arrow_of.items():
            # The operands of a dot are its weights and then its inputs, so this finds nothing for a weight.
            partner = arrow_of.get((node, position - len(node.operands) // 2))
            if node.op is DOT and partner:
                ends = partner.source, arrow.source
                if all(self.shapes[box].is_slim and len(box.outgoing) == 1 for box in ends):
                    by_way_of[arrow] = partner.source
        return by_way_of

    def dot(self, arithmetic: dict[Edge, str]) -> str:
        """The DOT of the empty boxes and their arrows. There is room on each arrow for its `arithmetic`."""
        graph = graph_for(self.picture, "LR")
        if self._has_straight_arrows:
            across = 0.3 if self._by_way_of else (self._number_width + 28) / _INCH
            down = 0.04 if self._has_slim_boxes else 0.25
            graph.graph_attr.update(ranksep=str(across), nodesep=str(down), splines="false", ordering="in")
            graph.edge_attr.update(side_to_side("LR"))
        for shape in self.shapes.values():
            height = shape.height + (_HEADING_HEIGHT if shape.heading else 0)
            if self._has_slim_boxes and not shape.is_slim:
                height += 14  # the gap between slim boxes is too small for tall ones
            graph.node(
                f"n{shape.number}", "", fixedsize="true", width=str(shape.width / _INCH), height=str(height / _INCH)
            )
        for number, arrow in enumerate(self.picture.arrows):
            room = {}
            if self._has_straight_arrows:  # a label would give each arrow of a mesh a row of its own
                room["minlen"] = str(self._gaps_for(arrow))
            elif arrow.label:
                width = max(text_width(arrow.label), 0.8 * text_width(arithmetic.get(arrow.edges[0], "")))
                room["label"] = label(text(""), width=round(width, -1))
            source, target, *_ = self._stops(arrow)
            graph.edge(f"n{source.number}", f"n{target.number}", id=f"e{number}", **room)
        return graph.source

    def _gaps_for(self, arrow: Arrow) -> int:
        """The least length of a straight arrow, counted in gaps between columns."""
        if self._by_way_of:  # the gaps are then narrow, so that an input stands next to its weight
            return 1 if arrow in self._by_way_of else 7
        shows_arithmetic = arrow.label and arrow.weight is None and not self.shapes[arrow.source].is_slim
        return 3 if shows_arithmetic else 1

    def _stops(self, arrow: Arrow) -> list[Shape]:
        """The boxes that an arrow touches, in order."""
        return [self.shapes[box] for box in (arrow.source, self._by_way_of.get(arrow), arrow.target) if box]

    def read_positions(self, answer: dict[str, Any]) -> None:
        """Take Graphviz's answer. This places the `shapes`, and sets `size` and the `routes` of the arrows.

        A route is an SVG path, and the place for the arrow's label.
        """
        _, _, width, height = map(float, answer["bb"].split(","))
        self.size = width, height
        centres = {item["name"]: item.get("pos") for item in answer["objects"]}
        for shape in self.shapes.values():
            shape.x, shape.y = self._point(centres[f"n{shape.number}"])
            if shape.heading:  # Graphviz placed the box and its heading as one
                shape.y += _HEADING_HEIGHT / 2
        if self._has_straight_arrows:
            self.routes = list(map(self._straight_route, self.picture.arrows))
        else:
            curves = {item["id"]: item for item in answer.get("edges", [])}
            self.routes = [self._curved_route(curves[f"e{number}"]) for number in range(len(curves))]

    def _straight_route(self, arrow: Arrow) -> tuple[str, Point]:
        legs = [(*start.side(1), *end.side(-1)) for start, end in pairwise(self._stops(arrow))]
        path = " ".join(f"M{x0},{y0} L{x1},{y1}" for x0, y0, x1, y1 in legs)
        x0, y0, x1, y1 = legs[-1]
        return path, ((x0 + x1) / 2, (y0 + y1) / 2 - 9)

    def _curved_route(self, curve: dict[str, str]) -> tuple[str, Point]:
        tip, start, *control_points = map(self._point, curve["pos"].split())
        path = f"M{start[0]},{start[1]} C{' '.join(f'{x},{y}' for x, y in control_points)} L{tip[0]},{tip[1]}"
        return path, self._point(curve["lp"]) if "lp" in curve else tip

    def _point(self, position: str) -> Point:
        """Read `x,y`, or `e,x,y` for an arrow's tip. The y of Graphviz points up, and that of SVG down."""
        x, y = map(float, position.split(",")[-2:])
        return round(x, 1), round(self.size[1] - y, 1)


def _rounded_up(width: float) -> int:
    """Up to a multiple of 5, so that more neurons come out with the same DOT."""
    return 5 * math.ceil(round(width) / 5)
