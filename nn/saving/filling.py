"""Puts what was saved into a model that the user has built again. Data is restored; code has to be the same.

It walks the model and the file's entries side by side. For an attribute of the model, it does as follows:

    in the model      in the file       what happens
    scale = 1.0       2.0               the attribute is set to 2.0
    finish = cg.exp   cg.exp            nothing
    finish = cg.exp   cg.sigmoid        BuiltDifferently is raised
    inner = MLP(...)  an MLP            the walk goes on inside it

Then it sets the parameters, and compares the model's outputs with the probe's. If anything fails, all is undone.
"""

from contextlib import ExitStack
from enum import Enum
from typing import Any

import numpy as np

from ...engine.value import Value
from ..members import searches_objects
from ..model import Model
from ..module import Module, modules_in
from ..running import warn_the_caller
from .entries import (
    COLLECTIONS,
    WITH_OWN_NUMBERS,
    BuiltDifferently,
    Entry,
    Reader,
    Writer,
    feature_names_in,
    input_count,
    is_built_in,
    parts_attribute,
    saved_attributes,
    try_out,
)
from .probes import check_probe

_ABSENT = object()  # stands for an attribute that the model does not have
_CONTAINERS = {"objects", "dict", *COLLECTIONS}
_PLAIN_DATA = {"float", "array", "column", "table", *_CONTAINERS}
_NOT_BUILDABLE = {"custom", "value", "member", "parameter"}  # these have to be in the model already


def fill(model: Model, document: Entry, saved: list[Value]) -> None:
    """Fill `model` from a whole file, whose parameters are `saved`, or raise and leave it as it was."""
    try:
        _Filling(model, saved).run(document)
    except (BuiltDifferently, ValueError) as error:
        token = searches_objects.set(False)  # it may be an older file, which lists fewer parameters
        try:
            _Filling(model, saved).run(document)
        except (BuiltDifferently, ValueError):
            raise error from None
        finally:
            searches_objects.reset(token)


class _Filling:
    """One attempt to fill a model. In its methods, `place` is a path such as `Net.inner.layers[0]`, for errors."""

    def __init__(self, model: Model, saved: list[Value]) -> None:
        self._model = model
        self._parameters = list(dict.fromkeys(model.parameters())) if isinstance(model, Module) else []
        self._saved, of_regressions = saved[: len(self._parameters)], saved[len(self._parameters) :]
        self._writer, self._reader = Writer(self._parameters), Reader(self._parameters + of_regressions)
        self._undo = ExitStack()
        self._left_out: list[str] = []  # objects that only one side has, such as `model.history`

    def run(self, document: Entry) -> None:
        with self._undo:
            self._fill(self._model, document["model"], type(self._model).__name__)
            for parameter, source in zip(self._parameters, self._saved, strict=True):
                self._set_number(parameter, source.data)
            if document.get("probe"):  # it shows whether anything that was left out matters
                check_probe(self._model, document["probe"])
            elif self._left_out:
                warn_the_caller(
                    f"only one of the saved model and this one has {', '.join(self._left_out)}, which a file cannot "
                    "hold. If the model's outputs depend on that, set it yourself."
                )
            self._undo.pop_all()  # all went well, so the changes stay

    def _set_number(self, value: Value, number: float) -> None:
        self._undo.callback(setattr, value, "data", value.data)
        value.data = number

    def _set(self, owner: object, name: str, new: object) -> None:
        self._undo.callback(_put, owner, name, vars(owner).get(name, _ABSENT))
        _put(owner, name, new)

    def _fill(self, thing: Any, entry: Any, place: str) -> Any:
        """What `place` should hold: `thing`, filled in, or else the saved data."""
        kind = _type_of(entry)
        if is_built_in(thing) and kind == type(thing).__name__:
            return self._fill_built_in(thing, entry, place)
        if kind == "custom" and ("attributes" in entry or "standardize" in entry):
            return self._fill_custom(thing, entry, place)

        own = None  # the entry that `thing` would have
        if thing is not _ABSENT:
            own = self._writer.describe(thing)
            reference_back = {"type": "custom", "name": type(thing).__name__}  # to an object that holds this one
            if entry in (own, reference_back):
                return thing
        if kind == _type_of(own) == "value" and entry["number"] is not None:
            self._set_number(thing, self._reader.build(entry["number"]))
            return thing
        if kind == "member" and isinstance(thing, Enum) and type(thing).__name__ == entry["name"]:
            return type(thing)(self._reader.build(entry["value"]))
        types = _types_in(entry) | _types_in(own)
        if types <= _PLAIN_DATA or (own is None and types.isdisjoint(_NOT_BUILDABLE)):
            return _of_the_same_class(thing, self._reader.build(entry))
        if kind in _CONTAINERS and isinstance(own, dict) and _outline(own) == _outline(entry):
            return self._fill_items(thing, entry, place)
        if types <= _PLAIN_DATA | {"value"}:  # these are Values that the model's last call left behind
            return thing
        raise _difference(place, entry, own)

    def _fill_items(self, container: Any, entry: Entry, place: str) -> object:
        entries = entry["items"]
        if isinstance(container, dict):
            keys, entries = list(container), [item for _, item in entries]
        else:
            keys = list(np.ndindex(container.shape) if isinstance(container, np.ndarray) else range(len(container)))
        items = [self._fill(container[key], item, f"{place}[{key!r}]") for key, item in zip(keys, entries)]
        if isinstance(container, tuple):
            return _of_the_same_class(container, tuple(items))
        for key, item in zip(keys, items):
            self._undo.callback(container.__setitem__, key, container[key])
            container[key] = item
        return container

    def _fill_built_in(self, model: Model, entry: Entry, place: str) -> Model:
        if attribute := parts_attribute(model):
            parts = getattr(model, attribute)
            if len(parts) != len(entry["parts"]):
                raise BuiltDifferently(f"{place} has {len(entry['parts'])} parts in the file, and {len(parts)} here")
            for index, part in enumerate(parts):
                self._fill(part, entry["parts"][index], f"{place}.{attribute}[{index}]")
        elif isinstance(model, WITH_OWN_NUMBERS):
            saved = self._reader.build(entry)
            try_out(saved)
            if input_count(model) not in (None, input_count(saved)):
                raise BuiltDifferently(f"{place} has {input_count(saved)} inputs in the file")
            for name, held in vars(saved).items():
                self._set(model, name, held)
        else:
            for name, own in self._writer.fields(model).items():
                if own != entry[name]:
                    raise _difference(f"{place}.{name}", entry[name], own)
        training = entry.get("training") is not False
        if getattr(model, "training", True) != training:
            self._set(model, "training", training)
        self._set(model, "feature_names", feature_names_in(entry))
        return model

    def _fill_custom(self, thing: Any, entry: Entry, place: str) -> object:
        if thing is _ABSENT or is_built_in(thing) or self._writer.name_of(thing) != entry["name"]:
            raise _difference(place, entry, None if thing is _ABSENT else type(thing).__name__)
        if "names" in entry and entry["names"] != [name for name, _ in thing.named_parameters()]:
            raise BuiltDifferently(f"the {len(entry['names'])} parameters of {place} have other names or places")
        if "attributes" in entry:
            self._fill_attributes(thing, entry["attributes"], place)
        else:  # version 1 of the format has only the Standardize parts
            parts = [module for module in modules_in(thing) if isinstance(module, WITH_OWN_NUMBERS)]
            for part, part_entry in zip(parts, entry["standardize"], strict=True):
                self._fill(part, part_entry, place)
        if isinstance(thing, Model):
            self._set(thing, "feature_names", feature_names_in(entry))
        return thing

    def _fill_attributes(self, thing: object, entries: Entry, place: str) -> None:
        own = saved_attributes(thing)
        for name in own.keys() - entries.keys():
            types = _types_in(self._writer.describe(own[name]))
            if "value" in types:  # a call left it behind
                continue
            if "custom" not in types:
                raise BuiltDifferently(f"the file has no {place}.{name}")
            self._left_out.append(f"{place}.{name}")
        for name, entry in entries.items():
            if name.startswith("__") or (name not in own and callable(getattr(thing, name, None))):
                raise BuiltDifferently(f"{place}.{name} is an attribute in the file, and a method here")
            is_only_here = entry is None and "custom" in _types_in(self._writer.describe(own.get(name)))
            is_only_in_the_file = own.get(name) is None and "custom" in _types_in(entry)
            if is_only_here or is_only_in_the_file:
                self._left_out.append(f"{place}.{name}")
                continue
            held = own.get(name, _ABSENT)
            filled = self._fill(held, entry, f"{place}.{name}")
            if filled is not held:
                self._set(thing, name, filled)


def _put(owner: object, name: str, held: object) -> None:
    """Set or delete an attribute, even that of a frozen dataclass."""
    if held is _ABSENT:
        del vars(owner)[name]
    else:
        vars(owner)[name] = held


def _type_of(entry: object) -> str | None:
    return entry["type"] if isinstance(entry, dict) else None


def _types_in(entry: object) -> set[str]:
    """The types of an entry and of all its items, however deep."""
    if isinstance(entry, dict):
        return {entry["type"]} | _types_in(entry.get("items"))
    return set().union(*map(_types_in, entry)) if isinstance(entry, list) else set()


def _outline(entry: Entry) -> object:
    """What two containers must share to be filled item by item: their type, and their shape, length or keys."""
    items = entry.get("items", ())
    return entry["type"], entry.get("shape"), [key for key, _ in items] if entry["type"] == "dict" else len(items)


def _of_the_same_class(old: Any, new: Any) -> object:
    """`new`, in the class of `old` if that is a named tuple or a special dict such as a Counter."""
    if isinstance(old, tuple) and hasattr(old, "_make"):
        return old._make(new)
    if isinstance(old, dict) and isinstance(new, dict):
        copy = old.copy()
        copy.clear()
        copy.update(new)
        return copy
    return new


def _difference(place: str, saved: object, own: object) -> BuiltDifferently:
    """The error for two entries that differ. Each is shown by its name, or else by its type."""
    saved, own = (
        entry.get("name", entry.get("type", entry)) if isinstance(entry, dict) else entry for entry in (saved, own)
    )
    return BuiltDifferently(f"{place} is {saved!r:.60} in the file, and {own!r:.60} here")
