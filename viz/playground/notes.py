"""The wording that the table reader's notes share. A note tells the user what happened to which lines of a file."""

from collections.abc import Iterable

MOST_EXAMPLES = 8


def name_lines(lines: Iterable[int], most: int = 200) -> str:
    """Words such as "line 4" or "lines 4, 7–9". After `most` ranges, the remaining lines are only counted."""
    named = set(lines)
    starts = sorted(line for line in named if line - 1 not in named)
    ends = sorted(line for line in named if line + 1 not in named)[:most]
    text = ", ".join(f"{start}–{end}" if end > start else str(start) for start, end in zip(starts, ends))
    if len(starts) > most:
        text += f" and {sum(line > ends[-1] for line in named):,} more"
    return f"lines {text}" if len(named) > 1 else f"line {text}"


def left_out(reason: str, lines: Iterable[int]) -> str:
    """The note on rows that are not used."""
    return f"Left out {reason}: {name_lines(lines)}."


def examples(texts: Iterable[str]) -> str:
    """The first few different texts, with commas between them."""
    return ", ".join(list(dict.fromkeys(texts))[:MOST_EXAMPLES])


def quoted(cell: str) -> str:
    """A cell as a message shows it. A long one is cut short."""
    return repr(cell if len(cell) <= 40 else f"{cell[:40]}…")
