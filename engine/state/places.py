"""Remembers what a mutable object held, to say what has changed in it and to put that back.

A `Place` holds Python objects, each under a key, and compares them by identity:

    rates = {"now": 0.1}
    place = Entries(rates)
    rates["now"] = 0.2
    place.changes()  # {"now": 0.1}
    place.restore()  # rates is {"now": 0.1} again

`Contents` are for what is not made of objects, such as an array's numbers or the position of a random generator.
"""

import io
import operator
import pickle
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from .stand_ins import without_stand_ins

ABSENT = object()
SIZE = object()  # the key under which a change in a list's length is given


class Place:
    """Something that holds objects, each under a key. With `only`, just those keys are of interest."""

    def __init__(self, owner: Any, only: Sequence[str] | None = None) -> None:
        self.owner, self.only = owner, only
        self.keys, self.values = self.read()

    def read(self) -> tuple[Sequence[Any], Sequence[object]]:
        """The keys and the objects, as they are now."""
        raise NotImplementedError

    def put(self, key: Any, thing: object) -> None:
        """Set one entry, or with ABSENT remove it."""
        raise NotImplementedError

    def changes(self) -> dict[Hashable, object]:
        """The keys that have another object now, each with the one that it had."""
        keys, values = self.read()
        if isinstance(keys, range) and keys != self.keys:
            return {SIZE: ABSENT}
        if len(values) == len(self.values) and all(map(operator.is_, values, self.values)) and keys == self.keys:
            return {}
        now, before = dict(zip(keys, values)), dict(zip(self.keys, self.values))
        before = dict.fromkeys(now, ABSENT) | before
        return {key: was for key, was in before.items() if now.get(key, ABSENT) is not was}

    def restore(self) -> None:
        """Put back what has changed."""
        for key, was in self.changes().items():
            self.put(key, was)


class Entries(Place):
    """The entries of a dict."""

    def read(self) -> tuple[Sequence[Any], Sequence[object]]:
        if self.only is None:
            return tuple(dict.keys(self.owner)), without_stand_ins(tuple(dict.values(self.owner)))
        return self.only, without_stand_ins([self.owner.get(name, ABSENT) for name in self.only])

    def get(self, key: Any) -> object:
        """What is under this key, even if it is a stand-in."""
        return dict.get(self.owner, key, ABSENT)

    def put(self, key: Any, thing: object) -> None:
        if thing is ABSENT:
            del self.owner[key]
        else:
            self.owner[key] = thing


class Attributes(Place):
    """All the attributes of a class, or `only` some slots of an object, or the contents of a closure's cell."""

    def read(self) -> tuple[Sequence[Any], Sequence[object]]:
        if self.only is None:  # Python itself adds some with underscores, and the tracer sets a property for `grad`
            members = vars(self.owner)
            names = tuple(name for name in members if not name.startswith("__") and name != "grad")
            return names, without_stand_ins(list(map(members.get, names)))
        return self.only, without_stand_ins(list(map(self.get, self.only)))

    def get(self, key: str) -> object:
        """What is under this key, even if it is a stand-in."""
        try:
            return vars(self.owner)[key] if self.only is None else object.__getattribute__(self.owner, key)
        except (AttributeError, KeyError, ValueError):  # an empty slot or cell
            return ABSENT

    def put(self, key: Any, thing: object) -> None:
        base: Any = type if self.only is None else object  # the owner's own method may refuse, as when it is frozen
        if thing is ABSENT:
            base.__delattr__(self.owner, key)
        else:
            base.__setattr__(self.owner, key, thing)


class Items(Place):
    """The items of a list, a deque, a set or an array of objects."""

    def read(self) -> tuple[Sequence[Any], Sequence[object]]:
        items = tuple(self.owner.flat if type(self.owner) is np.ndarray else self.owner)
        return range(len(items)), items

    def put(self, key: Any, thing: object) -> None:
        if type(self.owner) is np.ndarray:
            self.owner[np.unravel_index(key, self.owner.shape)] = thing
        elif key is SIZE:
            self._fill(self.values)
        elif isinstance(self.owner, set):
            self._fill([thing if index == key else item for index, item in enumerate(self.owner)])
        else:
            self.owner[key] = thing

    def restore(self) -> None:
        if not isinstance(self.owner, set):
            super().restore()
        elif self.changes():
            self._fill(self.values)

    def _fill(self, items: Sequence[object]) -> None:
        self.owner.clear()
        add_all = self.owner.update if isinstance(self.owner, set) else self.owner.extend
        add_all(items)


class Contents:
    """Data that is compared by `==`. `what` names it in messages. Without `write`, it cannot be put back."""

    def __init__(self, what: str, read: Callable[[], Any], write: Callable[[Any], object] | None = None) -> None:
        self.what, self.read, self._write = what, read, write
        self.held = read()

    def has_changed(self) -> bool:
        """Whether the data differs from what is `held`."""
        return bool(self.read() != self.held)

    def restore(self) -> None:
        """Put the data back, if that can be done."""
        if self._write and self.has_changed():
            self._write(self.held)


GENERATOR, ITERATOR = "a random generator", "an iterator"


def contents_of_array(array: np.ndarray) -> Contents:
    """The numbers of an array of any layout."""

    def write(held: bytearray) -> None:
        if not array.dtype.hasobject:
            array[...] = np.frombuffer(held, array.dtype).reshape(array.shape)

    return Contents("an array", lambda: bytearray(array.tobytes()), write)


def contents_of_table(table: Any) -> Contents:
    """The cells and labels of a pandas DataFrame, Series or Index."""

    def read() -> list[object]:
        cells = table.to_numpy()
        # As objects, a mixed table's floats would be made anew each time, and no NaN among them would equal the last.
        is_mixed = cells.ndim == 2 and cells.dtype == object
        arrays = [column.to_numpy() for _, column in table.items()] if is_mixed else [cells]
        arrays += [axis.to_numpy() for axis in getattr(table, "axes", ())]
        labels = repr((getattr(table, "attrs", None), table.name if table.ndim == 1 else None))
        return [labels, *(part.tolist() if part.dtype == object else part.tobytes() for part in arrays)]

    return Contents("a table", read)


def position_of_stream(thing: Any) -> Contents | None:
    """How far a random generator, an open file or an iterator has got. None for anything else."""
    kind = type(thing)
    if issubclass(kind, random.Random) and not issubclass(kind, random.SystemRandom):
        return Contents(GENERATOR, thing.getstate, thing.setstate)
    if str(kind.__module__).startswith("numpy.random") and hasattr(kind, "random_raw"):  # any of NumPy's has one
        return _pickled(partial(getattr, thing, "state"), partial(setattr, thing, "state"))
    if str(kind.__module__).startswith("numpy.random") and hasattr(kind, "get_state"):  # it keeps a spare normal too
        return _pickled(partial(thing.get_state, legacy=False), thing.set_state)
    if issubclass(kind, io.IOBase):
        return Contents("an open file", partial(_place_in_file, thing))
    if issubclass(kind, Iterator):
        return Contents(ITERATOR, lambda: (operator.length_hint(thing), repr(thing)))
    return None


def _pickled(get: Callable[[], object], put: Callable[[object], None]) -> Contents:
    return Contents(GENERATOR, lambda: pickle.dumps(get()), lambda held: put(pickle.loads(held)))


def _place_in_file(file: io.IOBase) -> int | None:
    with suppress(OSError, ValueError):  # a pipe, or one that is closed
        return file.tell()
    return None
