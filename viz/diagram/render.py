"""Runs Graphviz on DOT text. It uses the `dot` on PATH, or else pygraphviz, or in a browser Viz.js.

The first two run in a process of their own, so that they can be stopped, and so that their chatter about fonts
stays out of the user's terminal.
"""

import importlib.util
import io
import pickle
import shutil
import subprocess
import sys
from collections.abc import Sequence

from .dot import FONT

_SECONDS = 7
_DOTS_PER_INCH = 192  # of a PNG. At Graphviz's own 96, a small diagram is blurred on a slide.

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
    if format == "png":
        sources = [source.replace("{", f"{{ dpi={_DOTS_PER_INCH};", 1) for source in sources]
    if dot := shutil.which("dot"):
        return [_run([dot, f"-T{format}"], source.encode(), _SECONDS) for source in sources]
    if importlib.util.find_spec("pygraphviz") is None:
        raise RuntimeError("drawing needs Graphviz: install it, so that `dot` is on PATH, or save the diagram as .dot")
    request = pickle.dumps((list(sources), format))
    return pickle.loads(_run([sys.executable, "-P", "-c", _WITH_PYGRAPHVIZ], request, _SECONDS + len(sources) // 2))


def as_one_pdf(sources: Sequence[str]) -> bytes:
    """A PDF with a page for each DOT text. Every page has the size of the largest."""
    documents = render(sources, "pdf")
    pypdf = importlib.import_module("pypdf")  # on first use, to keep `import cleargrad` quick
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    pages = [writer.add_page(pypdf.PdfReader(io.BytesIO(document)).pages[0]) for document in documents]
    width, height = max(page.mediabox.width for page in pages), max(page.mediabox.height for page in pages)
    for page in pages:
        page.mediabox = pypdf.generic.RectangleObject([0, 0, width, height])
    writer.compress_identical_objects()  # many pages have the same fonts
    writer.write(file)
    return file.getvalue()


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
