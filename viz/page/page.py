"""`viz.explore`, and the `Page` that it returns, which steps through the forward and the backward pass."""

import uuid
from html import escape
from os import PathLike
from pathlib import Path

from ...engine.core.pickling import stored
from ...engine.explain.foreign_graphs import adopt
from ...engine.value import Value
from .bundling import document
from .story import tell

_MOST_LINES = 60


@stored
class Page:
    """The step-through page. `html` is its whole text."""

    def __init__(self, html: str, in_words: str) -> None:
        self.html, self._in_words = html, in_words

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page as one file that needs no other, and no network."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In an iframe, neither its ids nor its keys can clash with those of the notebook or of another page.
        # main.js stores the reader's place under the iframe's name. An untrusted notebook shows only the text.
        attributes = 'title="backpropagation, step by step" style="width:100%;height:730px;border:1px solid #ccc"'
        return (
            f'<iframe {attributes} name="cleargrad-{uuid.uuid4().hex}" srcdoc="{escape(self.html)}"></iframe>'
            "<details><summary>The steps as text. If the page above is missing, trust this notebook or run the cell."
            f"</summary><pre>{escape(self._in_words)}</pre></details>"
        )

    def __repr__(self) -> str:
        return "<Page: .save(path) writes it, to open in a browser>"


def explore(
    value: object, path: str | PathLike[str] | None = None, *, precision: int = 4, practice: bool = False
) -> Page:
    """A page that steps through the forward and backward pass of `value`. No gradient changes.

    With `practice`, it opens in the mode that asks for each gradient before it shows it.
    """
    value = adopt(value)
    if not isinstance(value, Value):
        raise TypeError(f"explore takes one Value, such as a loss or model(x), not {type(value).__name__}")
    story, lines = tell(value, precision)
    data = {"story": story, "isPractising": bool(practice)}
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"… and {len(lines) - _MOST_LINES:,} more lines, which cg.explain shows"]
    html = document("Backpropagation, step by step", "page/main.js", ["page/stepthrough.css"], data)
    page = Page(html, "\n".join(lines))
    if path is not None:
        page.save(path)
    return page
