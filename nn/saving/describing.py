"""A model as JSON. Each of our own kinds describes itself; anything of a user's is described by its attributes."""

import base64
import importlib
import math
from enum import Enum
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from ...engine.ops import logits
from ...engine.ops.registry import FUNCTIONS
from ...engine.state.authors import TRUSTED
from ...engine.state.reporting import ReportingList
from ...engine.value import Value
from ..activations import activation_name

Entry = dict[str, Any]  # a piece of JSON
Kind = TypeVar("Kind", bound=type["Storable"])

COLLECTIONS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_KINDS: dict[str, type["Storable"]] = {}
_FUNCTIONS = FUNCTIONS | {"softmax": logits.softmax, "log_softmax": logits.log_softmax}


class Storable:
    """A model. Each of our own kinds has `_to_dict` and `_from_dict`, and is marked with `storable`."""

    feature_names: list[str] | None = None  # the columns of the DataFrame that it was fitted on, if any
    _parts = ""  # the attribute that lists its parts, if it is nothing but those
    _is_learnt_from_data = False  # whether it holds numbers that are not among a Module's parameters

    def parameters(self) -> list[Value]:
        """The Values that training changes."""
        raise NotImplementedError

    def _to_dict(self, writer: "Writer") -> Entry:
        return {"parts": list(map(writer.describe, getattr(self, self._parts)))}

    def _from_dict(self, entry: Entry, reader: "Reader") -> None:
        """Fill in an object whose constructor has not run, because that would draw random weights."""
        setattr(self, self._parts, ReportingList(map(reader.build, entry["parts"])))

    def _input_count(self) -> int | None:
        """How many numbers a row has, if that is known."""
        return None

    def _exercise(self) -> None:
        """Use every field, so that one that is damaged fails while loading and not later."""
        count = self._input_count()
        if self.feature_names is not None and count not in (None, len(self.feature_names)):
            raise ValueError(f"it has {count} inputs, but {len(self.feature_names)} names for them")
        for part in getattr(self, self._parts) if self._parts else ():
            if not callable(part):
                raise TypeError(f"{part!r:.60} is no part of a model")
        if count is not None:
            self([0.0] * count)  # type: ignore[operator]
        repr(self)


def storable(kind: Kind) -> Kind:
    """Let a file name this class."""
    _KINDS[kind.__name__] = kind
    return kind


def is_ours(model: object) -> bool:
    """Whether it is of one of our own classes, and not of a user's subclass."""
    return _KINDS.get(type(model).__name__) is type(model)


def has_attributes(thing: object) -> bool:
    """Whether it is an object whose state is in its attributes: a user's, or one of scikit-learn's."""
    package = type(thing).__module__.partition(".")[0]
    is_plain = isinstance(thing, Storable | SimpleNamespace) or package == "sklearn" or package not in TRUSTED
    return is_plain and hasattr(thing, "__dict__") and not isinstance(thing, type)


class NeedsCode(Exception):
    """The file is sound, but names code that it does not hold."""


class Writer:
    """Describes a model. Parameters go by their position, so that one used in two places stays one."""

    def __init__(self, parameters: list[Value]) -> None:
        self.parameters = {parameter: index for index, parameter in enumerate(dict.fromkeys(parameters))}
        self.has_users_code = False
        self.version = 1  # the oldest that can hold it, so that the file stays open to older readers
        self._open: set[int] = set()  # the objects being described, to which an attribute may lead back

    def index(self, parameter: Value) -> int:
        """Its position. A regression inside a Module brings parameters that the Module does not list."""
        if not isinstance(parameter, Value):
            raise TypeError(
                f"a neuron has {parameter!r:.60} for a weight or a bias, and a file can hold only Values there. "
                "To set one, assign to its .data, as in neuron.b.data = 0.5."
            )
        return self.parameters.setdefault(parameter, len(self.parameters))

    def name_of(self, code: object) -> str:
        """What to call something that the file cannot hold."""
        self.has_users_code, self.version = True, 2
        return activation_name(code) if hasattr(code, "__name__") else type(code).__name__

    def describe(self, thing: Any) -> Any:
        """A model, or anything in one."""
        if thing is None or type(thing) in (bool, int, str) or (type(thing) is float and math.isfinite(thing)):
            return thing
        if isinstance(thing, Value):
            if thing in self.parameters:
                return {"type": "parameter", "index": self.parameters[thing]}
            return {"type": "value", "number": self.describe(thing.data) if type(thing.data) is float else None}
        if id(thing) in self._open:
            return {"type": "custom", "name": self.name_of(thing)}
        self._open.add(id(thing))
        entry = self._describe_data(thing) or self._describe_code(thing)
        self._open.remove(id(thing))
        return entry

    def _describe_data(self, thing: Any) -> Entry | None:
        if type(thing) is float:
            return {"type": "float", "text": repr(thing)}  # JSON has no inf or NaN
        if isinstance(thing, np.ndarray) and thing.dtype.hasobject:
            return {"type": "objects", "shape": list(thing.shape), "items": list(map(self.describe, thing.flat))}
        if isinstance(thing, np.ndarray | np.generic) and not hasattr(thing, "mask") and thing.dtype.kind != "V":
            content = base64.b64encode(thing.tobytes()).decode()
            return {"type": "array", "shape": list(thing.shape), "dtype": thing.dtype.str, "base64": content}
        if isinstance(thing, Enum):
            return {"type": "member", "name": type(thing).__name__, "value": self.describe(thing.value)}
        if type(thing).__module__.startswith("pandas") and hasattr(thing, "axes"):
            cells = [column for _, column in thing.items()] if thing.ndim == 2 else [thing]
            items = [self.describe(part.to_numpy()) for part in (*thing.axes, *cells)]
            return {"type": "table" if thing.ndim == 2 else "column", "items": items}
        if isinstance(thing, dict):
            return {"type": "dict", "items": [[self.describe(key), self.describe(item)] for key, item in thing.items()]}
        for name, kind in COLLECTIONS.items():
            if isinstance(thing, kind):
                return {"type": name, "items": list(map(self.describe, thing))}  # type: ignore[call-overload]
        return None

    def _describe_code(self, thing: Any) -> Entry:
        if _FUNCTIONS.get(activation_name(thing)) is thing:
            return {"type": "function", "name": activation_name(thing)}
        entry: Entry = {"type": type(thing).__name__}
        if isinstance(thing, Storable) and thing.feature_names is not None:
            entry["feature_names"] = thing.feature_names
        if is_ours(thing):
            entry |= {} if getattr(thing, "training", True) else {"training": False}
            return entry | thing._to_dict(self)
        entry |= {"type": "custom", "name": self.name_of(thing)}
        if hasattr(thing, "named_parameters") and isinstance(thing, Storable):
            entry["names"] = [name for name, _ in thing.named_parameters()]  # type: ignore[attr-defined]
        if has_attributes(thing):
            entry["attributes"] = {name: self.describe(held) for name, held in attributes_of(thing).items()}
        return entry


def attributes_of(thing: object) -> dict[str, object]:
    """Those that an entry's "attributes" cover."""
    is_model = isinstance(thing, Storable)
    attributes = ({"training": True} if is_model and hasattr(thing, "train") else {}) | vars(thing)
    return {name: held for name, held in attributes.items() if not (is_model and name == "feature_names")}


class Reader:
    """Builds what an entry describes."""

    def __init__(self, parameters: list[Value]) -> None:
        self.value = dict(enumerate(parameters)).__getitem__  # unlike a list, it refuses a negative position

    def build(self, entry: Any) -> Any:
        """A model, or anything in one."""
        if not isinstance(entry, dict):
            return entry
        match entry["type"]:
            case "custom" | "value" | "member":
                raise NeedsCode(entry.get("name", "a Value"))
            case "function":
                return _FUNCTIONS[entry["name"]]
            case "parameter":
                return self.value(entry["index"])
            case "float":
                return float(entry["text"])
            case "array":
                return (
                    np.frombuffer(base64.b64decode(entry["base64"]), entry["dtype"]).reshape(entry["shape"]).copy()[()]
                )
            case "objects":
                return np.fromiter(map(self.build, entry["items"]), object).reshape(entry["shape"])
            case "column":
                index, cells = map(self.build, entry["items"])
                return importlib.import_module("pandas").Series(cells, index)
            case "table":
                index, names, *columns = map(self.build, entry["items"])
                return (
                    importlib.import_module("pandas").DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)
                )
            case "dict":
                return {self.build(key): self.build(item) for key, item in entry["items"]}
            case kind if kind in COLLECTIONS:
                return COLLECTIONS[kind](map(self.build, entry["items"]))
        model = object.__new__(_KINDS[entry["type"]])
        model._from_dict(entry, self)
        model.feature_names = feature_names_in(entry)
        if entry.get("training") is False:
            vars(model)["training"] = False
        return model


def feature_names_in(entry: Entry) -> list[str] | None:
    """The names of the columns that a part was fitted on."""
    names = entry.get("feature_names")
    if names is not None and not (type(names) is list and all(type(name) is str for name in names)):
        raise ValueError(f"feature_names is not a list of names, but {names!r:.60}")
    return names
