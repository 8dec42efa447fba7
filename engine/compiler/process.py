"""Pauses the garbage collector while compiling, and sees to it that the child of a fork is not left without one."""

import functools
import gc
import os
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_pausing: set[int] = set()  # the threads that have paused the collector


def without_collecting(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Pauses the garbage collector in a function that makes many small objects. Searching them doubles its time."""

    @functools.wraps(function)
    def paused(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        if not gc.isenabled():
            return function(*arguments, **options)
        thread = threading.get_ident()
        try:
            _pausing.add(thread)
            gc.disable()
            return function(*arguments, **options)
        finally:
            gc.enable()  # first, so that Ctrl-C cannot come before it
            _pausing.discard(thread)

    return paused


def _resume_for_other_threads() -> None:
    if others := _pausing - {threading.get_ident()}:
        gc.enable()
        _pausing.difference_update(others)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resume_for_other_threads)
