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
_LARGEST_ARRAY = 250_000
_LIBRARIES = tuple(sysconfig.get_path(kind) + os.sep for kind in ("stdlib", "purelib", "platlib"))


def variable_names() -> dict[Value, str]:
    """The name of each Value that a caller's variable holds, directly or as in `w[0]` and `model.b`.

    A variable of its own beats a place in a container, and a nearer caller beats one further out.
    """
    names: dict[Value, str] = {}
    for path, value in _paths_to(Value):
        names.setdefault(value, path)
    return names


def names_by_id(kind: type) -> dict[int, str]:
    """The same for the nodes of someone else's engine."""
    return {id(node): path for path, node in reversed(list(_paths_to(kind)))}


def _paths_to(kind: type) -> Iterator[tuple[str, Any]]:
    scopes = _callers_scopes()
    for depth in 0, 1, 2:
        for scope in scopes:
            for name, held in scope:
                yield from _values_at(depth, name, held, kind)


def named_arrays() -> list[tuple[str, np.ndarray]]:
    """Each Value, and each array or nested list of them, that a caller's variable holds. The best names come first."""
    found: list[tuple[str, np.ndarray]] = []
    things = [pair for scope in _callers_scopes() for pair in scope]
    for _ in range(3):
        arrays = [(name, held, _as_array(held)) for name, held in things]
        found += [(name, values) for name, _, values in arrays if values is not None]
        things = [part for name, held, values in arrays if values is None for part in _parts_of(name, held)]
    return found


def plain_arrays() -> list[tuple[str, np.ndarray]]:
    """Each array or nested list of plain numbers that a caller's variable holds. The best names come first."""
    found = []
    for scope in _callers_scopes():
        for name, held in scope:
            numbers = _as_array(held, (float, int, np.floating, np.integer))
            if numbers is not None and numbers.ndim:
                found.append((name, numbers))
    return found


def _as_array(held: Any, wanted: tuple[type, ...] = (Value,)) -> np.ndarray | None:
    """`held` as an array, if all its entries are `wanted`. The first is tried first, since most things are not."""
    first, size = held, 1
    while (
        issubclass(type(first), list | tuple | np.ndarray)
        and getattr(first, "ndim", 1) != 0
        and 0 < size * len(first) <= _LARGEST_ARRAY
    ):
        first, size = first[0], size * len(first)
        if first is held:
            break
    if not issubclass(type(first), wanted):
        return None
    try:
        values = np.array(held, dtype=object)
    except ValueError:  # its rows differ
        return None
    return values if all(issubclass(kind, wanted) for kind in set(map(type, values.flat))) else None


def _parts_of(path: str, held: Any) -> Iterator[tuple[str, object]]:
    """What a list, a dict or a Module holds, other than plain numbers."""
    kind = type(held)  # isinstance would wake lazy objects by asking for their __class__
    if kind in (list, tuple, dict) and len(held) <= _LONGEST_CONTAINER:
        for key, item in held.items() if kind is dict else enumerate(held):
            if type(key) in (int, str) and type(item) not in (float, int, str):
                yield f"{path}[{key!r}]", item
    elif hasattr(kind, "parameters") and hasattr(held, "__dict__"):
        yield from ((f"{path}.{key}", item) for key, item in vars(held).items())


def _callers_scopes() -> list[list[tuple[str, object]]]:
    """The variables of each of the user's functions and modules on the call stack, from the nearest outward."""
    frame, seen = inspect.currentframe(), set()
    scopes, arguments = [], []
    while frame is not None:
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] != "cleargrad" and not code.co_filename.startswith(_LIBRARIES):
            variables = dict(frame.f_locals)
            # What a helper such as show(v) calls its argument says less than what its caller passed.
            arguments.append({name: variables.pop(name, None) for name in code.co_varnames[: code.co_argcount]})
            scopes.append(variables)
            if id(frame.f_globals) not in seen:
                seen.add(id(frame.f_globals))
                scopes.append(dict(frame.f_globals))
        frame = frame.f_back
    return [[pair for pair in scope.items() if _is_chosen_by_a_person(pair[0])] for scope in scopes + arguments]


def _is_chosen_by_a_person(name: str) -> bool:
    return name.isidentifier() and not name.startswith("_") and name not in ("Out", "In")  # IPython's history


def _values_at(depth: int, path: str, held: Any, wanted: type) -> Iterator[tuple[str, Any]]:
    """The Values that lie exactly `depth` containers deep in `held`, each with its path."""
    kind = type(held)
    if issubclass(kind, wanted):
        if depth == 0:
            yield path, held
    elif depth == 0:
        return
    elif issubclass(kind, np.ndarray):
        if held.dtype == object and held.size <= _LONGEST_CONTAINER:
            for index, item in np.ndenumerate(held):
                yield from _values_at(depth - 1, f"{path}{list(index)}", item, wanted)
    else:
        for inner, item in _parts_of(path, held):
            yield from _values_at(depth - 1, inner, item, wanted)
