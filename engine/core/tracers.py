"""Lets the compiler and `cg.derive` answer for `Value.data`, in one thread, while they run the user's function.

That is how they see every use of a number, even `w.data` or `w > 0` on a Value that the function merely closes over.
While no thread has a tracer, `.data` is the plain property of node.py, and none of this runs.
"""

import os
from collections.abc import Callable, Sequence
from operator import attrgetter
from threading import get_ident
from typing import Any, Protocol, TypeVar

from .node import Node, set_data
from .numbers import Number

Result = TypeVar("Result")


class Tracer(Protocol):
    """Answers for `Value.data` in one thread."""

    def read(self, value: Any) -> Number:
        """What the Value's number seems to be."""

    def read_all(self, values: Sequence[Any]) -> list[Number]:
        """The same for many."""

    def seen_elsewhere(self, value: Any) -> None:
        """Note that another thread has read the Value's real number."""

    def before_writing(self, value: Any) -> None:
        """Refuse, if the Value's number must not be changed."""


class Tracers(dict[int, Tracer]):
    """The tracer of each thread that has one."""

    def run(self, tracer: Tracer, job: Callable[[], Result]) -> Result:
        """Do `job` with `tracer` answering in this thread.

        This is no context manager, because Ctrl-C could come at the start of its `__exit__` and skip the rest.
        """
        thread = get_ident()
        try:
            self[thread] = tracer
            _set_accessors(*_TRACED)
            return job()
        finally:
            # Another thread can take over only after a call, so none can start tracing between the test and the call.
            del self[thread]
            _set_accessors(*(_TRACED if self else _PLAIN))

    def read(self, value: Node) -> Number:
        """The Value's number, as this thread sees it."""
        tracer = self.get(get_ident())
        if tracer is not None:
            return tracer.read(value)
        for elsewhere in list(self.values()):
            elsewhere.seen_elsewhere(value)
        return value._data

    def write(self, value: Node, number: float) -> None:
        """Set the Value's number, if this thread's tracer allows it."""
        self.before_writing(value)
        set_data(value, number)

    def before_writing(self, value: Node) -> None:
        """Let this thread's tracer refuse a change."""
        if tracer := self.get(get_ident()):
            tracer.before_writing(value)

    def has_one_here(self) -> bool:
        """Whether this thread is tracing."""
        return get_ident() in self

    def forget_other_threads(self) -> None:
        """They do not survive a fork."""
        for thread in self.keys() - {get_ident()}:
            del self[thread]


tracers = Tracers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=tracers.forget_other_threads)

# The property is changed in place. A new one on the class would undo what Python has learnt of it to run it quickly.
_DATA = vars(Node)["data"]
_set_accessors = _DATA.__init__
_PLAIN = attrgetter("_data"), set_data, None, _DATA.__doc__
_TRACED = tracers.read, tracers.write, None, _DATA.__doc__


def numbers_of(values: Sequence[Node]) -> tuple[Number, ...]:
    """The `data` of each, without a call for each."""
    if tracer := tracers and tracers.get(get_ident()):
        return tuple(tracer.read_all(values))
    return tuple(map(tracers.read, values) if tracers else [value._data for value in values])
