"""Tells a function's own changes from those that other threads make at the same time."""

import gc
import sys
import threading
import traceback
from types import FunctionType
from typing import Any

from .authors import is_a_librarys, is_a_librarys_module, package_of
from .places import Attributes
from .reachable import CONSTRUCTORS, REFLECTION, Changes, State, attributes_of


def has_company() -> bool:
    """Whether another thread may run the user's code. A library's daemon, such as a notebook's, is taken not to."""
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

    def __init__(self, function: object, whole: State) -> None:
        self._whole = whole
        self._namespaces: list[dict[str, Any]] = []
        self._classes: set[type] = set()
        super().__init__(function)
        self.has_users_code = True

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

    def _visit_by_name(self) -> None:
        super()._visit_by_name()
        for attributes in self._namespaces:
            self._add_entries(attributes, self.names, self._fingerprint)
        for kind in self._classes:
            for name, member in vars(kind).items():
                is_an_operator = name.startswith("__") and type(member) is FunctionType and name not in CONSTRUCTORS
                if (name in self.names or is_an_operator) and id(member) not in self._seen:
                    self._follow([member])
