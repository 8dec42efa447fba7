"""Finds the Values and Modules that a Module keeps in lists, dicts, arrays and the user's own objects.

The search reports the path to each thing that it finds, and the path gives a parameter its name:

>>> with search([("blocks", [{"gain": Value(2.0)}])], Value) as found:
...     [name_of(path) for path, value in found]
['blocks[0].gain']
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import is_dataclass
from functools import lru_cache
from itertools import repeat
from types import MemberDescriptorType, SimpleNamespace, UnionType
from typing import Any, NamedTuple, Self

import numpy as np

from ..engine.state.authors import is_a_librarys, package_of
from ..engine.value import Value

Path = tuple["Path", object] | None  # the path to a container, and a key, an index or an attribute's name in it
Members = Iterable[tuple[object, object]]

_SHORTEST_LOG = 64
_SCALARS = {float, int, str, bool, type(None)}
_WITHOUT_MEMBERS = {*_SCALARS, Value}

# The ids of the objects that the searches under way have opened. A Module inside one of them may lead back to it.
_opened: ContextVar[frozenset[int]] = ContextVar("opened", default=frozenset())
# Older files list only the parameters in lists, dicts and arrays. Loading such a file switches this off.
searches_objects = ContextVar("searches_objects", default=True)


def members(container: object) -> Members:
    """Each key, index or attribute's name, with what is there."""
    if isinstance(container, list | tuple | deque):
        return enumerate(container)
    if isinstance(container, dict):
        return ((str(key), item) for key, item in container.items())
    if isinstance(container, np.ndarray):
        return enumerate(np.atleast_1d(container)) if container.dtype == object else ()
    kind: type = type(container)
    if not (_is_searched_class(kind) and searches_objects.get()):
        return ()
    found = [*getattr(container, "__dict__", {}).items()]
    found += [(name, getattr(container, name, None)) for name in _attributes_outside_the_dict(kind)]
    return [(name, item) for name, item in found if type(item) not in _SCALARS and not name.startswith("__")]


def is_searched(thing: object) -> bool:
    """Whether it is an object whose attributes count: a dataclass, a namespace, or one of a class of the user's."""
    kind: type = type(thing)
    return _is_searched_class(kind)


@lru_cache(256)
def _is_searched_class(kind: type) -> bool:
    if package_of(kind) == "cleargrad":
        return False
    return is_dataclass(kind) or kind is SimpleNamespace or not is_a_librarys(kind)


@lru_cache(256)
def _attributes_outside_the_dict(kind: type) -> list[str]:
    """Its slots, and the fields of a base class that is written in C, such as `functools.partial`'s `args`."""
    return [name for base in kind.__mro__ for name, slot in vars(base).items() if type(slot) is MemberDescriptorType]


@contextmanager
def search(
    start: Members, wanted: type | UnionType, members_of: Callable[[object], Members] = members
) -> Iterator[list[tuple[Path, Any]]]:
    """The `wanted` things among these members and inside them, depth first, each with its path.

    Each container is opened once, however many paths lead to it. The caller may go on to search the Modules that were
    found. Inside the `with` block, those searches skip the objects that this one opened, so a cycle ends.
    """
    found: list[tuple[Path, Any]] = []
    seen: dict[int, object] = {}  # it holds the containers, so that no id is used again
    outer = _opened.get()
    stack: list[tuple[Path, Iterator[tuple[object, object]]]] = [(None, iter(start))]
    while stack:
        path, remaining = stack[-1]
        for key, item in remaining:
            if isinstance(item, wanted):
                found.append(((path, key), item))
            elif type(item) in _WITHOUT_MEMBERS or id(item) in seen or id(item) in outer:
                continue
            elif inside := members_of(item):
                seen[id(item)] = item
                stack.append(((path, key), iter(inside)))
                break
        else:
            stack.pop()
    objects = [address for address, item in seen.items() if is_searched(item)]
    token = _opened.set(outer.union(objects) if objects else outer)
    try:
        yield found
    finally:
        _opened.reset(token)


def name_of(path: Path) -> str:
    """A path as text, such as `blocks[0].gain`."""
    name = ""
    while path:
        path, key = path
        name = (f"[{key}]" if isinstance(key, int) else f".{key}") + name
    return name.removeprefix(".")


class _Log(NamedTuple):
    """A long list, as one search found it."""

    items: list[Any]
    length: int
    last_item: object
    has_grown: bool


class Logs:
    """The long lists that one search met and that hold no parameter, such as `model.losses`.

    A loop that appends to such a list and calls `zero_grad` at each step would search all of it every time, which is
    quadratic. So once a list is seen to grow at its end, the next search looks only at its new items.
    """

    def __init__(self, earlier: "Logs | None" = None) -> None:
        self._earlier = earlier._logs if earlier else {}
        self._logs: dict[int, _Log] = {}

    def unsearched(self, container: object) -> Members:
        """Like `members`, but it leaves out the items of a log that were searched before."""
        if type(container) is not list or len(container) < _SHORTEST_LOG:
            return members(container)
        start, old = 0, self._earlier.get(id(container))
        is_intact = old and len(container) >= old.length and container[old.length - 1] is old.last_item
        if old and is_intact and (old.has_grown or len(container) > old.length):
            start = old.length
        self._logs[id(container)] = log = _Log(container, len(container), container[-1], start > 0)
        return zip(repeat(log), container[start:])  # the log is the key, so that a path shows which logs it is in

    def without_parameters(self, paths: Iterable[Path]) -> Self:
        """End the search. A list that is on the path to a parameter is no log, and is forgotten."""
        self._earlier = {}
        if self._logs:
            for path in paths:
                while path:
                    path, key = path
                    if isinstance(key, _Log):
                        self._logs.pop(id(key.items), None)
        return self
