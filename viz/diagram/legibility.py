"""Judges a picture before Graphviz sees it: whether it will read, and whether it can be laid out quickly."""

from collections import defaultdict

from .picture import Box, Picture, text_width

MOST_BOXES = 300  # when a level is asked for
MOST_BOXES_BY_DEFAULT = 70
_MOST_ARROWS = 1000
_MOST_COLUMNS_CROSSED = 2500  # dot's time grows steeply with the columns that arrows pass through

# In points. Shown 1,400 pixels wide, the widest picture still has letters of 9 pixels.
_WIDEST, _TALLEST = 2000, 3800


def too_many_boxes(count: int) -> str:
    """What is wrong with this many boxes, or nothing."""
    return f"it needs {count:,} boxes, and the limit is {MOST_BOXES}" if count > MOST_BOXES else ""


def why_intractable(picture: Picture) -> str:
    """What would keep Graphviz from laying it out within a few seconds, or nothing."""
    if len(picture.arrows) > _MOST_ARROWS:
        return f"it needs {len(picture.arrows):,} arrows, and the limit is {_MOST_ARROWS:,}"
    ranks = picture.ranks()
    if sum(ranks[arrow.source] - ranks[arrow.target] for arrow in picture.arrows) > _MOST_COLUMNS_CROSSED:
        return "it is too tangled: too many of its arrows reach far across it"
    return too_many_boxes(len(picture.boxes))


def legible_direction(picture: Picture, directions: tuple[str, ...]) -> str | None:
    """The first of `directions` in which the picture reads on a screen, if any."""
    columns: defaultdict[int, list[Box]] = defaultdict(list)
    ranks = picture.ranks()
    for box, rank in ranks.items():
        columns[rank].append(box)
    gaps: defaultdict[int, float] = defaultdict(float)
    for arrow in picture.arrows:
        gaps[ranks[arrow.source]] = max(gaps[ranks[arrow.source]], text_width(arrow.label))
    crossings = sum(ranks[arrow.source] - ranks[arrow.target] - 1 for arrow in picture.arrows)
    if len(picture.arrows) > 110 or crossings > 150:
        return None

    for direction in directions:
        if direction in ("LR", "RL"):
            width = sum(
                max(box.width() for box in boxes) + (70 if picture.is_a_mesh else 35) + gaps[rank]
                for rank, boxes in columns.items()
            )
            fits = width <= _WIDEST and max(sum(map(Box.height, boxes)) for boxes in columns.values()) <= 0.8 * _WIDEST
        else:
            width = max(sum(box.width() + 20 for box in boxes) for boxes in columns.values())
            # Frames around neurons keep their neighbours at a distance.
            fits = (
                width <= _WIDEST * (0.5 if picture.clusters else 0.8)
                and 1.5 * sum(max(map(Box.height, boxes)) for boxes in columns.values()) <= _TALLEST
            )
        if fits:
            return direction
    return None
