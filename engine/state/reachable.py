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
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache, partial
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..core.numbers import Recorder
from ..value import Value
from .authors import MACHINERY, TRUSTED, is_a_librarys, is_installed, module_of, package_of
from .fingerprint import Fingerprint
from .places import (
    SIZE,
    Attributes,
    Contents,
    Entries,
    Items,
    Place,
    contents_of_array,
    contents_of_table,
    position_of_stream,
)
from .reporting import Opaque, Reporting, ReportingList, reports

# Nothing in these can change, except a Value's number, which compiled code takes as an input.
_ATOMS = frozenset(
    {float, int, bool, str, bytes, complex, range, type(None), np.float64, np.int64, object, Value}
    | {CodeType, FrameType, MemberDescriptorType}
)
_CONTAINERS = list, deque, set, dict, tuple, frozenset
CONSTRUCTORS = {"__init__", "__new__", "__post_init__", "__init_subclass__"}
_NOT_IN_A_CALL = CONSTRUCTORS | {
    "__annotations__",
    "__annotate_func__",
    "__dataclass_fields__",
    "__dict__",
    "__weakref__",
}
REFLECTION = {"getattr", "setattr", "delattr", "vars", "__dict__", "__getattribute__", "attrgetter", "methodcaller"}
REFLECTION |= {"getmembers", "eval", "exec"}
_CALL_METHODS = {"scipy", "pandas", "sklearn", "torch", "jax", "sympy"}  # of an object that they are handed
_WRAPPERS = MethodType, partial, staticmethod
_VALUES_OWN_NAMES, _VALUES_OWN_MEMBERS = frozenset(dir(Value)), dict(vars(Value))
_OUR_ARITHMETIC = "cleargrad.engine.ops.", "cleargrad.engine.core.", "cleargrad.engine.data."

Entry = tuple[int, Hashable]  # the id of a place's owner, and a key in it


@dataclass
class Changes:
    """What is no longer as a `State` found it."""

    entries: set[Entry] = field(default_factory=set)
    contents: list[Contents] = field(default_factory=list)
    has_a_flag: bool = False  # whether an entry held None, True or the like, which code may test with `is`
    is_out_of_reach: bool = False  # whether something changed that is in no place, such as a progress bar's count

    def __bool__(self) -> bool:
        return bool(self.entries or self.contents or self.is_out_of_reach)


class State:
    """What `roots` can reach, as it stands now. Unless it `follows_code`, it leaves out functions and classes."""

    def __init__(self, *roots: object, follows_code: bool = True) -> None:
        self.has_users_code = False  # that is, any code but our own
        self.codes: list[CodeType] = []  # of the user's functions, and of those defined inside them
        self.names: set[str] = set()  # all that those mention
        self.packages: set[str] = set()
        self.streams: list[Contents] = []  # no part of the fingerprint: a function that reads a stream moves it
        self._places: list[Place] = []
        self._contents: list[Contents] = []
        self._fingerprint, self._reported = Fingerprint(), Fingerprint()
        self._report_count, self._module_count = reports.count, len(sys.modules)
        self._follows_code = follows_code

        self._pending = list(roots)
        self._seen: dict[int, object] = {id(thing): thing for thing in (sys.modules, sys.stdout, sys.stderr)}
        self._seen_entries: set[Entry] = set()
        self._seen_classes: set[type] = set()
        self._by_name: set[ModuleType] = set()  # of these, only what the user's code names is looked at
        self._our_module_classes: list[tuple[type, dict[str, Any]]] = []
        self._methods: list[tuple[str, FunctionType]] = []  # of the user's plain classes, until the code names them
        self._if_users_code: list[Callable[[], object]] = []  # visits to what our own code never looks at
        if follows_code:
            self._visit_class(Value)
        self._walk()
        for kind, members in self._our_module_classes:  # they are large, and our own code only calls a Module
            self._fingerprint.add_entries(members, ["__call__", *filter(partial(hasattr, kind), self.names)])
        self._fingerprint.take()
        self._reported.take()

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

    def catch_up(self) -> None:
        """Take the streams as they stand now."""
        self._module_count = len(sys.modules)
        for stream in self.streams:
            stream.held = stream.read()

    def changes(self) -> Changes:
        """What has changed."""
        changes = Changes(contents=[stream for stream in self.streams if stream.has_changed()])
        if not self.is_unchanged():
            before = {(id(place.owner), key): was for place in self._places for key, was in place.changes().items()}
            changes.entries = set(before)
            changes.contents += [contents for contents in self._contents if contents.has_changed()]
            changes.has_a_flag = any(isinstance(was, bool | Enum | None) for was in before.values())
            changes.is_out_of_reach = not changes
        return changes

    def restore(self) -> None:
        """Put back what has changed."""
        parts: list[Contents | Place] = [] if self.is_unchanged() else [*self._contents, *self._places]
        for part in parts + self.streams:
            part.restore()

    def replace(self, entries: Collection[Entry], thing: object) -> set[Entry]:
        """Put `thing` into these entries, or for a list's SIZE in place of the list. Gives where it now is."""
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

    def holds(self, thing: object) -> bool:
        """Whether `thing` is now in one of the places."""
        return any(id(thing) in map(id, place.read()[1]) for place in self._places)

    # ---- The walk ----

    def _walk(self) -> None:
        while self._pending:
            while self._pending:
                thing = self._pending.pop()
                if type(thing) not in _ATOMS and id(thing) not in self._seen:
                    self._seen[id(thing)] = thing
                    self._visit(thing)
            while self._if_users_code and (self.has_users_code or not self._follows_code):
                self._if_users_code.pop()()
            self._visit_by_name()

    def _visit_by_name(self) -> None:
        """What counts only if the code mentions it."""
        for module in self._by_name:
            self._add_entries(vars(module), self.names & vars(module).keys(), self._fingerprint)
        if self.packages & {"scipy", "pandas", "sklearn"} and id(np.random.random) not in self._seen:
            self._pending.append(np.random.random)  # they draw from NumPy's own generator
        has_a_library = not self.packages.isdisjoint(_CALL_METHODS) or any(map(is_installed, self.packages - TRUSTED))
        is_any = has_a_library or not REFLECTION.isdisjoint(self.names)
        self._pending += [method for name, method in self._methods if is_any or name in self.names]
        self._methods = [(name, method) for name, method in self._methods if not (is_any or name in self.names)]
        names = (name for code in self.codes if code.co_name not in ("__eq__", "__repr__") for name in code.co_names)
        if not {"type", "__class__", "replace", "evolve"}.isdisjoint(names):  # it may make another instance
            self._pending += [
                kind for kind in self._seen_classes if not (is_a_librarys(kind) or id(kind) in self._seen)
            ]

    def _add(self, place: Place) -> None:
        self._places.append(place)
        self._follow(place.values)

    def _follow(self, things: Collection[object]) -> None:
        if not _ATOMS.issuperset(map(type, things)):
            self._pending += things

    def _add_entries(self, namespace: dict[str, Any], names: Iterable[str], fingerprint: Fingerprint) -> None:
        if new := [name for name in names if (id(namespace), name) not in self._seen_entries]:
            self._seen_entries.update((id(namespace), name) for name in new)
            fingerprint.add_entries(namespace, new)
            self._add(Entries(namespace, new))

    def _add_contents(self, contents: Contents) -> None:
        self._contents.append(contents)
        self._fingerprint.readers.append(contents.has_changed)

    def _visit(self, thing: Any) -> None:
        kind = type(thing)
        if kind in _CONTAINERS or kind is ReportingList:
            self._visit_container(thing, self._reported if kind is ReportingList else self._fingerprint)
        elif kind is np.ndarray:
            self._visit_array(thing)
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
            self._add(place := Entries(container))
            self._follow(place.keys)
        else:
            fingerprint.add_items(container)
            self._add(Items(container))

    def _visit_attributes(self, attributes: dict[str, Any] | None) -> None:
        """Unlike a dict's keys, the names need no watching: it would take a new attribute to bring a new one."""
        if attributes is not None and id(attributes) not in self._seen:
            self._seen[id(attributes)] = attributes
            self._fingerprint.holders.append(attributes)
            self._add(Entries(attributes))

    def _visit_array(self, array: np.ndarray) -> None:
        contents = contents_of_array(array)
        if array.dtype == object:
            self._add(Items(array))
        else:
            self._contents.append(contents)
        if array.flags.c_contiguous and array.dtype.kind in "fiubO":
            self._fingerprint.add_array(array, contents.held)
            self._fingerprint.readers += [] if array.dtype == object else [partial(getattr, array, "shape")]
        else:
            self._fingerprint.readers.append(contents.has_changed)

    def _visit_object(self, thing: Any) -> None:
        kind, package = type(thing), package_of(thing)
        self.packages.add(package)
        if self._follows_code:
            self._visit_class(kind)
        if issubclass(kind, Opaque | Recorder):
            return self._pending.append(thing.function if issubclass(kind, Opaque) else None)
        if package == "pandas" and hasattr(kind, "to_numpy"):
            self._add_contents(contents := contents_of_table(thing))
            return self._follow([cell for part in contents.held if type(part) is list for cell in part])
        if issubclass(kind, Reporting):
            for namespace, name in thing._looks_up() if self._follows_code else ():
                self._add_entries(namespace, [name], self._fingerprint)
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
        if slots := _slots_of(kind):
            self._places.append(Attributes(thing, slots))
        if issubclass(kind, _CONTAINERS):
            self._visit_container(thing, self._fingerprint)
        elif not issubclass(kind, Reporting):
            self._visit_what_the_collector_misses(thing)

    def _visit_what_the_collector_misses(self, thing: Any) -> None:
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
        elif stream := position_of_stream(thing):
            self.streams.append(stream)
        elif package_of(thing) == "torch" and hasattr(kind, "tolist"):
            self._add_contents(Contents("a tensor", lambda: repr(thing.tolist())))
        else:
            with suppress(TypeError, ValueError):  # only a buffer, such as a bytearray, has bytes to give
                self._add_contents(Contents("an array", lambda: memoryview(thing).tobytes()))

    def _add_getter(self, get: Callable[[], object]) -> None:
        self._pending.append(held := get())
        self._add_contents(Contents("a variable", lambda: get() is held))

    def _visit_our_module(self, module: Reporting) -> None:
        """It reports its changes, and our own code reads only some of its attributes."""
        attributes = module._attributes()
        self._reported.holders.append(module)
        self._add_entries(attributes, ("feature_names", "training", *module._reads), self._reported)
        self._if_users_code.append(partial(self._visit_container, attributes, self._reported))

    def _visit_class(self, kind: type) -> None:
        """Of our own classes, Value and the Modules are public: the user may replace a method there, or add one."""
        if kind in self._seen_classes:
            return
        is_plain = not any(map(is_a_librarys, kind.__mro__[:-1]))
        if not is_plain:  # a library's base class may call any method, even one from a plain class that is mixed in
            self._pending += [method for name, method in self._methods if hasattr(kind, name)]
        for base in kind.__mro__:
            is_public = base is Value or Reporting in base.__mro__[1:]
            if base not in self._seen_classes and (is_public or not is_a_librarys(base)):
                (members,) = gc.get_referents(vars(base))  # the dict behind the class's view of it
                if base is not Value and package_of(base) == "cleargrad":
                    self._our_module_classes.append((base, members))
                else:
                    self._fingerprint.holders.append(members)
                self._places.append(Attributes(base))
                for name, member in members.items():
                    if base is Value and member is _VALUES_OWN_MEMBERS.get(name):
                        continue
                    if base is Value and name not in _VALUES_OWN_NAMES:
                        self._if_users_code.append(partial(self._pending.append, member))
                    elif is_plain and type(member) is FunctionType and not name.startswith("__"):
                        self._methods.append((name, member))
                    elif name not in _NOT_IN_A_CALL:
                        self._pending.append(member)
            self._seen_classes.add(base)

    def _visit_module(self, module: ModuleType) -> None:
        self.packages.add(package_of(module))
        if is_a_librarys(module):
            self._by_name.add(module)
        else:
            self._visit_namespace(vars(module))

    def _visit_namespace(self, namespace: dict[str, Any]) -> None:
        """All the globals of a module."""
        self._fingerprint.readers.append(namespace.__len__)
        self._add_entries(namespace, [name for name in namespace if not name.startswith("__")], self._fingerprint)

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

        codes, names, texts = _read(function.__code__)
        self._pending += function.__defaults__, function.__kwdefaults__
        self._visit_attributes(vars(function))
        self._fingerprint.holders += function, *cells
        for cell in cells:
            self._add(Attributes(cell, ["cell_contents"]))
        self._add_entries(function.__globals__, names, self._fingerprint)
        if is_a_librarys(function):
            return
        self.codes += codes
        self.names |= names | texts
        if not names.isdisjoint(("globals", "eval", "exec", "query")) or {"sys", "modules"} <= names:
            self._visit_namespace(function.__globals__)
        added = [name for name in names & vars(builtins).keys() if package_of(vars(builtins)[name]) != "builtins"]
        self._add_entries(vars(builtins), added, self._fingerprint)
        self._by_name.update(_modules_called(names | texts, function.__globals__.get("__package__") or ""))


@lru_cache(1024)
def _read(code: CodeType) -> tuple[list[CodeType], set[str], set[str]]:
    """It and the code inside it; their globals and attributes; and their texts, which may be used as names."""
    codes, names, texts = [code], set[str](), set[str]()
    for each in codes:
        names.update(each.co_names)
        texts.update(constant for constant in each.co_consts if isinstance(constant, str))
        codes += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
    return codes, names, texts


def _modules_called(names: set[str], package: str) -> list[ModuleType]:
    """Those that an `import` inside a function may mean. In `from . import config`, one of the names is empty."""
    found = [sys.modules.get(name) for name in names] + [sys.modules.get(name.partition(".")[0]) for name in names]
    while package:
        found += [sys.modules.get(f"{package}.{name}".rstrip(".")) for name in names]
        package = package.rpartition(".")[0]
    return [module for module in found if isinstance(module, ModuleType)]


def _is_of_globals(thing: object) -> bool:
    """A compiled extension's function refers to all those of its module."""
    return type(thing) is dict and "__spec__" in thing


def attributes_of(thing: Any) -> dict[str, Any] | None:
    """`vars(thing)`, without running any code of its class."""
    if issubclass(type(thing), Reporting):
        return thing._attributes()
    with suppress(AttributeError):
        return object.__getattribute__(thing, "__dict__")
    return None


def _slots_of(kind: type) -> list[str]:
    bases = [base for base in kind.__mro__ if "__slots__" in vars(base) and package_of(base) not in TRUSTED]
    return [name for base in bases for name, member in vars(base).items() if type(member) is MemberDescriptorType]
