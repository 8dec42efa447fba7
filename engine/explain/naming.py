"""Finds what the user's code calls each Value, by looking at its variables when a name is wanted.

So names cost the forward pass nothing.
"""

import inspect
import os
import sysconfig
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..value import Value

_LONGEST_CONTAINER = 1000
_LIBRARIES = tuple(sysconfig.get_path(kind) + os.sep for kind in ("stdlib", "purelib", "platlib"))


def variable_names() -> dict[Value, str]:
    """The name of each Value that a caller's variable holds, directly or as in `w[0]` and `model.b`.

    A variable of its own beats a place in a container, and a nearer caller beats one further out.
    """
    scopes = _callers_scopes()
    names: dict[Value, str] = {}
    for depth in 0, 1, 2:
        for scope in scopes:
            for name, held in scope:
                for path, value in _values_at(depth, name, held):
                    names.setdefault(value, path)
    return names


def _callers_scopes() -> list[list[tuple[str, object]]]:
    frame, seen = inspect.currentframe(), set()
    scopes, arguments = [], []
    while frame is not None:
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] != "cleargrad" and not code.co_filename.startswith(_LIBRARIES):
            variables = dict(frame.f_locals)
            # What a helper such as show(v) calls its argument says less than what its caller passed.
            arguments.append({name: variables.pop(name, None) for name in code.co_varnames[: code.co_argcount]})
            scopes += [variables] + [dict(frame.f_globals)] * (id(frame.f_globals) not in seen)
            seen.add(id(frame.f_globals))
        frame = frame.f_back
    return [[pair for pair in scope.items() if _is_chosen_by_a_person(pair[0])] for scope in scopes + arguments]


def _is_chosen_by_a_person(name: str) -> bool:
    return name.isidentifier() and not name.startswith("_") and name not in ("Out", "In")  # IPython's history


def _values_at(depth: int, path: str, held: Any) -> Iterator[tuple[str, Value]]:
    kind = type(held)  # isinstance would wake lazy objects by asking for their __class__
    if issubclass(kind, Value):
        if depth == 0:
            yield path, held
    elif depth == 0:
        return
    elif issubclass(kind, np.ndarray):
        if held.dtype == object and held.size <= _LONGEST_CONTAINER:
            for index, item in np.ndenumerate(held):
                yield from _values_at(depth - 1, f"{path}{list(index)}", item)
    elif kind in (list, tuple, dict):
        if len(held) <= _LONGEST_CONTAINER:
            for key, item in held.items() if kind is dict else enumerate(held):
                if type(key) in (int, str) and type(item) not in (float, int, str):
                    yield from _values_at(depth - 1, f"{path}[{key!r}]", item)
    elif hasattr(kind, "named_parameters") and hasattr(held, "__dict__"):
        for key, item in vars(held).items():
            yield from _values_at(depth - 1, f"{path}.{key}", item)
