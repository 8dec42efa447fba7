"""Copies a variable as it is now, to be shown later.

This goes by exact types alone. A `repr`, a `len` or a property of the script's own could print, count or fail. Nor is
any object kept alive but a node, so a file is still closed when its last variable goes.
"""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from types import BuiltinFunctionType, FunctionType, GetSetDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from ...engine.value import Value
from ...nn.training.optimizers import Optimizer

_MOST_ITEMS = 24
_MOST_PATHS, _LONGEST_LIST = 50_000, 500
_MOST_SHOWN, _LONGEST_TEXT = 6, 60
_IMMUTABLE = {int, float, bool, str, complex, range, type(None), np.float64, np.float32, np.int64, np.int32, np.bool_}
_CODE = type, ModuleType, FunctionType, BuiltinFunctionType, MethodType
_BRACKETS = {"list": ("[", "]"), "tuple": ("(", ")"), "dict": ("{", "}"), "set": ("{", "}")}


@dataclass(slots=True)
class Thing:
    """Anything but a number, a text or a node. Of a container it has the first few items."""

    kind: str
    items: list[Any]
    size: int = 0
    keys: list[Any] | None = None  # those of a dict, or an array's indices


NOTHING = Thing("", [])  # stands for a variable that is deleted, or that holds a function, a class or a module


class Copier:
    """Copies variables. It adds each node that it meets to `nodes`."""

    def __init__(self) -> None:
        self.node_types: set[type] = {Value}  # the recorder adds those of a learner's own engine
        self.nodes: list[Any] = []

    def copy(self, held: Any, depth: int = 2) -> Any:
        """A number, a text or a node as it is, and anything else as a `Thing`."""
        kind = type(held)
        if kind in _IMMUTABLE:
            return held
        if kind in self.node_types or issubclass(kind, Value):
            self.nodes.append(held)
            return held
        if kind in (list, tuple, set):
            return Thing(kind.__name__, self._first_items(held, depth), len(held))
        if kind is dict:
            return Thing("dict", self._first_items(held.values(), depth), len(held), self._first_items(held, 1))
        if depth and issubclass(kind, np.ndarray):
            array = np.asarray(held)
            indices = list(islice(np.ndindex(array.shape), _MOST_ITEMS)) if array.dtype == object else None
            name = f"array {' × '.join(map(str, array.shape))}"
            return Thing(name, self._first_items(array.flat, 1), array.size, indices)
        if issubclass(kind, Optimizer):
            weights = vars(held).get("parameters", ())
            return Thing("optimizer", self._first_items(weights, 1), len(weights))
        return NOTHING if issubclass(kind, _CODE) or held is NOTHING else Thing(kind.__name__, [])

    def _first_items(self, items: Any, depth: int) -> list[Any]:
        first = list(islice(items, _MOST_ITEMS))
        if _IMMUTABLE.issuperset(map(type, first)):
            return first
        return [self.copy(item, depth - 1) for item in first] if depth else []  # it is then shown by its size


def is_node(copy: object) -> bool:
    """Whether this copy of a variable is a node."""
    return type(copy) is not Thing and type(copy) not in _IMMUTABLE


def nodes_in(name: str, copy: Any) -> Iterator[tuple[str, Any]]:
    """Each node in the copy of a variable, with its path, such as `w[0]`."""
    if is_node(copy):
        yield name, copy
    elif type(copy) is Thing:
        for key, item in zip(copy.keys or range(copy.size), copy.items):
            index = ", ".join(map(str, key)) if type(key) is tuple else text_of(key)
            yield from nodes_in(f"{name}{'.parameters' if copy.kind == 'optimizer' else ''}[{index}]", item)


def paths_by_id(variables: dict[str, Any]) -> dict[int, str]:
    """The shortest path to each thing in the script's variables, such as `model.layers[0].b`. Nodes are not entered."""
    paths: dict[int, str] = {}
    pending = [(name, held) for name, held in list(variables.items()) if not name.startswith("_")]
    for path, held in pending:  # the list grows as it is read
        kind = type(held)
        if id(held) in paths or kind in _IMMUTABLE or issubclass(kind, _CODE):
            continue
        paths[id(held)] = path
        if len(pending) > _MOST_PATHS:
            continue
        if kind in (list, tuple):
            pending += [(f"{path}[{index}]", item) for index, item in enumerate(held[:_LONGEST_LIST])]
        elif kind is dict:
            items = islice(held.items(), _LONGEST_LIST)
            pending += [(f"{path}[{key!r}]", item) for key, item in items if type(key) is str]
        elif type(inspect.getattr_static(held, "__dict__", None)) is GetSetDescriptorType:  # not a property of theirs
            attributes = object.__getattribute__(held, "__dict__")
            if "grad" not in attributes and not issubclass(kind, Value):
                pending += [(f"{path}.{name}", item) for name, item in list(attributes.items())]
    return paths


def text_of(copy: Any) -> str:
    """The copy of a variable on one short line."""
    if is_node(copy):
        return "Value"
    if isinstance(copy, float | np.floating):
        return f"{copy:.6g}"
    if type(copy) is int and copy.bit_length() > 200:  # Python refuses to write out the very longest
        return f"an int of {copy.bit_length():,} bits"
    if type(copy) is not Thing:
        text = repr(copy) if type(copy) is str else str(copy)
        return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
    if copy is NOTHING:
        return "function"
    if copy.kind == "optimizer" or not (copy.items or copy.kind in _BRACKETS):
        return copy.kind
    parts = [text_of(item) for item in copy.items[:_MOST_SHOWN]]
    if copy.kind == "dict":
        parts = [f"{text_of(key)}: {part}" for key, part in zip(copy.keys or (), parts)]
    if copy.size > len(parts):
        parts.append(f"… {copy.size:,} in all")
    opening, closing = _BRACKETS.get(copy.kind) or (f"{copy.kind}: ", "")
    return f"{opening}{', '.join(parts)}{closing}"
