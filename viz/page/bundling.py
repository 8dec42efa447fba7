"""Joins ES modules and style sheets into one HTML file, which needs no other file and no network.

A bundler from npm would make Node a requirement of `viz.explore`. Our scripts use only two forms of module syntax, so
two regular expressions are enough. Each module becomes a function that runs at once and returns its exports:

    import { svg } from "./dom.js";             const { svg } = modules["page/dom.js"];
    export function dock() { ... }              function dock() { ... } return { dock };
"""

import json
import posixpath
import re
from collections.abc import Mapping
from functools import cache
from html import escape
from importlib.resources import files

from .. import colors

_IMPORT = re.compile(r'^import (\{[^}]*}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


def _text_of(path: str) -> str:
    return files("cleargrad.viz").joinpath(path).read_text(encoding="utf-8")


@cache
def script(entry: str) -> str:
    """One script that holds the module at this path in `viz`, after all those that it imports."""
    linked: dict[str, str] = {}

    def link(path: str) -> str:
        """Add the module if it is new, and return the JavaScript expression for its exports."""

        def imported(found: re.Match[str]) -> str:
            return f"const {found[1]} = {link(posixpath.normpath(posixpath.join(path, '..', found[2])))};"

        if path not in linked:
            source = _IMPORT.sub(imported, _text_of(path))
            exported = ", ".join(name for _, name in _EXPORT.findall(source))
            body = _EXPORT.sub(r"\1", source)
            linked[path] = f'modules["{path}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n'
        return f'modules["{path}"]'

    link(entry)
    return '"use strict";\nconst modules = {};\n' + "".join(linked.values())


def style(*paths: str) -> str:
    """The CSS of a page: the colours of colors.py as variables, then the theme, and then these style sheets."""
    named = {name.lower(): color for name, color in vars(colors).items() if name.isupper() and isinstance(color, str)}
    named |= {f"{role}-fill": color for role, color in colors.FILLS.items()}
    variables = "".join(f"--{name}: {color}; " for name, color in named.items())
    return "\n".join([f":root {{ {variables}}}", *map(_text_of, ["page/theme.css", *paths])])


def document(title: str, entry: str, sheets: list[str], data: object = None, allowed: Mapping[str, str] = {}) -> str:
    """A whole page, whose script finds `data` in the element `#data`.

    Its Content Security Policy lets it load nothing, except for the directives that are given in `allowed`.
    """
    inline = {
        "default-src": "'none'",
        "style-src": "'unsafe-inline'",
        "script-src": "'unsafe-inline'",
        "img-src": "data:",
    }
    policy = "; ".join(f"{kind} {sources}" for kind, sources in {**inline, **allowed}.items())
    # With < escaped, no label can close the element that the data is in.
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(title)}</title>
<link rel="icon" href="data:,">
<style>
{style(*sheets)}</style>
</head>
<body>
<script id="data" type="application/json">{payload}</script>
<script>
{script(entry)}</script>
</body>
</html>
"""
