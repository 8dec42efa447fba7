"""Objects that report when they change, so that a `State` need not look through a whole model at each call.

Every change to any of them adds 1 to `reports.count`. While that count stays the same, none of them has changed.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ..core.pickling import stored

Item = TypeVar("Item")


class _Reports:
    __slots__ = ("count",)

    def __init__(self) -> None:
        self.count = 0


reports = _Reports()


def _reported(change: Callable[..., Any]) -> Callable[..., Any]:
    def method(*arguments: object, **named: object) -> object:
        try:
            return change(*arguments, **named)
        finally:
            reports.count += 1

    return method


class Opaque:
    """A base for our own machinery. A `State` follows only its `function`, since nothing else affects a result."""

    __slots__ = ()
    function: Any = None


class Reporting:
    """A base for Modules. It reports whenever an attribute is set or deleted."""

    __slots__ = ()
    _reads: tuple[str, ...] = ()  # the attributes that our own `__call__` reads
    __setattr__, __delattr__ = _reported(object.__setattr__), _reported(object.__delattr__)

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        reports.count += 1  # whoever asks for it may write to it
        return super().__dict__

    @__dict__.setter
    def __dict__(self, attributes: dict[str, Any]) -> None:
        attributes = dict(attributes)
        vars(self).clear()
        vars(self).update(attributes)

    def _attributes(self) -> dict[str, Any]:
        """`vars(self)` without a report, for a caller that only reads it."""
        return super().__dict__

    def _looks_up(self) -> Iterable[tuple[dict[str, Any], str]]:
        """The entries of public tables that our own `__call__` reads."""
        return ()


@stored
class ReportingList(list[Item]):
    """A list that reports when it changes."""

    __slots__ = ()
    for _name in ("__setitem__", "__delitem__", "__iadd__", "__imul__"):
        vars()[_name] = _reported(getattr(list, _name))
    for _name in ("append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse"):
        vars()[_name] = _reported(getattr(list, _name))
    del _name
