"""Finds everything outside a function that it can read: through closures, globals, helpers and attributes.

Tracing sees what happens to Values. A plain number leaves no such trace, so this goes by the code, and errs on the
side of finding too much: that costs only a needless recompilation.
"""

import io
import sys
import threading
from array import array
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MappingView
from contextvars import ContextVar
from functools import partial
from types import BuiltinMethodType, CellType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from ...numbers.recorders import PLAIN, Recorder
from ...value import Value
from ..trace.refusals import NUMERICAL, TRUSTED, Place
from .draws import Generators, is_generator
from .reads import Key, Path, reads_of
from .reporting import Reporting, ReportingList
from .watch import ABSENT, Places, Watch

_ATOMS = frozenset({float, int, bool, str, bytes, complex, range, type(None), np.float64, np.int64, np.ufunc, object})
_SIZES = ("shape", "ndim", "size", "dtype", "columns", "__len__")
_MACHINERY = tuple(
    f"cleargrad.{module}"
    for module in ("engine.compiler.compiled", "engine.compiler.derivatives", "nn.running", "engine.numbers.primitives")
)
_THREADING = {"threading", "concurrent", "multiprocessing", "queue", "_queue", "asyncio", "joblib"}
_SEE_TYPES = {"isinstance", "type", "hasattr", "callable", "id", "str", "repr", "isscalar", "issubdtype"}
_SEE_ANY_NAME = {"getattr", "vars", "__dict__", "attrgetter", "asdict", "astuple"}
ASK_IF_MISSING = {"isna", "notna", "isnull", "notnull"}
_DEFINED_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_WRAPPED = ("__self__", "__func__", "__wrapped__", "func", "args", "keywords", "fget")
_NOT_IN_A_CALL = {"__init__", "__new__", "__post_init__", "__repr__", "__doc__", "__module__", "__annotations__"}


def _package(thing: object) -> str:
    if isinstance(thing, FunctionType):
        name = thing.__globals__.get("__name__")
    elif isinstance(thing, type):
        is_from_exec = thing.__module__ == "builtins" and thing.__flags__ & _DEFINED_IN_PYTHON
        name = "" if is_from_exec else thing.__module__
    else:
        return thing.__name__.partition(".")[0] if isinstance(thing, ModuleType) else _package(type(thing))
    return str(name).partition(".")[0]


class Outside:
    """What `function` can reach, with a `watch` on all of it as it stands now."""

    def __init__(self, function: object) -> None:
        self.watch, self.generators = Watch(), Generators()
        self.packages: set[str] = set()
        self.attributes: set[str] = set()  # every name that the user's code may look up on some object
        self.first_line: Place | None = None  # of the user's code; None if it is all cleargrad's
        self.suspects: list[Place] = []  # lines that can tell a Value from a plain number
        self.numbers: set[float] = set()  # those written in the user's code
        self.advances: Place | None = None  # a line that may take the next item of an outside iterator
        self._holds_an_iterator = False
        self._stored: set[str] = set()
        self._found: dict[int, object] = {}
        self._pending: list[object] = [function]
        self._owners: list[object] = []  # of attributes, which are looked at again as more names turn up
        self._names_taken: set[tuple[int, str]] = set()
        self._taken: dict[tuple[int, object], object] = {}
        self._classes: dict[type, tuple[list[type], list[str]]] = {}

        name_count = owner_count = 0
        while self._pending:
            while self._pending:
                thing = self._pending.pop()
                if type(thing) not in _ATOMS and id(thing) not in self._found:
                    self._found[id(thing)] = thing
                    self._visit(thing)
            if len(self.attributes) + len(self._stored) > name_count:
                name_count, owner_count = len(self.attributes) + len(self._stored), 0
            for owner in self._owners[owner_count:]:
                self._look_at_attributes(owner)
            owner_count = len(self._owners)
        if self.packages & {"scipy", "pandas", "sklearn"}:  # they draw from NumPy's own generator
            self.generators.add(np.random.random.__self__)  # type: ignore[attr-defined]
        if "grad" in self.attributes:
            for value in self._found.values():
                self._watch_gradients(value)
        self.advances = self.advances if self._holds_an_iterator else None
        self.watch.begin()
        del self._found, self._owners, self._taken, self._names_taken, self._classes

    @property
    def uses_threads(self) -> bool:
        """Whether it may hand work to another thread."""
        return not self.packages.isdisjoint(_THREADING)

    def restore(self) -> None:
        """Put it all back as it stood."""
        self.generators.restore()
        if not self.watch.is_unchanged():
            self.watch.restore()

    def _visit(self, thing: Any) -> None:
        kind, places = type(thing), self._places_for(thing)
        self.packages.add(package := _package(thing))
        if issubclass(kind, Recorder):
            return
        if str(kind.__module__).startswith(_MACHINERY):
            return self._pending.append(getattr(thing, "__wrapped__", None))
        self.generators.notice(thing)
        if kind is FunctionType:
            return self._visit_function(thing)
        if is_generator(thing):
            return self.generators.add(thing)
        self._holds_an_iterator |= issubclass(kind, Iterator) and not issubclass(kind, io.IOBase)
        if issubclass(kind, np.ndarray):
            places.array(bare := np.asarray(thing))
            if hasattr(thing, "mask"):
                places.reading(lambda: np.ma.getmaskarray(thing).tobytes())
            return self._visit_items(bare.ravel().tolist() if bare.dtype == object else ())
        if package == "pandas" and hasattr(kind, "to_numpy"):
            return self._visit_table(lambda: thing)
        if issubclass(kind, array | MappingView | MappingProxyType):
            places.reading(partial(_items, thing))
            return self._visit_items(_items(thing))
        if package == "functools" and hasattr(kind, "cache_info"):
            places.reading(lambda: thing.cache_info()[1:])  # all but its hits
        if issubclass(kind, list | dict | set | deque | bytearray):
            places.container(thing)
        if issubclass(kind, list | dict | set | deque | tuple | frozenset):
            self._visit_items(_items(thing) if issubclass(kind, dict) else thing)
            if package == "builtins" or kind is ReportingList:
                return
        elif kind is ContextVar:
            return places.reading(partial(thing.get, None))
        elif package in TRUSTED and not issubclass(kind, ModuleType | type | Reporting):
            is_wrapper = callable(thing) or hasattr(kind, "__get__")
            self._pending += [getattr(thing, name, None) for name in _WRAPPED if is_wrapper]
            if kind is BuiltinMethodType:
                return
        self._owners.append(thing)
        if issubclass(kind, type) and package not in TRUSTED:  # the function may make one
            self._pending += [vars(base).get(name) for base in thing.__mro__ for name in _NOT_IN_A_CALL]

    def _places_for(self, owner: object) -> Places:
        return self.watch.reporting if issubclass(type(owner), Reporting | ReportingList) else self.watch.others

    def _visit_table(self, table: Callable[[], Any]) -> None:
        self.watch.others.reading(lambda: _contents_of_table(table()))
        if (cells := table().to_numpy()).dtype == object:
            self._visit_items(cells.ravel().tolist())

    def _visit_items(self, items: Collection[object]) -> None:
        if not set(map(type, items)) <= _ATOMS | {Value}:
            self._pending += items

    def _visit_function(self, function: FunctionType) -> None:
        code = function.__code__
        cells = dict(zip(code.co_freevars, function.__closure__ or ()))
        if _package(function) in TRUSTED:  # such as cg.grad's, which wraps a function of the user's
            self._pending += [cell.cell_contents for cell in cells.values() if _is_filled(cell)]
            return
        reads = reads_of(code)
        self.first_line = self.first_line or Place(code.co_filename, code.co_firstlineno)
        self.attributes |= reads.attributes | reads.strings
        self._stored |= reads.stored
        self.numbers |= reads.numbers
        self.suspects += [Place(code.co_filename, line) for line in reads.handlers]  # floats raise, and Values do not
        self._pending += [function.__defaults__, function.__kwdefaults__, *map(sys.modules.get, reads.imports)]
        self._owners.append(function)
        paths = reads.paths
        if any(path.variable in ("globals", "eval") for path in paths):
            paths = paths + [Path(name, True, (), code.co_firstlineno) for name in reads.strings]
        for path in paths:
            if path.is_global and path.variable not in function.__globals__:  # a builtin
                self._take(function.__globals__, path.variable)  # a global may come to hide it
                self.attributes.update({path.variable} & _SEE_ANY_NAME)
                self.advances = Place(code.co_filename, path.line) if path.variable == "next" else self.advances
                is_suspect = False
            elif path.is_global or _is_filled(cells[path.variable]):
                place = (function.__globals__, path.variable) if path.is_global else (cells[path.variable], None)
                start = self._take(*place)
                is_suspect = self._follow(start, path.steps) in ("pandas", "numbers")
            else:
                continue
            names = {path.variable, *_names(path.steps)}
            self.attributes |= names & ASK_IF_MISSING
            self.suspects += [Place(code.co_filename, path.line)] * (is_suspect or bool(names & _SEE_TYPES))

    def _take(self, owner: Any, key: object, places: Places | None = None) -> object:
        """Watch an entry of a mapping, or a cell, once. A name for a library is taken to stay as it is."""
        if (id(owner), key) not in self._taken:
            places = places or self.watch.others
            held = owner.cell_contents if type(owner) is CellType else owner.get(key, ABSENT)
            if not (isinstance(held, ModuleType) and _package(held) in TRUSTED):
                places.attribute(owner, "cell_contents") if type(owner) is CellType else places.entry(owner, key)
            self._taken[id(owner), key] = held
        return self._taken[id(owner), key]

    def _follow(self, thing: Any, steps: tuple[str | Key, ...]) -> str:
        """Watch the links of a path, and visit what it ends at. Gives that thing's package."""
        for index, step in enumerate(steps):
            kind = type(thing)
            if isinstance(step, Key) and kind is dict and isinstance(step.key, str | int):
                thing = self._take(thing, step.key)
            elif isinstance(step, str) and kind is ModuleType:
                self.packages.add(_package(thing))
                if _package(thing) not in TRUSTED:
                    self._take(vars(thing), step)
                thing = getattr(thing, step, None)
            elif step in _SIZES and (issubclass(kind, np.ndarray) or _is_table(thing)):
                self.watch.others.reading(partial(_outline, thing))
                return ""
            elif isinstance(step, Key) and _is_table(thing) and thing.ndim == 2 and step.key in thing.columns:
                self._visit_table(partial(thing.get, step.key))
                self.attributes.update(_names(steps[index:]))
                return "pandas"
            elif step == "__len__" and kind in (list, tuple, dict):
                self.watch.others.reading(thing.__len__)
                return ""
            else:
                self.attributes.update(_names(steps[index:]))
                break
        self._pending.append(thing)
        return _package(thing)

    def _look_at_attributes(self, owner: Any) -> None:
        """Take those of its attributes, and of its class's, that the code found so far may read."""
        kind, places = type(owner), self._places_for(owner)
        users_classes, slots = self._about(owner if issubclass(kind, type) else kind)
        for base in users_classes:
            for name, held in vars(base).items():
                is_special = name.startswith("__") and name not in _NOT_IN_A_CALL and callable(held)
                if (is_special or name in self.attributes) and self._is_new(base, name):
                    others = self.watch.others  # only through the class can a number be put back
                    self._pending.append(
                        others.attribute(base, name) if type(held) in PLAIN else others.entry(vars(base), name)
                    )
        if issubclass(kind, type):
            return

        namespace = getattr(owner, "__dict__", None) if kind.__dictoffset__ or kind is threading.local else None
        namespace = namespace if isinstance(namespace, dict) else None  # a proxy may answer with anything
        for name in self._names_read(owner, [*(namespace or ()), *slots]):
            if name in slots:
                if not name.startswith("__") and self._is_new(owner, name):
                    self._pending.append(places.attribute(owner, name))
            elif namespace is not None:
                # One that is absent now matters if the code sets it, or if it would hide a number of the class's.
                may_come = name in self._stored or not callable(getattr(kind, name, callable))
                if (name in namespace or (users_classes and may_come)) and self._is_new(owner, name):
                    self._pending.append(self._take(namespace, name, places))

    def _about(self, kind: type) -> tuple[list[type], list[str]]:
        """Those of its classes that are the user's, and its slots."""
        if kind not in self._classes:
            slots = [name for base in kind.__mro__ for name in vars(base).get("__slots__", ()) if name.isidentifier()]
            self._classes[kind] = [base for base in kind.__mro__ if _package(base) not in TRUSTED], slots
        return self._classes[kind]

    def _names_read(self, owner: object, present: list[str]) -> Iterable[str]:
        kind, package = type(owner), _package(owner)
        if issubclass(kind, ModuleType | FunctionType):
            return self.attributes
        if package not in TRUSTED and self.attributes & _SEE_ANY_NAME:
            return self.attributes.union(present)
        if isinstance(owner, Reporting):
            return self.attributes.union(owner._attributes_read(self.attributes))
        # There is no telling which attributes a library's methods read.
        is_opaque = package in NUMERICAL or (package in TRUSTED and hasattr(kind, "__getitem__"))
        return present if is_opaque else self.attributes

    def _is_new(self, owner: object, name: str) -> bool:
        count = len(self._names_taken)
        self._names_taken.add((id(owner), name))
        return len(self._names_taken) > count

    def _watch_gradients(self, thing: Any) -> None:
        if isinstance(thing, np.ndarray):
            thing = thing.ravel().tolist() if thing.dtype == object else []
        for item in (
            thing.values() if isinstance(thing, dict) else thing if isinstance(thing, list | tuple) else [thing]
        ):
            if type(item) is Value:
                self.watch.others.attribute(item, "grad")


def _is_filled(cell: CellType) -> bool:
    try:
        return cell.cell_contents is not ABSENT
    except ValueError:
        return False


def _names(steps: tuple[str | Key, ...]) -> list[str]:
    return [step if isinstance(step, str) else step.method for step in steps]


def _items(collection: Any) -> list[object]:
    return [*collection, *(collection.values() if isinstance(collection, Mapping) else ())]


def _is_table(thing: object) -> bool:
    return _package(thing) == "pandas" and hasattr(type(thing), "to_numpy")


def _outline(table: Any) -> object:
    return table.shape, getattr(table, "columns", None)


def _contents_of_table(table: Any) -> list[object]:
    cells = table.to_numpy()
    # As objects, a mixed table's floats would be made anew each time, and no NaN among them would equal the last.
    is_mixed = cells.ndim == 2 and cells.dtype == object
    arrays = [column.to_numpy() for _, column in table.items()] if is_mixed else [cells]
    arrays += [axis.to_numpy() for axis in getattr(table, "axes", ())]
    return [part.tolist() if part.dtype == object else part.tobytes() for part in arrays]
