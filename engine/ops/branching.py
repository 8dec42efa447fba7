"""`cg.branching`, and the other places where code tells the compiler how to take its `if`s.

On the eager engine, each of these just does what plain Python would. compiler/trace/branches.py has the other half.
"""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import reduce, update_wrapper
from types import MethodType
from typing import Any, Protocol, TypeVar, cast

from ..core.pickling import STORED, unpickle

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")
Item = TypeVar("Item")


class Brancher(Protocol):
    """Takes these calls while a function is being recorded."""

    def fork(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result:
        """Run `function` along each of its paths, and join what they return."""

    def intercept(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result:
        """Call `function`, or something that means the same and can be recorded."""

    def indexable(self, items: list[Item]) -> list[Item]:
        """The same items, in a list that takes a row's number as an index."""


brancher: ContextVar[Brancher | None] = ContextVar("brancher", default=None)


def forked(function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result:
    """Call `function`. In compiled code, its branches are joined where it returns."""
    if recorder := brancher.get():
        return recorder.fork(function, *arguments, **options)
    return function(*arguments, **options)


def intercepted(function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result:
    """Call `function`, in a way that the compiler may take over."""
    if recorder := brancher.get():
        return recorder.intercept(function, *arguments, **options)
    return function(*arguments, **options)


def indexable(items: list[Item]) -> list[Item]:
    """`items`. In compiled code, a number from the row can be its index, as in `probabilities[y]`."""
    recorder = brancher.get()
    return recorder.indexable(items) if recorder else items


def branching(function: Function) -> Function:
    """Mark a small function whose `if`s compiled code should join at its `return`. Eagerly this changes nothing.

    The compiler runs a function once for each way through its `if`s. Ten calls of `leaky` would make 1,024 ways
    through their caller, but with this mark they take two runs each:

    >>> @branching
    ... def leaky(v):
    ...     return v if v > 0 else 0.1 * v
    >>> leaky(-5.0)
    -0.5

    Each way must return numbers in the same arrangement, and change nothing outside the function.
    """
    if not callable(function):
        raise TypeError(f"cg.branching takes a function, not {type(function).__name__}")
    return cast(Function, _Branching(function))


class _Branching:
    """A class and not a closure, so that it can be pickled even where it has not taken its function's name."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function, updated=())

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return forked(self.__wrapped__, *arguments, **options)

    def __get__(self, instance: object, _kind: type | None = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"branching({self.__wrapped__!r})"

    def __reduce__(self) -> str | tuple[object, ...]:
        name, module = vars(self).get("__qualname__", ""), sys.modules.get(self.__module__)
        named = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)
        return name if named is self else (unpickle, ("branching", self.__wrapped__))


STORED["branching"] = branching
