"""Lets autodoc read our docstrings, which are plain text for `help()`, with `backticks` around code."""

import re
from textwrap import indent

from sphinx.application import Sphinx

_IS_LAID_OUT = re.compile(r"^ |^>>>|\S  +\S", re.MULTILINE)  # an indented line, an example, or columns
_CODE_OR_MARKUP = re.compile(r"(`[^`]+`)|([*|_\\])")


def as_rest(_app: Sphinx, _kind: str, _name: str, _thing: object, _options: object, lines: list[str]) -> None:
    """A paragraph that is laid out with spaces keeps its layout. In any other, only backticks are markup."""
    paragraphs = "\n".join(lines).strip("\n").split("\n\n")
    lines[:] = "\n\n".join(map(_paragraph, paragraphs)).splitlines() + [""]


def _paragraph(text: str) -> str:
    if _IS_LAID_OUT.search(text):
        return f".. code-block:: {'pycon' if text.lstrip().startswith('>>>') else 'text'}\n\n{indent(text, '   ')}"
    # An escaped space lets code touch a letter, as in `Value`s, and is not shown.
    return _CODE_OR_MARKUP.sub(lambda found: rf"\ {found[1]}\ " if found[1] else rf"\{found[2]}", text)


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", as_rest)
