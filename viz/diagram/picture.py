"""A `Picture` is all that a diagram says, as boxes and arrows with their text, before it has colours or positions.

Sizes here are estimates in points, since only Graphviz knows the fonts.
"""

import textwrap
import unicodedata
from dataclasses import dataclass, field
from functools import cache, cached_property

from ...engine.value import Value
from .folding import Group

NOT_YET = "…"  # stands for a number that is not computed yet
BLANK = "_______"  # stands for a number that a worksheet hides
MARGINS = 16  # on the two sides of a box together
_LONGEST_TEXT = 100
_LONGEST_FORMULA_LINE = 36

Edge = tuple[Value, int]  # an edge of the computation graph: a node, and the position of one of its operands


@dataclass
class HeatMap:
    """The top left corner of an array. A cell is a shade from −1 to 1, and the text of its number if there is room."""

    caption: str
    cells: list[list[tuple[float, str]]]
    digits: int  # of each number, or 0 if there is no room for numbers

    @property
    def cell_size(self) -> tuple[int, int]:
        """The width and height of each cell."""
        side = max(min(160 // len(self.cells[0]), 14), 10)
        return (32 + 7 * max(self.digits, 2), 18) if self.digits else (side, side)

    def width(self) -> float:
        """The width of the cells or of the caption, whichever is larger."""
        return 8 + max(len(self.cells[0]) * (self.cell_size[0] + 1), text_width(self.caption))


@dataclass(eq=False)
class Box:
    """What is drawn for one group. Its lines of text are `title`, `aside`, `number` and `gradient`, from the top."""

    group: Group
    incoming: list["Arrow"] = field(default_factory=list)
    outgoing: list["Arrow"] = field(default_factory=list)
    role: str = ""  # a key of `colors.FILLS`
    title: str = ""
    aside: str = ""
    number: str = ""
    gradient: str = ""
    their_gradient: str = ""  # in a learner's own graph, what they have in place of `gradient`, if that differs
    table: list[list[str]] = field(default_factory=list)  # each parameter's number, use and gradient
    maps: list[HeatMap] = field(default_factory=list)  # an array has these in place of `number` and `gradient`
    is_off: bool = False  # every path from it to the result is switched off, as by a relu
    is_current: bool = False  # it holds the node of the step that is shown
    is_at_fault: bool = False  # it holds the first step that went wrong in a learner's own backward pass
    is_pending: bool = False  # its gradient has not arrived yet

    @property
    def title_lines(self) -> list[str]:
        """The title, which takes several lines if it is the formula of several ops."""
        if self.group.kind in ("expression", "named"):
            joined = self.title.replace(" @ ", "\0@\0").replace(" = ", "\0=\0")  # no line is to end at one of these
            lines = textwrap.wrap(joined, _LONGEST_FORMULA_LINE, break_long_words=False, break_on_hyphens=False)
            return [line.replace("\0", " ") for line in lines]
        return [self.title] if self.title else []

    @property
    def has_maps_side_by_side(self) -> bool:
        """Small maps stand side by side, which suits the shape of a slide."""
        return (
            len(self.maps) > 1
            and self.maps[0].digits > 0
            and len(self.maps[0].cells[0]) <= min(4, 2 * len(self.maps[0].cells) - 1)
        )

    def width(self) -> float:
        """The width of its widest line or map, with a margin. The title is bold, and so a little wider."""
        maps = [heat_map.width() for heat_map in self.maps]
        if self.has_maps_side_by_side:
            maps = [sum(maps)]
        lines = self.number, self.gradient, self.their_gradient, self.aside
        titles = [1.12 * text_width(line) for line in self.title_lines]
        table = sum(0.85 * max(map(text_width, column)) + 8 for column in zip(*self.table))
        return MARGINS + max(*titles, *map(text_width, lines), *maps, table)

    def height(self) -> float:
        """Its height, with the gap below it."""
        maps = self.maps[:1] if self.has_maps_side_by_side else self.maps
        return (
            60
            + 16 * (len(self.title_lines) + len(self.table))
            + sum(len(heat_map.cells) * heat_map.cell_size[1] + 5 for heat_map in maps)
        )


@dataclass(eq=False)
class Arrow:
    """What is drawn for the `edges` that lead from one box to another. An arrow into a "named" group has none."""

    source: Box
    target: Box
    edges: list[Edge]
    label: str = ""
    sent_back: str = ""  # the chain rule's product, during the step that sends it along this arrow
    weight: float | None = None  # only an arrow from an input into a folded neuron has one
    is_off: bool = False
    is_current: bool = False
    points_backward: bool = False  # the step that is shown sends a gradient along it


@dataclass
class Picture:
    """The boxes and arrows, the titled frames around some boxes, and the lines of the caption."""

    boxes: list[Box]
    arrows: list[Arrow]
    frames: list[tuple[str, list[Box]]]
    caption: list[str]
    verdict: str = ""  # what went wrong in a learner's own backward pass

    @property
    def is_a_mesh(self) -> bool:
        """Whether each box of a column is joined to each box of the next, as the neurons of a network are."""
        return any(box.group.kind in ("neuron", "row") for box in self.boxes)

    @property
    def largest_weight(self) -> float:
        """The size of the weight that gets the thickest arrow."""
        return max((abs(arrow.weight or 0) for arrow in self.arrows), default=0)

    @cached_property
    def ranks(self) -> dict[Box, int]:
        """Each box's greatest distance from the result, which is about the column that it will be drawn in."""
        ranks = dict.fromkeys(self.boxes, 0)
        unvisited_arrows = {box: len(box.outgoing) for box in self.boxes}
        ready = [box for box in self.boxes if not box.outgoing]
        for box in ready:  # the list grows as it is read
            for arrow in box.incoming:
                source = arrow.source
                ranks[source] = max(ranks[source], ranks[box] + 1)
                unvisited_arrows[source] -= 1
                if not unvisited_arrows[source]:
                    ready.append(source)
        return ranks


def text_width(text: str) -> float:
    """The width of `text` at the boxes' font size. It errs on the wide side."""
    return sum(map(_character_width, text))


@cache
def _character_width(character: str) -> float:
    if character in "mwMW…×+−=" or unicodedata.east_asian_width(character) in "WF":
        return 13
    return 5 if character in " .,:()[]il/" else 8.4


def printable(text: str, longest: int = _LONGEST_TEXT) -> str:
    """`text` on one line and cut to a sane length, with control characters shown as their escapes."""
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
