"""Runs Graphviz on DOT text. It uses the `dot` on PATH, or else pygraphviz, or in a browser Viz.js.

The first two run in a process of their own, so that they can be stopped, and so that their chatter about fonts
stays out of the user's terminal.
"""

import importlib.util
import pickle
import shutil
import subprocess
import sys
from collections.abc import Sequence

from .dot import FONT

_SECONDS = 7

_WITH_PYGRAPHVIZ = """
import pickle, sys, pygraphviz
sources, format = pickle.load(sys.stdin.buffer)
pickle.dump([pygraphviz.AGraph(string=source).draw(format=format, prog="dot") for source in sources], sys.stdout.buffer)
"""


def render(sources: Sequence[str], format: str) -> list[bytes]:
    """Each DOT text, laid out and written in `format`."""
    if viz_js := sys.modules.get("viz_js"):  # the site's worker puts it there
        if format in ("png", "pdf"):
            raise ValueError("in a browser a diagram can be saved as .svg or .dot, or shown by leaving out the path")
        # Viz.js has no fonts, only a table of widths. It measures a list of fonts as Times, which is too narrow.
        sources = [source.replace(f'fontname="{FONT}"', "fontname=Helvetica") for source in sources]
        return [viz_js.render(source, format).encode() for source in sources]
    if dot := shutil.which("dot"):
        return [_run([dot, f"-T{format}"], source.encode(), _SECONDS) for source in sources]
    if importlib.util.find_spec("pygraphviz") is None:
        raise RuntimeError("drawing needs Graphviz: install it, so that `dot` is on PATH, or save the diagram as .dot")
    request = pickle.dumps((list(sources), format))
    return pickle.loads(_run([sys.executable, "-P", "-c", _WITH_PYGRAPHVIZ], request, _SECONDS + len(sources) // 2))


def _run(command: list[str], request: bytes, seconds: float) -> bytes:
    try:
        finished = subprocess.run(command, input=request, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise ValueError(
            f"this graph is too tangled to lay out in {seconds} seconds; draw it at a coarser level"
        ) from None
    if finished.returncode:
        raise RuntimeError(f"Graphviz failed: {finished.stderr.decode(errors='replace').strip()}")
    return finished.stdout
