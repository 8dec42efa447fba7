"""Gives autodoc each signature as the source spells it.

Autodoc would spell out each type alias, so that `x: Numbers` would fill two lines. A function with overloads is shown
once, with the signature that covers them all, and a function that a factory made has that of the `def` inside it.
"""

import ast
import inspect
from pkgutil import resolve_name
from textwrap import dedent
from typing import Any

from sphinx.application import Sphinx


def as_written(_app: Sphinx, kind: str, name: str, thing: Any, *_autodocs_own: object) -> tuple[str, str] | None:
    """The parameters and the return type. None leaves them to autodoc, where there is no `def` to read."""
    function = inspect.unwrap(thing.__init__ if kind == "class" else getattr(thing, "__func__", thing))
    if not inspect.isfunction(function) or function.__code__.co_name == "<lambda>":
        return None
    try:
        definition: Any = ast.parse(dedent(inspect.getsource(function))).body[0]
    except OSError:  # as for the __init__ of a dataclass
        return None
    parameters = definition.args
    if kind != "function" and not _is_static(name):
        del (parameters.posonlyargs or parameters.args)[:1]  # this is self, under whatever name
    result = ast.unparse(definition.returns).strip("'") if definition.returns else ""
    # `object` stands where only overloads could say more, and would tell a reader nothing.
    return f"({ast.unparse(parameters)})", "" if kind == "class" or result == "object" else result


def _is_static(name: str) -> bool:
    owner, _, member = name.rpartition(".")
    return isinstance(inspect.getattr_static(resolve_name(owner), member), staticmethod)


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-signature", as_written)
