"""Puts a recording into one HTML file. replay.js lists the fields of its data."""

import io
import keyword
import math
import tokenize
import traceback
from contextlib import redirect_stdout, suppress
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

from ...engine.explain.wording import Wording
from ..page.bundling import document
from ..page.page import Page
from .graphs import Graphs
from .log import Log, Turn
from .recorder import Recorder
from .statements import Statement
from .steps import Steps

_MOST_CHARACTERS = 100_000  # of what was printed
_MOST_POINTS = 600  # of the loss curve
_COLOURED = {tokenize.COMMENT: "comment", tokenize.STRING: "string", tokenize.NUMBER: "number"}


def page_of(recorder: Recorder) -> Page:
    """The page that replays a finished run."""
    name = Path(recorder.file).name.strip("<>")
    sheets = ["page/stepthrough.css", "replay/replay.css"]
    return Page(document(f"{name}, step by step", "replay/main.js", sheets, replay_of(recorder)), "")


def replay_of(recorder: Recorder) -> dict[str, Any]:
    """All that the page shows, as plain data."""
    entries, files = recorder.log.entries, list(recorder.sources)
    with redirect_stdout(io.StringIO()):  # reading a learner's graph runs their _backward functions, which may print
        graphs = Graphs(entries, recorder.variables)
    steps = Steps(entries, graphs, files)
    _add_the_ending(steps, recorder)
    recorder.mistakes.find_cuts(entries, recorder.error)
    printed, lengths = _abridged(recorder.printed)
    for step in steps.steps:
        step["printed"] = lengths[step["printed"]]

    def place_of(node: object) -> list[int] | None:
        return steps.place(steps.places[id(node)]) if id(node) in steps.places else None

    return {
        "files": [
            {"name": Path(file).name.strip("<>"), "lines": _coloured(source.lines)}
            for file, source in recorder.sources.items()
        ],
        "graphs": [
            {
                "story": graph.story,
                "problem": graph.problem,
                "hasBackward": bool(graph.backward),
                "places": list(map(place_of, graph.nodes)) if graph.story else [],
            }
            for graph in graphs.all
        ],
        "steps": steps.steps,
        "rows": list(steps.rows),
        "tables": list(steps.tables),
        "printed": printed,
        "curve": _curve(recorder.log),
        "mistakes": [
            {"place": steps.place(statement), "title": title, "text": text.format(steps.name_of(node))}
            for statement, (title, text, node) in recorder.mistakes.found.items()
        ],
        "notes": list(recorder.notes),
    }


def _add_the_ending(steps: Steps, recorder: Recorder) -> None:
    error, printed = recorder.error, len(recorder.printed)
    if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
        steps.end("end", "The script has finished", [], None, printed)
        return
    calls = [(call.filename, call.lineno or 1) for call in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        calls.append((error.filename or recorder.file, error.lineno or 1))
    calls = [(file, line) for file, line in calls if file in recorder.sources]
    statement = Statement(*calls[-1], last_line=calls[-1][1]) if calls else None
    message = traceback.format_exception_only(error)
    lines = [line.rstrip()[:2000] for line in (message[-1:] if isinstance(error, SyntaxError) else message)]
    lines += [f"It was called from line {line} of {Path(file).name}." for file, line in calls[-2:-6:-1]]
    title = "The script was interrupted" if isinstance(error, KeyboardInterrupt) else "The script stops with an error"
    steps.end("error", title, lines, statement, printed)


def _abridged(pieces: list[str]) -> tuple[str, list[int]]:
    """What was printed, without its middle if it is long, and that text's length after each count of pieces."""
    total, half = sum(map(len, pieces)), _MOST_CHARACTERS // 2
    kept, start = [], 0
    for piece in pieces:
        end = start + len(piece)
        if total > _MOST_CHARACTERS:
            notice = f"\n… {total - 2 * half:,} characters are left out …\n" if start <= half < end else ""
            piece = piece[: max(half - start, 0)] + notice + piece[max(total - half - start, 0) :]
        kept.append(piece)
        start = end
    # JavaScript counts an emoji as two characters.
    lengths = (len(piece.encode("utf-16-le", "surrogatepass")) // 2 for piece in kept)
    return "".join(kept), list(accumulate(lengths, initial=0))


def _coloured(lines: list[str]) -> list[list[list[str]]]:
    """Each line as pieces of text, each with the name of its colour."""
    colours = [[""] * len(line) for line in lines]
    with suppress(tokenize.TokenError, SyntaxError):  # the rest of a broken file stays black
        for token in tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline):
            colour = "keyword" if keyword.iskeyword(token.string) else _COLOURED.get(token.type)
            (first_row, start), (last_row, end) = token.start, token.end
            for row in range(first_row, last_row + 1) if colour else ():
                columns = range(start if row == first_row else 0, end if row == last_row else len(lines[row - 1]))
                colours[row - 1][columns.start : columns.stop] = [colour or ""] * len(columns)
    return [
        [
            ["".join(letter for letter, _ in run), colour]
            for colour, run in groupby(zip(line, row), lambda pair: pair[1])
        ]
        for line, row in zip(lines, colours)
    ]


def _curve(log: Log) -> dict[str, object] | None:
    """The loss at each turn, as points in a square of side 1. Each loop has a line and a scale of its own."""
    count, number = len(log.losses), Wording([]).number
    if count < 2:
        return None
    points: list[list[float]] = []
    lines, stride = [], math.ceil(count / _MOST_POINTS)
    for _, turns in groupby(log.losses, lambda pair: pair[0]):
        losses, start = [float(loss) for _, loss in turns], len(points)
        finite = list(filter(math.isfinite, losses)) or [0.0]
        low, span = min(finite) / 2, max(finite) / 2 - min(finite) / 2  # halved, so that the span cannot overflow
        for loss in losses:
            height = 1.0 if not math.isfinite(loss) else (loss / 2 - low) / span if span else 0.5
            points.append([round(len(points) / (count - 1), 4), round(height, 3)])
        lines.append([*points[start:-1:stride], points[-1]])
    kept = [entry.number for entry in log.entries if isinstance(entry, Turn)]
    turns_kept = [{"turn": turn, "at": points[turn], "loss": number(log.losses[turn][1])} for turn in kept]
    return {"count": count, "lines": lines[:_MOST_POINTS], "kept": turns_kept}
