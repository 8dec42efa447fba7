"""Makes the Values that exist already answer with other numbers, in one thread, without changing them.

While a `Substitution` runs, `Value.data` asks it for the number. So every use of a number is seen, even `w.data` or
`w > 0` on a Value that the function merely closes over:

    Substitution({w: 5.0}, own_number).run(lambda: (w * 2).data)  # 10.0, whatever w.data is

A trace substitutes symbols. To run one row eagerly at some `theta`, floats are substituted.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ...core.graph import walk_back
from ...core.node import Node
from ...core.numbers import Number
from ...core.tracers import tracers
from ...value import Value
from .refusals import NotCompilable, is_users

Result = TypeVar("Result")


class Substitution:
    """While this runs a job, the parameters have other `numbers`, and so has any Value computed from them before."""

    def __init__(
        self,
        numbers: dict[Value, Number],
        outsider: Callable[[Value], Number],
        answers: dict[Value, Number] | None = None,
    ) -> None:
        self.numbers = numbers
        self.outsider = outsider  # gives the number of a Value that no parameter affects
        self.inputs: dict[Value, tuple[Number, ...]] = {}  # of the Values that were computed again
        self.computed_beforehand: dict[Value, None] = {}  # those of them that the function itself read
        self.read_by_other_threads: set[Value] = set()
        self.gradients_read: dict[Value, float] = {}
        self._unaffected: set[Value] = set()
        self.answers = (answers or numbers).copy()  # for all the Values so far, but those that are computed again
        self.branches: Any = None  # those of a trace, which have their own say in what may be changed
        self.start = Value(0.0).serial  # any later Value is the function's own

    def run(self, job: Callable[[], Result]) -> Result:
        """Do `job`, with this answering for `Value.data` in this thread."""
        if tracers.has_one_here():
            raise NotCompilable(
                "cannot compile a function that calls a compiled one, or predict; call the model itself"
            )
        return tracers.run(self, job)

    def read(self, value: Value) -> Number:
        """The number that `value` seems to have."""
        if value.serial > self.start:
            return value._data
        if value in self.answers:
            return self.answers[value]
        if value.operands and value not in self.numbers and value not in self._unaffected:
            self._recompute(value)
        if value in self.inputs:
            self.computed_beforehand[value] = None
            return self.numbers[value]
        number = self.answers[value] = self.outsider(value)
        return number

    def read_all(self, values: Sequence[Value]) -> list[Number]:
        """`read` for each Value, with no call for one that is new or has been read before."""
        start, answers, read = self.start, self.answers, self.read
        return [
            value._data if value.serial > start else answers[value] if value in answers else read(value)
            for value in values
        ]

    def before_writing(self, value: Value) -> None:
        """Refuse a change to any Value but those that the function has made itself."""
        if value.serial < self.start:
            raise NotCompilable("cannot compile a function that assigns to the .data or .grad of an outside Value")
        if self.branches:
            self.branches.before_writing(value)

    def seen_elsewhere(self, value: Value) -> None:
        """Note that another thread has read the real number of `value`."""
        if value.serial < self.start and not value.is_constant:
            self.read_by_other_threads.add(value)

    def _recompute(self, value: Value) -> None:
        """Compute again the part of this older Value's graph that a parameter affects.

        Whatever else went into it keeps the number that it had then, as it does in the eager graph.
        """
        inner, _ = walk_back([value], lambda node: node in self.numbers or node in self._unaffected)
        for node in reversed(inner):
            if node.op is None or self.numbers.keys().isdisjoint(node.operands):
                self._unaffected.add(node)
            else:
                self.inputs[node] = tuple(map(self.numbers.get, node.operands, node.inputs))
                self.numbers[node] = node.op.forward(*self.inputs[node])


def own_number(value: Value) -> Number:
    """The number that `value` really has."""
    return value._data


# ---- `.grad` is a plain slot, so that the backward pass is quick. To see it used, a property takes its place. ----

_GRAD_SLOT = vars(Node)["grad"]
_watchers: list[object] = []  # an item for each thread that is watching


def _get_grad(value: Value) -> float:
    gradient, tracer = _GRAD_SLOT.__get__(value), tracers.get(threading.get_ident())
    if isinstance(tracer, Substitution) and value.serial < tracer.start:
        tracer.gradients_read[value] = gradient
    elif isinstance(tracer, Substitution) and tracer.branches:
        tracer.branches.before_reading_grad(value)
    return gradient


def _set_grad(value: Value, gradient: float) -> None:
    if tracers and hasattr(value, "serial"):  # a Value that is being made has none yet
        tracers.before_writing(value)
    _GRAD_SLOT.__set__(value, gradient)


_WATCHED_GRAD = property(_get_grad, _set_grad)


def watching_gradients(run: Callable[[], Result]) -> Result:
    """Call `run`, during which a `Substitution` sees each use of `.grad`.

    Ctrl-C arrives at calls, so the bookkeeping around `run` makes none, and cannot be left half done.
    """
    _watchers[:0] = [None]
    try:
        Node.grad = _WATCHED_GRAD  # type: ignore[assignment, misc]
        return run()
    finally:
        del _watchers[0]
        Node.grad = _WATCHED_GRAD if _watchers else _GRAD_SLOT  # type: ignore[assignment, misc]


# ---- After `getattr(w, "scale", 1)`, a recording holds only until `w` gets that attribute. ----

_askers: list[object] = []  # as `_watchers`


def _get_missing(value: Value, name: str) -> object:
    if not name.startswith("__") and is_users(sys._getframe(1)):
        vars(value)  # this gives it a dict, and a `State` watches the Values that have one
    return object.__getattribute__(value, name)


def watching_missing_attributes(run: Callable[[], Result]) -> Result:
    """Call `run`, and mark each Value that the user's code asks for an attribute that it lacks."""
    _askers[:0] = [None]
    try:
        Node.__getattr__ = _get_missing  # type: ignore[attr-defined]
        return run()
    finally:
        del _askers[0]
        if not _askers:
            del Node.__getattr__  # type: ignore[attr-defined]
