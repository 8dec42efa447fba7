"""Tells a function's own changes from those that other threads make at the same time.

Recording a function puts back whatever has changed meanwhile. If another thread appends to `model.served` just then,
that must not be undone. So while other threads run, the function is held to change only the attributes that it names.
"""

import gc
import sys
import threading
import traceback
from types import FunctionType
from typing import Any

from .authors import is_a_librarys, is_a_librarys_module, package_of
from .code import REFLECTION
from .places import Attributes
from .reachable import CONSTRUCTORS, Changes, State, attributes_of


def has_other_threads() -> bool:
    """Whether another thread may run the user's code. A library's daemon thread is taken not to."""
    if threading.active_count() == 1:
        return False
    frames = sys._current_frames()
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and thread.ident in frames:
            modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(frames[thread.ident]))
            if not (thread.daemon and all(map(is_a_librarys_module, modules))):
                return True
    return False


class NamedState(State):
    """Of the user's objects, only the attributes and methods that the function's code names.

    What else a model holds, such as a list of the requests that it has served, may be another thread's to change.
    """

    may_use_any_attribute = False  # `changes` asks the whole state about the others

    def __init__(self, function: object, whole: State) -> None:
        self._whole = whole
        self._namespaces: list[dict[str, Any]] = []
        self._classes: set[type] = set()
        super().__init__(function)
        self.has_users_code = True

    @property
    def whole(self) -> State:
        return self._whole

    @property
    def may_miss_a_change(self) -> bool:
        """Whether the code can reach an attribute without naming it."""
        return not REFLECTION.isdisjoint(self.names)

    def changes(self) -> Changes:
        changes = super().changes()
        if self.may_miss_a_change:
            everything = self._whole.changes()
            changes.is_out_of_reach |= bool(everything.entries - changes.entries or everything.contents)
        return changes

    def _visit_object(self, thing: Any) -> None:
        kind, attributes = type(thing), attributes_of(thing)
        bases = [base for base in kind.__mro__ if base is not object and package_of(base) != "cleargrad"]
        if attributes is None or not bases or any(is_a_librarys(base) or "__slots__" in vars(base) for base in bases):
            return super()._visit_object(thing)
        self.names.update(getattr(kind, "_reads", ()))
        self._namespaces.append(attributes)
        for base in {*bases} - self._classes:
            self._classes.add(base)
            self._places.append(Attributes(base))
            self._fingerprint.holders += gc.get_referents(vars(base))
            for name, member in vars(base).items():
                if name.startswith("__") and type(member) is FunctionType and name not in CONSTRUCTORS:
                    self._pending.append(member)  # an operator, which is called without being named
                else:
                    self._unnamed.append((name, member))

    def _visit_by_name(self) -> None:
        super()._visit_by_name()
        for attributes in self._namespaces:
            self._add_entries(attributes, self.names)

    def _may_call_any_method(self) -> bool:
        return False
