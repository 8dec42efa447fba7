"""Pickles name no module but `cleargrad` itself, so that a class can move to another file and old pickles still open.

An `MLP` is pickled as `cleargrad.unpickle("new", "MLP")` and its attributes. So the name of a `@stored` class, and the
names of its attributes, are what has to stay.
"""

import copyreg
import importlib
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeVar, cast

Class = TypeVar("Class", bound=type)

STORED: dict[str, Callable[..., Any]] = {}  # by the name that a pickle has for each
NOT_YET_IMPORTED: dict[str, str] = {}  # the module of each class that is imported only on first use


def unpickle(name: str, *arguments: object) -> Any:
    """What a pickle calls to make one of cleargrad's objects again."""
    return find(name)(*arguments)


def find(name: str) -> Any:
    """The class or the function that goes by this name in a pickle."""
    if name in NOT_YET_IMPORTED:
        importlib.import_module(NOT_YET_IMPORTED[name])
    return STORED[name]


def stored(kind: Class) -> Class:
    """Marks a class whose objects users may pickle."""
    STORED[kind.__name__] = kind
    copyreg.pickle(kind, _reduce)
    return kind


def _reduce(thing: object) -> tuple[Any, ...]:
    """What the object would give pickle, with its class's name in place of the class."""
    kind = type(thing)
    if isinstance(thing, Enum):
        return unpickle, ("member", kind.__name__, thing.name)
    make, arguments, *state = cast(tuple[Any, ...], thing.__reduce_ex__(2))
    if make is kind:
        return unpickle, (kind.__name__, *arguments), *state
    return unpickle, ("new", kind.__name__, *arguments[1:]), *state


unpickle.__module__ = "cleargrad"
STORED["new"] = lambda name, *arguments: find(name).__new__(find(name), *arguments)
STORED["member"] = lambda name, member: find(name)[member]
