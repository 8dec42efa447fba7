"""Where a Module may keep its Values and its other Modules: in lists, dicts, arrays and the user's own objects."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..engine.state.authors import is_a_librarys, package_of

_SHORTEST_LOG = 64
_ATOMS = float, int, str, bool, type(None)

# The objects that are being searched, to which an attribute may lead back. None if no object is to be searched.
_open: ContextVar[frozenset[int] | None] = ContextVar("open", default=frozenset())


def members(container: object) -> Iterable[tuple[object, object]]:
    """Each key, index or attribute's name, with what is there."""
    if isinstance(container, dict):
        return ((str(key), item) for key, item in container.items())
    if isinstance(container, list | tuple | deque) or (isinstance(container, np.ndarray) and container.dtype == object):
        return enumerate(container if getattr(container, "ndim", 1) else [container.item()])  # type: ignore[union-attr]
    return _attributes(container) if is_searched(container) else ()


def contents(container: object) -> Iterable[object]:
    """The same without the keys."""
    return container if isinstance(container, list | tuple) else (item for _, item in members(container))


def is_searched(thing: object) -> bool:
    """Whether it is an object whose attributes count: a dataclass, a namespace, or one of a class of the user's."""
    kind = type(thing)
    if kind in _ATOMS or package_of(kind) == "cleargrad":
        return False
    return is_dataclass(kind) or kind is SimpleNamespace or not is_a_librarys(kind)


def _attributes(thing: object) -> Iterator[tuple[object, object]]:
    if (opened := _open.get()) is not None and id(thing) not in opened:
        slots = [name for base in type(thing).__mro__ for name in vars(base).get("__slots__", ())]
        token = _open.set(opened | {id(thing)})
        try:
            for name in *getattr(thing, "__dict__", ()), *slots:
                if not name.startswith("__"):
                    yield name, getattr(thing, name, None)
        finally:
            _open.reset(token)


@contextmanager
def without_objects() -> Iterator[None]:
    """Within this, only lists, dicts and arrays are searched. Older files list a model's parameters so."""
    token = _open.set(None)
    try:
        yield
    finally:
        _open.reset(token)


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
        self._found: list[tuple[list[Any], list[Any]]] = []

    def unsearched(self, container: object, found: list[Any]) -> Iterable[object]:
        """The contents to search. The Values among them are to go into `found`."""
        if type(container) is not list or len(container) < _SHORTEST_LOG:
            return contents(container)
        log = self._earlier.get(id(container))
        is_intact = log is not None and len(container) >= log.length and container[log.length - 1] is log.last
        start = log.length if log and is_intact and (log.has_grown or len(container) > log.length) else 0
        self._logs[id(container)] = _Log(container, len(container), container[-1], start > 0)
        self._found.append((container, found))
        return container[start:]

    def forget_those_with(self, parameters: Collection[object]) -> None:
        """Call this when the search is over."""
        wanted = set(parameters if self._found else ())
        for container, found in self._found:
            if not wanted.isdisjoint(found):
                self._logs.pop(id(container), None)
        self._earlier, self._found = {}, []
