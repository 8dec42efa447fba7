"""All that a diagram shows, before it is laid out."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ...engine.value import Value
from .units import Unit

NOT_YET = "…"
BLANK = "_" * 7
_LONGEST_TEXT = 100


@dataclass
class HeatMap:
    """The corner of an array. Each cell has a share, from −1 to 1, of the largest size, and perhaps its number."""

    caption: str
    cells: list[list[tuple[float, str]]]
    has_numbers: bool

    @property
    def cell_size(self) -> tuple[int, int]:
        """Its width and height, in points."""
        side = max(min(160 // len(self.cells[0]), 14), 10)
        return (46, 18) if self.has_numbers else (side, side)

    def width(self) -> float:
        """Roughly, in points."""
        return 8 + max(len(self.cells[0]) * (self.cell_size[0] + 1), text_width(self.caption))


@dataclass(eq=False)
class Box:
    """`role` is a key of `colors.FILLS`."""

    unit: Unit
    role: str
    title: str
    number: str
    gradient: str
    is_off: bool = False
    is_current: bool = False
    aside: str = ""
    maps: list[HeatMap] = field(default_factory=list)

    @property
    def has_maps_side_by_side(self) -> bool:
        """Small ones are, which suits the shape of a slide."""
        return len(self.maps) > 1 and self.maps[0].has_numbers and len(self.maps[0].cells[0]) <= 4

    def width(self) -> float:
        """Roughly, in points."""
        maps = [heat.width() for heat in self.maps]
        lines = map(text_width, (self.number, self.gradient, self.aside))
        return 16 + max(text_width(self.title) * 1.12, *lines, *maps, sum(maps) * self.has_maps_side_by_side)

    def height(self) -> float:
        """Roughly, in points, with the gap below it."""
        maps = self.maps[:1] if self.has_maps_side_by_side else self.maps
        return 75 + sum(len(heat.cells) * heat.cell_size[1] + 5 for heat in maps)


@dataclass(eq=False)
class Arrow:
    """`links` are the (node, operand's position) pairs that it stands for."""

    source: Box
    target: Box
    links: list[tuple[Value, int]]
    label: str = ""
    weight: float | None = None
    is_off: bool = False
    is_current: bool = False


@dataclass
class Picture:
    """All that a diagram shows."""

    boxes: list[Box]
    arrows: list[Arrow]
    clusters: list[tuple[str, list[Box]]] = field(default_factory=list)
    caption: list[str] = field(default_factory=list)
    title: str = ""

    @property
    def is_a_mesh(self) -> bool:
        """Whether whole columns of boxes are joined each to each, as neurons are."""
        return any(box.unit.kind in ("neuron", "row") for box in self.boxes)

    def ranks(self) -> dict[Box, int]:
        """Each box's greatest distance from the result, which is about the column that it will be drawn in."""
        sources, waiting = defaultdict(list), Counter(arrow.source for arrow in self.arrows)
        for arrow in self.arrows:
            sources[arrow.target].append(arrow.source)
        ranks = dict.fromkeys(self.boxes, 0)
        ready = [box for box in self.boxes if not waiting[box]]
        for box in ready:
            for source in sources[box]:
                ranks[source] = max(ranks[source], ranks[box] + 1)
                waiting[source] -= 1
                if not waiting[source]:
                    ready.append(source)
        return ranks


def text_width(text: str) -> float:
    """Roughly, in points, at the boxes' font size. It errs on the wide side."""
    widths = (
        13 if unicodedata.east_asian_width(c) in "WF" or c in "mwMW…×+−=" else 5 if c in " .,:()[]il/" else 8.4
        for c in text
    )
    return sum(widths)


def printable(text: str) -> str:
    """`text` on one line and of a sane length, with control characters shown as their escapes."""
    text = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
