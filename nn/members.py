"""Where a Module may keep its Values and its other Modules: in lists, dicts, arrays and the user's own objects."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import is_dataclass
from functools import lru_cache
from itertools import repeat
from types import MemberDescriptorType, SimpleNamespace, UnionType
from typing import Any, NamedTuple

import numpy as np

from ..engine.state.authors import is_a_librarys, package_of
from ..engine.value import Value

_SHORTEST_LOG = 64
_ATOMS = {float, int, str, bool, type(None)}
_EMPTY = {*_ATOMS, Value}

# The objects that the searches under way have opened. A Module inside one of them may lead back to it.
_opened: ContextVar[frozenset[int]] = ContextVar("opened", default=frozenset())
_searches_objects = ContextVar("searches_objects", default=True)

Path = tuple["Path", object] | None  # the way to a container, and a key, an index or an attribute's name in it
Members = Iterable[tuple[object, object]]


def members(container: object) -> Members:
    """Each key, index or attribute's name, with what is there."""
    if isinstance(container, list | tuple | deque):
        return enumerate(container)
    if isinstance(container, dict):
        return ((str(key), item) for key, item in container.items())
    if isinstance(container, np.ndarray):
        return enumerate(np.atleast_1d(container)) if container.dtype == object else ()
    if not (is_searched(container) and _searches_objects.get()):
        return ()
    kind: type = type(container)
    found = [*getattr(container, "__dict__", {}).items()]
    found += [(name, getattr(container, name, None)) for name in _slots_of(kind)]
    return [(name, item) for name, item in found if type(item) not in _ATOMS and not name.startswith("__")]


def is_searched(thing: object) -> bool:
    """Whether it is an object whose attributes count: a dataclass, a namespace, or one of a class of the user's."""
    kind: type = type(thing)
    return _is_searched_class(kind)


@lru_cache(256)
def _is_searched_class(kind: type) -> bool:
    return package_of(kind) != "cleargrad" and (
        is_dataclass(kind) or kind is SimpleNamespace or not is_a_librarys(kind)
    )


@lru_cache(256)
def _slots_of(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name, slot in vars(base).items() if type(slot) is MemberDescriptorType]


@contextmanager
def search(
    start: Members, wanted: type | UnionType, members_of: Callable[[object], Members] = members
) -> Iterator[list[tuple[Path, Any]]]:
    """The `wanted` things among these members and inside them, in order, each with its path.

    Each container is opened once, however many ways lead to it. A search within this one leaves its objects alone.
    """
    found, outer, seen = list[tuple[Path, Any]](), _opened.get(), dict[int, object]()
    pending: list[tuple[Path, Iterator[tuple[object, object]]]] = [(None, iter(start))]
    while pending:
        path, rest = pending[-1]
        for key, item in rest:
            if isinstance(item, wanted):
                found.append(((path, key), item))
            elif not (type(item) in _EMPTY or id(item) in seen or id(item) in outer) and (inside := members_of(item)):
                seen[id(item)] = item
                pending.append(((path, key), iter(inside)))
                break
        else:
            pending.pop()
    objects = [address for address, item in seen.items() if is_searched(item)]
    token = _opened.set(outer.union(objects) if objects else outer)
    try:
        yield found
    finally:
        _opened.reset(token)


def name_of(path: Path) -> str:
    """Such as `blocks[0].gain`."""
    parts = []
    while path:
        path, key = path
        parts.append(f"[{key}]" if isinstance(key, int) else f".{key}")
    return "".join(reversed(parts)).removeprefix(".")


@contextmanager
def without_objects() -> Iterator[None]:
    """Within this, only lists, dicts and arrays are searched. Older files list a model's parameters so."""
    token = _searches_objects.set(False)
    try:
        yield
    finally:
        _searches_objects.reset(token)


class _Log(NamedTuple):
    items: list[Any]
    length: int
    last: object
    has_grown: bool


class Logs:
    """Long lists that keep growing and hold no parameter, such as `model.losses`. Only their new items are searched."""

    def __init__(self, earlier: "Logs | None" = None) -> None:
        self._earlier = earlier._logs if earlier else {}
        self._logs: dict[int, _Log] = {}

    def unsearched(self, container: object) -> Members:
        """The members to search."""
        if type(container) is not list or len(container) < _SHORTEST_LOG:
            return members(container)
        log = self._earlier.get(id(container))
        is_intact = log is not None and len(container) >= log.length and container[log.length - 1] is log.last
        start = log.length if log and is_intact and (log.has_grown or len(container) > log.length) else 0
        self._logs[id(container)] = _Log(container, len(container), container[-1], start > 0)
        return zip(repeat(self._logs[id(container)]), container[start:])  # so that a path shows which logs it is in

    def forget_those_on(self, paths: Iterable[Path]) -> None:
        """Call this when the search is over, with the way to each parameter."""
        for path in paths if self._logs else ():
            while path:
                path, key = path
                if isinstance(key, _Log):
                    self._logs.pop(id(key.items), None)
        self._earlier = {}
