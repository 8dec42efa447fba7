"""Judges a picture before Graphviz sees it: whether it will read on a screen, and whether it can be laid out quickly.

Both go by a rough layout, in which each box stands in the column of its rank.
"""

from collections import defaultdict

from .picture import Box, Picture, text_width

MOST_BOXES = 300  # when the user asks for a level
MOST_BOXES_BY_DEFAULT = 70
_MOST_ARROWS = 1000
_MOST_COLUMNS_SPANNED = 2500  # Graphviz's time grows steeply with the columns that arrows pass through

# These are in points. Shown 1,400 pixels wide, the widest picture still has letters of 9 pixels.
_WIDEST, _TALLEST = 2000, 3800


def too_many_boxes(count: int) -> str:
    """What is wrong with this many boxes, or an empty string."""
    return f"it needs {count:,} boxes, and the limit is {MOST_BOXES}" if count > MOST_BOXES else ""


def why_intractable(picture: Picture) -> str:
    """What would keep Graphviz from laying it out within a few seconds, or an empty string."""
    if len(picture.arrows) > _MOST_ARROWS:
        return f"it needs {len(picture.arrows):,} arrows, and the limit is {_MOST_ARROWS:,}"
    if _columns_spanned(picture) > _MOST_COLUMNS_SPANNED:
        return "it is too tangled: too many of its arrows reach far across it"
    return too_many_boxes(len(picture.boxes))


def is_legible(picture: Picture, direction: str) -> bool:
    """Whether the picture reads on a screen when it is drawn in this direction."""
    columns_skipped = _columns_spanned(picture) - len(picture.arrows)
    if len(picture.arrows) > 110 or columns_skipped > 150:
        return False
    by_rank = defaultdict(list)
    for box, rank in picture.ranks.items():
        by_rank[rank].append(box)

    if direction in ("LR", "RL"):
        gap = 70 if picture.is_a_mesh else 35
        width = sum(max(map(Box.width, boxes)) + gap + _widest_label_from(boxes) for boxes in by_rank.values())
        height = max(sum(map(Box.height, boxes)) for boxes in by_rank.values())
        return width <= _WIDEST and height <= 0.6 * _WIDEST
    width = max(sum(box.width() + 20 for box in boxes) for boxes in by_rank.values())
    height = 1.5 * sum(max(map(Box.height, boxes)) for boxes in by_rank.values())
    # Frames around neurons keep their neighbours at a distance, so less fits.
    return width <= _WIDEST * (0.5 if picture.frames else 0.8) and height <= _TALLEST


def _columns_spanned(picture: Picture) -> int:
    return sum(picture.ranks[arrow.source] - picture.ranks[arrow.target] for arrow in picture.arrows)


def _widest_label_from(boxes: list[Box]) -> float:
    return max((text_width(arrow.label) for box in boxes for arrow in box.outgoing), default=0)
