"""Finds everything that some objects can reach, and remembers how it stands.

It is blunt on purpose, and never asks what the code does with a thing. From a function it goes to its defaults, its
closure and every global that its code names. From an object it goes to all its attributes, and to any method that
may be called. So

    rates = {"now": 0.1, "next": 0.2}
    state = State(lambda x: rates["now"] * x)
    rates["next"] = 0.3

leaves `state.is_unchanged()` false, although the function never reads that entry.
"""

import builtins
import gc
import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..core.graph import forward_order
from ..core.numbers import Recorder
from ..value import Value
from . import places
from .authors import MACHINERY, TRUSTED, is_a_librarys, is_installed, module_of, package_of
from .code import REFLECTION, importable_modules, mentions_in
from .fingerprint import Fingerprint
from .places import SIZE, Attributes, Contents, Entries, Items, Place
from .reporting import Opaque, Reporting, ReportingList, reports
from .stand_ins import Binding, StandIn
from .value_attributes import BUILT_IN_NAMES, class_defaults, namespaces_of

_IMMUTABLE = frozenset(
    {float, int, bool, str, bytes, complex, range, type(None), np.float64, np.int64, object}
    | {CodeType, FrameType, MemberDescriptorType}
)
_CONTAINERS = list, deque, set, dict, tuple, frozenset
CONSTRUCTORS = {"__init__", "__new__", "__post_init__", "__init_subclass__"}
_BOOKKEEPING = {"__annotations__", "__annotate_func__", "__dataclass_fields__", "__dict__", "__weakref__"}
_CALL_METHODS = {"scipy", "pandas", "sklearn", "torch", "jax", "sympy"}  # they call those of an object they are given
_FUNCTIONS = {FunctionType, BuiltinFunctionType}
_WRAPPERS = MethodType, partial, staticmethod
_BUILT_IN_MEMBERS = dict(vars(Value))
_OUR_ARITHMETIC = "cleargrad.engine.ops.", "cleargrad.engine.core.", "cleargrad.engine.data."

Entry = tuple[int, Hashable]  # the id of a place's owner, and a key in it


@dataclass
class Changes:
    """What is no longer as a `State` found it."""

    entries: set[Entry]
    contents: list[Contents]
    has_a_flag: bool = False  # whether an entry held None, True or the like, which code may test with `is`
    is_out_of_reach: bool = False  # whether something changed that cannot be put back, such as a progress bar's count

    @property
    def places(self) -> frozenset[Entry | Contents]:
        """Everything that has been written to."""
        return frozenset([*self.entries, *self.contents])

    def __bool__(self) -> bool:
        return bool(self.entries or self.contents or self.is_out_of_reach)


class State:
    """All that `roots` can reach, as it stands now. Unless it `follows_code`, it leaves out functions and classes.

    Each thing that can change is noted twice: in a fingerprint, which quickly tells whether anything has changed,
    and as a `Place` or as `Contents`, which tell what has changed and can put it back.
    """

    def __init__(self, *roots: object, follows_code: bool = True) -> None:
        self.has_users_code = False  # that is, any code but cleargrad's
        self.codes: list[CodeType] = []  # of the user's functions, and of those defined inside them
        self.names: set[str] = set()  # all the names and strings in those
        self.packages: set[str] = set()  # those that the things reached come from
        self.streams: list[Contents] = []  # not in the fingerprint, since merely reading a stream moves it
        self._places: list[Place] = []
        self._contents: list[Contents] = []
        self._values: list[Value] = []
        self._fingerprint = Fingerprint()
        self._reported = Fingerprint()  # of things that report their changes; it is compared only after a report
        self._report_count, self._module_count = reports.count, len(sys.modules)
        self._follows_code = follows_code

        self._pending = list(roots)
        self._seen: dict[int, object] = {id(thing): thing for thing in (sys.modules, sys.stdout, sys.stderr)}
        self._seen_entries: set[Entry] = set()
        self._seen_classes: set[type] = set()
        self._libraries: set[ModuleType] = set()  # of these, only what the user's code names is looked at
        self._our_module_classes: list[tuple[type, dict[str, Any]]] = []
        self._unnamed: list[tuple[str, object]] = []  # members of the user's classes, until the code names them
        self._if_users_code: list[Callable[[], object]] = []  # visits to what our own code never looks at
        if follows_code:
            self._visit_class(Value)
        self._walk()
        self._fingerprint.take()
        self._reported.take()

    @property
    def whole(self) -> "State":
        """The state that leaves nothing out. Only for a `NamedState` is that another one."""
        return self

    @property
    def may_catch_errors(self) -> bool:
        """Whether the user's code may have an `except`. A `with` looks the same from here."""
        return any(code.co_exceptiontable for code in self.codes)

    @property
    def may_use_any_attribute(self) -> bool:
        """Whether the code may use an attribute without naming it, or go on after finding that one is missing."""
        asks = not self.names.isdisjoint({"hasattr", "dir", *REFLECTION}) or "operator" in self.packages
        return self.may_catch_errors or asks or not self._follows_code

    def is_unchanged(self) -> bool:
        """Whether everything but the streams is as it was."""
        if self._report_count != (count := reports.count):
            if not self._reported.matches():
                return False
            self._report_count = count
        return self._fingerprint.matches()

    def may_have_grown(self) -> bool:
        """Whether a module has been imported since, which the same code may now reach."""
        return self._module_count != len(sys.modules)

    def misses_attributes(self) -> bool:
        """Whether a Value has gained an attribute that the code may use. `is_unchanged` does not look for those."""
        namespaces = namespaces_of(self._values)
        return len(namespaces) != self._namespace_count or bool(self._new_attributes(namespaces))

    def catch_up(self) -> None:
        """Take the streams and the count of imported modules as they stand now."""
        self._module_count = len(sys.modules)
        for stream in self.streams:
            stream.held = stream.read()

    def changes(self) -> Changes:
        """What has changed."""
        added: set[Entry] = {(id(owner), name) for owner, name in self._new_attributes(namespaces_of(self._values))}
        changes = Changes(added, [stream for stream in self.streams if stream.has_changed()])
        if not self.is_unchanged():
            before = {(id(place.owner), key): was for place in self._places for key, was in place.changes().items()}
            changes.entries.update(before)
            changes.contents += [contents for contents in self._contents if contents.has_changed()]
            changes.has_a_flag = any(isinstance(was, bool | Enum | None) for was in before.values())
            changes.is_out_of_reach = not changes
        return changes

    def restore(self) -> None:
        """Put back what has changed."""
        for namespace, name in self._new_attributes(namespaces_of(self._values)):
            del namespace[name]
        parts: list[Contents | Place] = [] if self.is_unchanged() else [*self._contents, *self._places]
        for part in parts + self.streams:
            part.restore()

    def replace(self, entries: Collection[Entry], thing: object) -> set[Entry]:
        """Put `thing` into these entries, and in place of any list whose SIZE is among them. Returns where it is."""
        lists, filled = {owner for owner, key in entries if key is SIZE}, set()
        owners = {owner for owner, _ in entries}
        for place in self._places if entries else ():
            if lists or id(place.owner) in owners:
                for key, held in zip(place.keys, place.values):
                    if (id(place.owner), key) in entries or id(held) in lists:
                        place.put(key, thing)
                        filled.add((id(place.owner), key))
        return filled

    def reaches(self, thing: object) -> bool:
        """Whether the walk came to `thing`."""
        return id(thing) in self._seen

    def reaches_a_value(self) -> bool:
        """Whether the user's code may get at a Value. With no such code, Values are not kept track of."""
        return bool(self._values) or not self.has_users_code

    def entries_holding(self, thing: object) -> set[Entry]:
        """The entries that `thing` is in now."""
        holding = [place for place in self._places if id(thing) in map(id, place.read()[1])]
        return {(id(place.owner), key) for place in holding for key, held in zip(*place.read()) if held is thing}

    @cached_property
    def bindings(self) -> list[Binding]:
        """Where the code finds functions that are not ours: in globals, builtins, attributes and closures."""
        places = [place for place in self._places if isinstance(place, Entries | Attributes)]
        places.append(Entries(vars(builtins), list(self.names & vars(builtins).keys())))
        return [
            Binding(place, key, held)  # type: ignore[arg-type]
            for place in places
            if not _FUNCTIONS.isdisjoint(map(type, place.values))
            for key, held in zip(place.keys, place.values)
            if type(held) in _FUNCTIONS and package_of(held) != "cleargrad"
        ]

    def _new_attributes(self, namespaces: list[dict[str, Any]]) -> list[tuple[dict[str, Any], str]]:
        """The attributes of Values that the code may use, and that are not being watched."""
        is_any = self.may_use_any_attribute
        return [
            (namespace, name)
            for namespace in namespaces
            for name in list(namespace)
            if (is_any or name in self.names) and (id(namespace), name) not in self._seen_entries
        ]

    # ---- The walk. A visit notes what in a thing can change, and adds what the thing holds to `_pending`. ----

    def _walk(self) -> None:
        namespaces: list[dict[str, Any]] = []  # of the Values that have attributes
        while self._pending:
            while self._pending:
                thing = self._pending.pop()
                if type(thing) not in _IMMUTABLE and id(thing) not in self._seen:
                    self._seen[id(thing)] = thing
                    self._visit(thing)
            sees_everything = self.has_users_code or not self._follows_code
            while sees_everything and self._if_users_code:
                self._if_users_code.pop()()
            self._visit_by_name()
            if sees_everything and not self._pending:
                namespaces = self._visit_values()
        if self._follows_code and not self.has_users_code:
            self._values = []  # our own code uses no attribute that a user has set
        self._namespace_count = len(namespaces)
        if self.may_use_any_attribute:
            self._fingerprint.holders += namespaces
        for kind, members in self._our_module_classes:  # they are large, and our own code only calls a Module
            self._fingerprint.add_entries(members, ["__call__", *filter(partial(hasattr, kind), self.names)])

    def _visit_by_name(self) -> None:
        """Visit what counts only if the code mentions it. Each function that is found may mention more."""
        for module in self._libraries:
            self._add_entries(vars(module), self.names & vars(module).keys())
        if self.packages & {"scipy", "pandas", "sklearn"}:
            self._follow_new([np.random.random])  # they draw from NumPy's own generator
        is_any = self._may_call_any_method()
        self._follow_new(member for name, member in self._unnamed if is_any or name in self.names)
        names = (name for code in self.codes if code.co_name not in ("__eq__", "__repr__") for name in code.co_names)
        if not {"type", "__class__", "replace", "evolve"}.isdisjoint(names):  # it may make another instance
            self._follow_new(kind for kind in self._seen_classes if not is_a_librarys(kind))

    def _may_call_any_method(self) -> bool:
        has_a_library = not self.packages.isdisjoint(_CALL_METHODS) or any(map(is_installed, self.packages - TRUSTED))
        return has_a_library or not REFLECTION.isdisjoint(self.names)

    def _visit_values(self) -> list[dict[str, Any]]:
        """Watch the Values' attributes, and return their dicts. Their numbers are inputs of compiled code."""
        namespaces, done = [], 0
        while done < len(self._values):  # an attribute may hold more Values
            if not self.names.isdisjoint(("operands", "_prev")):
                self._values[done:] = forward_order(*self._values[done:])
            values, done = self._values[done:], len(self._values)
            for namespace, names in class_defaults(values, self.names):
                self._add_entries(namespace, names)
            found = namespaces_of(values)
            for namespace, name in self._new_attributes(found):
                self._add_entries(namespace, [name])
            namespaces += found
        return namespaces

    def _add(self, place: Place) -> None:
        self._places.append(place)
        self._follow(place.values)

    def _follow(self, things: Collection[Any]) -> None:
        """A long list of numbers or of weights is dealt with at once."""
        kinds = set(map(type, things))
        if kinds == {Value}:
            self._values += things
        elif not kinds <= _IMMUTABLE:
            self._pending += things

    def _follow_new(self, things: Iterable[object]) -> None:
        self._pending += [thing for thing in things if id(thing) not in self._seen and type(thing) not in _IMMUTABLE]

    def _add_entries(self, namespace: dict[str, Any], names: Iterable[str], is_reported: bool = False) -> None:
        if new := [name for name in names if (id(namespace), name) not in self._seen_entries]:
            self._seen_entries.update((id(namespace), name) for name in new)
            (self._reported if is_reported else self._fingerprint).add_entries(namespace, new)
            self._add(Entries(namespace, new))

    def _add_contents(self, contents: Contents) -> None:
        self._contents.append(contents)
        self._fingerprint.readers.append(contents.has_changed)

    def _visit(self, thing: Any) -> None:
        kind = type(thing)
        if kind is Value:
            self._values.append(thing)
        elif kind in _CONTAINERS or kind is ReportingList:
            self._visit_container(thing, self._reported if kind is ReportingList else self._fingerprint)
        elif kind is np.ndarray:
            self._visit_array(thing)
        elif kind is StandIn:
            self._pending.append(thing.__wrapped__)
        elif kind is np.ufunc:  # one from np.frompyfunc holds a function
            self._pending += [part for part in gc.get_referents(thing) if callable(part)]
        elif not issubclass(kind, FunctionType | ModuleType | type):
            self._visit_object(thing)
        elif not self._follows_code:
            return
        elif kind is FunctionType:
            self._visit_function(thing)
        elif issubclass(kind, type):
            self._visit_class(thing)
            bases = [base for base in thing.__mro__ if not is_a_librarys(base)]  # the function may make an instance
            self._pending += [vars(base).get(name) for base in bases for name in CONSTRUCTORS]
        else:
            self._visit_module(thing)

    def _visit_container(self, container: Any, fingerprint: Fingerprint) -> None:
        if isinstance(container, tuple | frozenset):
            self._follow(container)
        elif isinstance(container, dict):
            fingerprint.holders.append(container)
            fingerprint.add_items(dict.keys(container))
            place = Entries(container)
            self._add(place)
            self._follow(place.keys)
        else:
            fingerprint.add_items(container)
            self._add(Items(container))

    def _visit_attributes(self, attributes: dict[str, Any] | None) -> None:
        """Only the values are watched. Unlike a dict's key, an attribute's name does not change by itself."""
        if attributes is not None and id(attributes) not in self._seen:
            self._seen[id(attributes)] = attributes
            self._fingerprint.holders.append(attributes)
            self._add(Entries(attributes))

    def _visit_array(self, array: np.ndarray) -> None:
        contents = places.contents_of_array(array)
        if array.dtype == object:
            self._add(Items(array))
        else:
            self._contents.append(contents)
        if array.flags.c_contiguous and array.dtype.kind in "fiubO":
            self._fingerprint.add_array(array, contents.held)
            if array.dtype != object:
                self._fingerprint.readers.append(partial(getattr, array, "shape"))
        else:
            self._fingerprint.readers.append(contents.has_changed)

    def _visit_object(self, thing: Any) -> None:
        kind, package = type(thing), package_of(thing)
        self.packages.add(package)
        if self._follows_code:
            self._visit_class(kind)
        if issubclass(kind, Opaque):
            return self._pending.append(thing.function)
        if issubclass(kind, Value):
            return self._visit_subclassed_value(thing)
        if issubclass(kind, Recorder):
            return None
        if package == "pandas" and hasattr(kind, "to_numpy"):
            contents = places.contents_of_table(thing)
            self._add_contents(contents)
            return self._follow([cell for part in contents.held if type(part) is list for cell in part])
        if issubclass(kind, Reporting):
            for namespace, name in thing._looks_up() if self._follows_code else ():
                self._add_entries(namespace, [name])
            if package == "cleargrad":
                return self._visit_our_module(thing)
        elif callable(thing) and package != "cleargrad" and kind not in _WRAPPERS:
            self.has_users_code = True

        attributes = attributes_of(thing)  # first, since Python may make the dict only now
        if package in MACHINERY and kind is not threading.local:
            return self._fingerprint.add_items((attributes or {}).values())  # not ours to put back: it may be a lock
        self._fingerprint.holders.append(thing)
        parts = (part for part in gc.get_referents(thing) if part is not kind and not _is_of_globals(part))
        self._visit_attributes(attributes)
        self._follow(list(parts))
        if slots := slots_of(kind):
            self._places.append(Attributes(thing, slots))
        if issubclass(kind, _CONTAINERS):
            self._visit_container(thing, self._fingerprint)
        elif not issubclass(kind, Reporting):
            self._visit_what_the_collector_misses(thing)

    def _visit_subclassed_value(self, value: Value) -> None:
        self._values.append(value)
        if slots := slots_of(type(value)):
            place = Attributes(value, slots)
            self._add(place)
            self._fingerprint.readers.append(lambda: bool(place.changes()))

    def _visit_what_the_collector_misses(self, thing: Any) -> None:
        """Visit what `gc.get_referents` does not show, such as an array's numbers or a weak reference's object."""
        kind = type(thing)
        if issubclass(kind, np.ndarray):
            self._visit_array(np.asarray(thing))
        elif kind is ContextVar:
            self._add_getter(partial(thing.get, None))
        elif issubclass(kind, threading.local):
            self._add_getter(partial(vars, thing))
        elif issubclass(kind, weakref.ref):
            self._add_getter(partial(weakref.ref.__call__, thing))
        elif kind in weakref.ProxyTypes:
            with suppress(ReferenceError):  # a method that is looked up through a proxy is bound to the real object
                self._pending.append(thing.__repr__.__self__)
        elif stream := places.position_of_stream(thing):
            self.streams.append(stream)
        elif package_of(thing) == "torch" and hasattr(kind, "tolist"):
            self._add_contents(Contents("a tensor", lambda: repr(thing.tolist())))
        else:
            with suppress(TypeError, ValueError):  # only a buffer, such as a bytearray, has bytes to give
                self._add_contents(Contents("an array", lambda: memoryview(thing).tobytes()))

    def _add_getter(self, get: Callable[[], object]) -> None:
        held = get()
        self._pending.append(held)
        self._add_contents(Contents("a variable", lambda: get() is held))

    def _visit_our_module(self, module: Reporting) -> None:
        """One of our Modules reports its changes, and our own code reads only some of its attributes."""
        attributes = module._attributes()
        self._reported.holders.append(module)
        self._add_entries(attributes, ("feature_names", "training", *module._reads), is_reported=True)
        self._if_users_code.append(partial(self._visit_container, attributes, self._reported))

    def _visit_class(self, kind: type) -> None:
        """Of our own classes, Value and the Modules are public: the user may replace a method there, or add one."""
        if kind in self._seen_classes:
            return
        is_plain = not any(map(is_a_librarys, kind.__mro__[:-1]))
        if not is_plain and self._unnamed:  # a library's base class may call any method of a class that is mixed in
            inherited = {id(member) for base in kind.__mro__ for member in vars(base).values()}
            self._pending += [member for _, member in self._unnamed if id(member) in inherited]
        for base in kind.__mro__:
            is_public = base is Value or Reporting in base.__mro__[1:]
            if base not in self._seen_classes and (is_public or not is_a_librarys(base)):
                self._visit_members(base, is_plain)
            self._seen_classes.add(base)

    def _visit_members(self, kind: type, methods_go_by_name: bool) -> None:
        (members,) = gc.get_referents(vars(kind))  # the dict behind the class's read-only view of it
        if kind is not Value and package_of(kind) == "cleargrad":
            self._our_module_classes.append((kind, members))
        else:
            self._fingerprint.holders.append(members)
        self._places.append(Attributes(kind))
        for name, member in members.items():
            if kind is Value and member is _BUILT_IN_MEMBERS.get(name):
                continue
            if kind is Value and name not in BUILT_IN_NAMES:
                self._if_users_code.append(partial(self._pending.append, member))
            elif methods_go_by_name and type(member) is FunctionType and not name.startswith("__"):
                self._unnamed.append((name, member))
            elif name not in CONSTRUCTORS and name not in _BOOKKEEPING:
                self._pending.append(member)

    def _visit_module(self, module: ModuleType) -> None:
        self.packages.add(package_of(module))
        if is_a_librarys(module):
            self._libraries.add(module)
        else:
            self._visit_namespace(vars(module))

    def _visit_namespace(self, namespace: dict[str, Any]) -> None:
        """Visit all the globals of a module."""
        self._fingerprint.readers.append(namespace.__len__)
        self._add_entries(namespace, [name for name in namespace if not name.startswith("__")])

    def _visit_function(self, function: FunctionType) -> None:
        module, cells = module_of(function), function.__closure__ or ()
        package = module.partition(".")[0]
        self.has_users_code |= package != "cleargrad"
        self.packages.add(package)
        if package in TRUSTED:  # it may wrap a function of the user's, as what cg.grad gives does
            if not module.startswith(_OUR_ARITHMETIC):
                self._follow(gc.get_referents(*cells))
            if hasattr(function, "__wrapped__"):  # IPython's autoreload rewrites a decorator's function in place
                self._fingerprint.holders += function, *cells
            if function is os.getenv:
                self._pending.append(os.environ)
            return

        codes, names, strings = mentions_in(function.__code__)
        self._pending += function.__defaults__, function.__kwdefaults__
        self._visit_attributes(vars(function))
        self._fingerprint.holders += function, *cells
        for cell in cells:
            self._add(Attributes(cell, ["cell_contents"]))
        self._add_entries(function.__globals__, names)
        if is_a_librarys(function):
            return
        self.codes += codes
        self.names |= names | strings
        if not names.isdisjoint(("globals", "eval", "exec", "query")) or {"sys", "modules"} <= names:
            self._visit_namespace(function.__globals__)
        added = [name for name in names & vars(builtins).keys() if package_of(vars(builtins)[name]) != "builtins"]
        self._add_entries(vars(builtins), added)
        self._libraries.update(importable_modules(names | strings, function.__globals__.get("__package__") or ""))


def _is_of_globals(thing: object) -> bool:
    """Whether it is a module's globals, to all of which a compiled extension's function refers."""
    return type(thing) is dict and "__spec__" in thing


def attributes_of(thing: Any) -> dict[str, Any] | None:
    """`vars(thing)`, without running any code of its class."""
    if issubclass(type(thing), Reporting):
        return thing._attributes()
    with suppress(AttributeError):
        return object.__getattribute__(thing, "__dict__")
    return None


def slots_of(kind: type) -> list[str]:
    """The slots that the user's classes declare."""
    bases = [base for base in kind.__mro__ if "__slots__" in vars(base) and package_of(base) not in TRUSTED]
    return [name for base in bases for name, member in vars(base).items() if type(member) is MemberDescriptorType]
