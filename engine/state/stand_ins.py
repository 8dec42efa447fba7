"""Puts stand-ins where the user's code finds functions such as `max` and `math.exp`, while that code is recorded.

Python gives a number no say in what `math.exp` does with it, so the compiler has to take the call itself. A stand-in
hands its calls to the compiler only in the thread that is recording. In any other it is the function that it stands
for, and a `State` looks straight through it.
"""

import os
import pkgutil
import threading
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any, NamedTuple, Protocol, TypeVar

from ..ops.branching import intercepted

Result = TypeVar("Result")


class StandIn:
    """Acts as the function `__wrapped__`, unless the compiler intercepts the call."""

    __slots__ = ("__wrapped__",)

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return intercepted(self.__wrapped__, *arguments, **options)

    def __get__(self, instance: object, _kind: type | None = None) -> Callable[..., Any]:
        is_a_method = instance is not None and type(self.__wrapped__) is FunctionType
        return MethodType(self, instance) if is_a_method else self

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, thing: object) -> None:
        if name == "__wrapped__":
            object.__setattr__(self, name, thing)
        else:
            setattr(self.__wrapped__, name, thing)

    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ == other

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle finds a function by its name, and just now that name may lead to this stand-in."""
        return pkgutil.resolve_name, (f"{self.__wrapped__.__module__}:{self.__wrapped__.__qualname__}",)


def without_stand_ins(things: Sequence[object]) -> Sequence[object]:
    """The same things, with each stand-in's function in its place."""
    if StandIn not in map(type, things):
        return things
    return [thing.__wrapped__ if type(thing) is StandIn else thing for thing in things]


class Holder(Protocol):
    """The part of a `Place` that is needed here."""

    owner: Any

    def get(self, key: Any) -> object:
        """What is really under this key."""

    def put(self, key: Any, thing: object) -> None:
        """Set one entry."""


class Binding(NamedTuple):
    """Where code finds a function."""

    place: Holder
    key: Any
    function: Callable[..., Any]


_in_use: dict[object, Sequence[Binding]] = {}  # by each job that is running
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def with_stand_ins(bindings: Sequence[Binding], job: Callable[[], Result]) -> Result:
    """Do `job`, with a stand-in for each of these functions."""
    if not bindings:
        return job()
    ticket = object()
    try:
        with _lock:
            _in_use[ticket] = bindings
            for place, key, function in bindings:
                if place.get(key) is function:
                    place.put(key, StandIn(function))
        result = job()
        _withdraw(ticket, bindings)
    except BaseException:  # unlike a `finally`, this also finishes a withdrawal that Ctrl-C has cut short
        _withdraw(ticket, bindings)
        raise
    return result


def _withdraw(ticket: object, bindings: Sequence[Binding]) -> None:
    """Put the functions back, but for those whose stand-ins another thread still needs."""
    with _lock:
        _in_use.pop(ticket, None)
        needed = {(id(place.owner), key) for others in _in_use.values() for place, key, _ in others}
        for place, key, _ in bindings:
            held = place.get(key)
            if type(held) is StandIn and (id(place.owner), key) not in needed:
                place.put(key, held.__wrapped__)
