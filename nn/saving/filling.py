"""Puts what was saved into a model that the user has built again. Data is restored; code has to be the same."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from ...engine.value import Value
from .describing import Entry, Reader, Storable, Writer, attributes_of, feature_names_in, is_ours

_ABSENT = object()
_DATA = {"float", "array", "objects", "dict", "list", "tuple", "set", "frozenset", "column", "table"}


class BuiltDifferently(Exception):
    """The file is sound, but describes another model than the one it is loaded into."""


def _types_in(entry: object) -> set[str]:
    if isinstance(entry, dict):
        return {entry["type"]} | _types_in(entry.get("items"))
    return set().union(*map(_types_in, entry)) if isinstance(entry, list) else set()


class Filling:
    """The changes that loading makes to `model`, which can all be taken back."""

    def __init__(self, model: Storable, saved: list[Value]) -> None:
        self._model, self._saved = model, saved
        self._parameters = list(dict.fromkeys(model.parameters())) if hasattr(model, "named_parameters") else []
        self._writer, self._reader = Writer(self._parameters), Reader(self._parameters + saved[len(self._parameters) :])
        self._undo: list[Callable[[], object]] = []
        self.left_out: list[str] = []  # objects that only one side has, such as `model.history`

    @contextmanager
    def done(self, entry: Entry) -> Iterator[None]:
        """Fill in the model. If that fails, or the body does, it is left as it was."""
        try:
            self._fill(self._model, entry, type(self._model).__name__)
            for parameter, source in zip(self._parameters, self._saved[: len(self._parameters)], strict=True):
                self._set(parameter, "data", source.data)
            yield
        except BaseException:
            for undo in reversed(self._undo):
                undo()
            raise

    def _set(self, owner: object, name: str, new: object) -> None:
        old = owner.data if isinstance(owner, Value) else vars(owner).get(name, _ABSENT)
        put = setattr if isinstance(owner, Value) else _put
        put(owner, name, new)
        self._undo.append(
            partial(object.__delattr__, owner, name) if old is _ABSENT else partial(put, owner, name, old)
        )

    def _fill(self, thing: Any, entry: Any, place: str) -> Any:
        """What `place` should hold: `thing`, filled in, or else the saved data."""
        kind = entry["type"] if isinstance(entry, dict) else None
        if is_ours(thing) and kind == type(thing).__name__:
            return self._fill_ours(thing, entry, place)
        if kind == "custom" and ("attributes" in entry or "standardize" in entry):
            return self._fill_custom(thing, entry, place)
        own = None if thing is _ABSENT else self._writer.describe(thing)
        if thing is not _ABSENT and entry in (own, {"type": "custom", "name": type(thing).__name__}):
            return thing  # the second is how a reference back to the model is saved
        if kind == "value" and isinstance(own, dict) and own["type"] == "value" and entry["number"] is not None:
            self._set(thing, "data", self._reader.build(entry["number"]))
            return thing
        if kind == "member" and isinstance(thing, Enum) and type(thing).__name__ == entry["name"]:
            return type(thing)(self._reader.build(entry["value"]))
        types = _types_in(entry) | _types_in(own)
        if types <= _DATA or (own is None and not types & {"custom", "value", "member", "parameter"}):
            return _like(thing, self._reader.build(entry))
        if kind in _DATA - {"column", "table"} and isinstance(own, dict) and _outline(own) == _outline(entry):
            return self._fill_items(thing, entry, place)
        if types <= _DATA | {"value"}:  # Values that the last call left behind
            return thing
        raise _differs(place, entry, own)

    def _fill_items(self, collection: Any, entry: Entry, place: str) -> object:
        if isinstance(collection, dict):
            keys, entries = list(collection), [item for _, item in entry["items"]]
        else:
            keys = list(np.ndindex(collection.shape) if isinstance(collection, np.ndarray) else range(len(collection)))
            entries = entry["items"]
        items = [self._fill(collection[key], item, f"{place}[{key!r}]") for key, item in zip(keys, entries)]
        if isinstance(collection, tuple):
            return getattr(collection, "_make", tuple)(items)
        for key, item in zip(keys, items):
            self._undo.append(partial(collection.__setitem__, key, collection[key]))
            collection[key] = item
        return collection

    def _fill_ours(self, model: Storable, entry: Entry, place: str) -> Storable:
        if model._parts:
            parts = getattr(model, model._parts)
            if len(parts) != len(entry["parts"]):
                raise BuiltDifferently(f"{place} has {len(entry['parts'])} parts in the file, and {len(parts)} here")
            for index, (part, part_entry) in enumerate(zip(parts, entry["parts"])):
                self._fill(part, part_entry, f"{place}.{model._parts}[{index}]")
        elif model._is_learnt_from_data:
            learnt = self._reader.build(entry)
            learnt._exercise()
            if model._input_count() not in (None, learnt._input_count()):
                raise BuiltDifferently(f"{place} has {learnt._input_count()} inputs in the file")
            for name, held in vars(learnt).items():
                self._set(model, name, held)
        else:
            for name, own in model._to_dict(self._writer).items():
                if own != entry[name]:
                    raise _differs(f"{place}.{name}", entry[name], own)
        if getattr(model, "training", True) != (training := entry.get("training") is not False):
            self._set(model, "training", training)
        self._set(model, "feature_names", feature_names_in(entry))
        return model

    def _fill_custom(self, thing: Any, entry: Entry, place: str) -> object:
        if thing is _ABSENT or is_ours(thing) or self._writer.name_of(thing) != entry["name"]:
            raise _differs(place, entry, None if thing is _ABSENT else {"type": type(thing).__name__})
        if "names" in entry and entry["names"] != [name for name, _ in thing.named_parameters()]:
            raise BuiltDifferently(f"the {len(entry['names'])} parameters of {place} have other names or places")
        if "attributes" not in entry:  # format version 1 has only the Standardize parts
            for part, part_entry in zip(thing._learnt_parts(), entry["standardize"], strict=True):
                self._fill(part, part_entry, place)
        own = attributes_of(thing) if "attributes" in entry else {}
        for name in own.keys() - entry.get("attributes", {}).keys():
            types = _types_in(self._writer.describe(own[name]))
            if types.isdisjoint({"value", "custom"}):
                raise BuiltDifferently(f"the file has no {place}.{name}")
            self.left_out += [] if "value" in types else [f"{place}.{name}"]
        for name, held in entry.get("attributes", {}).items():
            if name.startswith("__") or (name not in own and callable(getattr(thing, name, None))):
                raise BuiltDifferently(f"{place}.{name} is an attribute in the file, and a method here")
            one_side = self._writer.describe(own.get(name)) if held is None else held if own.get(name) is None else None
            if "custom" in _types_in(one_side):
                self.left_out.append(f"{place}.{name}")
                continue
            if (filled := self._fill(own.get(name, _ABSENT), held, f"{place}.{name}")) is not own.get(name, _ABSENT):
                self._set(thing, name, filled)
        if isinstance(thing, Storable):
            self._set(thing, "feature_names", feature_names_in(entry))
        return thing


def _put(owner: object, name: str, held: object) -> None:
    vars(owner)[name] = held  # a dataclass may be frozen


def _outline(entry: Entry) -> object:
    items = entry.get("items", ())
    return entry["type"], entry.get("shape"), [key for key, _ in items] if entry["type"] == "dict" else len(items)


def _like(old: Any, new: Any) -> object:
    """`new`, of the same subclass as `old` if that is a named tuple or a special dict."""
    if isinstance(old, tuple) and hasattr(old, "_make"):
        return old._make(new)
    if isinstance(old, dict) and isinstance(new, dict):
        (like := old.copy()).clear()
        like.update(new)
        return like
    return new


def _differs(place: str, saved: object, own: object) -> BuiltDifferently:
    saved, own = (
        entry.get("name", entry.get("type", entry)) if isinstance(entry, dict) else entry for entry in (saved, own)
    )
    return BuiltDifferently(f"{place} is {saved!r:.60} in the file, and {own!r:.60} here")
