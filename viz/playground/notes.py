"""Words for telling the user which lines of a file something happened to."""

from collections.abc import Iterable


def name_lines(lines: Iterable[int], most: int = 200) -> str:
    """Such as "line 4" or "lines 4, 7–9". Past `most` stretches, the rest are counted."""
    ordered = sorted(set(lines))
    stretches: list[list[int]] = []
    for line in ordered:
        if stretches and stretches[-1][-1] == line - 1:
            stretches[-1].append(line)
        else:
            stretches.append([line])
    text = ", ".join(f"{each[0]}–{each[-1]}" if len(each) > 1 else str(each[0]) for each in stretches[:most])
    if others := sum(map(len, stretches[most:])):
        text += f" and {others:,} more"
    return f"lines {text}" if len(ordered) > 1 else f"line {text}"


def left_out(reason: str, lines: Iterable[int]) -> str:
    """The sentence for rows that are not used."""
    return f"Left out {reason}: {name_lines(lines)}."


def quoted(cell: str) -> str:
    """A cell in a message. A long one is cut short."""
    return repr(cell if len(cell) <= 40 else f"{cell[:40]}…")
