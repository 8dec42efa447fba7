"""Saves models as versioned JSON. Python writes a float with just the digits that restore its every bit."""

import json
import os
import shutil
import uuid
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..engine.ops import scores
from ..engine.ops.table import FUNCTIONS
from ..engine.value import Value
from .activations import activation_name

FORMAT, VERSION = "cleargrad model", 1

Entry = dict[str, Any]  # a piece of JSON
Kind = TypeVar("Kind", bound=type["Storable"])

_KINDS: dict[str, type["Storable"]] = {}
_FUNCTIONS = FUNCTIONS | {"softmax": scores.softmax, "log_softmax": scores.log_softmax}


class Storable:
    """A model that can be saved. Each of our own kinds describes itself, and is marked with `storable`."""

    feature_names: list[str] | None = None  # the columns of the DataFrame that it was fitted on, if any
    _is_learnt_from_data = False  # whether it holds such numbers that are not parameters

    def parameters(self) -> list[Value]:
        """The Values that training changes."""
        raise NotImplementedError

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a JSON file that `nn.load` reads back exactly."""
        _write(Writer(self).document(), path)

    def _to_dict(self, writer: "Writer") -> Entry:
        raise NotImplementedError

    def _from_dict(self, entry: Entry, reader: "Reader") -> None:
        """Fill in an object whose constructor has not run, because that would draw random weights."""
        raise NotImplementedError

    def _learnt_parts(self) -> list["Storable"]:
        return []


def storable(kind: Kind) -> Kind:
    """Let a file name this class."""
    _KINDS[kind.__name__] = kind
    return kind


def is_ours(model: object) -> bool:
    """Whether it is of one of our own classes, and not of a user's subclass."""
    return _KINDS.get(type(model).__name__) is type(model)


class NeedsCode(Exception):
    """The file is sound, but names code that it does not hold."""


class Writer:
    """Describes a model. Parameters go by their position, so that one used in two places stays one."""

    def __init__(self, model: Storable) -> None:
        self.model = model
        self.parameters = {parameter: index for index, parameter in enumerate(dict.fromkeys(model.parameters()))}
        self.index = self.parameters.__getitem__

    def document(self) -> Entry:
        """The whole file."""
        for parameter, index in self.parameters.items():
            if not np.isfinite(parameter.data):
                raise ValueError(f"cannot save: parameter {parameter.label or index} is {parameter.data}")
        return {
            "format": FORMAT,
            "version": VERSION,
            "model": self.describe(self.model),
            "labels": [parameter.label for parameter in self.parameters],
            "parameters": [parameter.data for parameter in self.parameters],
        }

    def describe(self, part: Any) -> Entry:
        """A model, or a function in one."""
        if not isinstance(part, Storable):
            name = activation_name(part)
            return {"type": "function" if _FUNCTIONS.get(name) is part else "custom", "name": name}
        entry: Entry = {"type": type(part).__name__}
        if part.feature_names is not None:
            entry["feature_names"] = part.feature_names
        if is_ours(part):
            return entry | part._to_dict(self)
        names = [name for name, _ in getattr(part, "named_parameters", list)()]
        learnt = list(map(self.describe, part._learnt_parts()))
        return entry | {"type": "custom", "name": type(part).__name__, "names": names, "standardize": learnt}


class Reader:
    """Builds a model from its description."""

    def __init__(self, parameters: list[Value]) -> None:
        self.value = dict(enumerate(parameters)).__getitem__  # unlike a list, it refuses a negative position

    def build(self, entry: Entry) -> object:
        """A model, or a function in one."""
        if entry["type"] == "custom":
            raise NeedsCode(entry["name"])
        if entry["type"] == "function":
            return _FUNCTIONS[entry["name"]]
        model = object.__new__(_KINDS[entry["type"]])
        model._from_dict(entry, self)
        model.feature_names = entry.get("feature_names")
        return model


def _write(document: Entry, path: str | PathLike[str]) -> None:
    """A file that is there already is replaced only once the new one is whole."""
    text = json.dumps(document)
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {target.parent}")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | PathLike[str], into: Storable | None = None) -> Any:
    """Read a model that `save` wrote.

    The file holds numbers and never code. So for a Module class or an activation of your own, build the model
    again and pass it as `into`: it receives the saved numbers, and is returned.
    """
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a cleargrad model, or is cut short: it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is JSON, but not a cleargrad model")
    if document.get("version") != VERSION:
        raise ValueError(
            f"{path} has format version {document.get('version')!r}, and this cleargrad reads version {VERSION}. "
            "If the file is newer, upgrade cleargrad."
        )
    try:
        parameters = [
            Value(number, label=label) for number, label in zip(document["parameters"], document["labels"], strict=True)
        ]
        if not np.isfinite([parameter.data for parameter in parameters]).all():
            raise ValueError("a parameter is not finite")
        if into is None:
            return Reader(parameters).build(document["model"])
        return _fill(into, document["model"], parameters)
    except NeedsCode as error:
        advice = "Build the model again, and call nn.load(path, into=model)."
        raise ValueError(f"{path} needs your own code for {error}. {advice}") from None
    except _BuiltDifferently as error:
        raise ValueError(f"{path} {error}") from None
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is a damaged cleargrad model: {type(error).__name__}: {error}") from None


class _BuiltDifferently(Exception):
    """The file is sound, but describes another model than the one it is loaded into."""


def _fill(model: Storable, entry: Entry, saved: list[Value]) -> Storable:
    writer, saved_scales = Writer(model), list[Entry]()
    if len(saved) != len(writer.parameters) or _shape(entry, saved_scales) != _shape(writer.describe(model), []):
        raise _BuiltDifferently(
            f"holds a {entry.get('name', entry['type'])} with {len(saved)} parameters, "
            f"which is built differently from this {type(model).__name__} with {len(writer.parameters)}. "
            "Its sizes, activations and attributes' names must all be the same."
        )
    scales = list(map(Reader([]).build, saved_scales))
    for standardize, scale in zip(model._learnt_parts(), scales):
        vars(standardize).update(vars(scale))
    for parameter, source in zip(writer.parameters, saved):
        parameter.data = source.data
    model.feature_names = entry.get("feature_names")
    return model


def _shape(entry: object, scales: list[Entry]) -> object:
    """A description less what was learnt from data. The Standardize entries are added to `scales`."""
    if isinstance(entry, list):
        return [_shape(item, scales) for item in entry]
    if not isinstance(entry, dict):
        return entry
    if entry.get("type") == "Standardize":
        scales.append(entry)
        return len(entry["mean"])
    return {key: _shape(item, scales) for key, item in entry.items() if key != "feature_names"}
