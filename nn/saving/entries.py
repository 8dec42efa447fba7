"""The tree of entries in a file: `Writer` turns a model into one, and `Reader` builds a model from one.

A built-in model has fields of its own, and a user's object is described by its attributes. A parameter is written as
its position in the file's list of parameters, so that one used in two places stays one:

>>> neuron = Neuron(2)
>>> Writer(neuron.parameters()).describe(neuron)
{'type': 'Neuron', 'activation': 'relu', 'w': [0, 1], 'b': 2}
"""

import base64
import importlib
import math
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...engine.ops import logits
from ...engine.ops.registry import FUNCTIONS
from ...engine.state.authors import TRUSTED
from ...engine.state.reporting import ReportingList
from ...engine.value import Value
from ..activations import ACTIVATIONS, activation_name
from ..dropout import Dropout
from ..layers import MLP, Layer, Neuron
from ..model import Model
from ..module import Module
from ..regression.linear import LinearRegression
from ..regression.logistic import LogisticRegression
from ..sequential import Sequential, Standardize
from ..training import History

Regression = LinearRegression | LogisticRegression
Entry = dict[str, Any]  # a JSON object that describes one thing. Its "type" says what kind of thing.

_MODELS: dict[str, type[Model]] = {
    kind.__name__: kind
    for kind in (Neuron, Layer, MLP, Sequential, Standardize, Dropout, LinearRegression, LogisticRegression)
}
_FUNCTIONS = FUNCTIONS | {"softmax": logits.softmax, "log_softmax": logits.log_softmax}
COLLECTIONS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
# These hold numbers that are not among a Module's parameters, so filling replaces all their attributes.
WITH_OWN_NUMBERS = Standardize | Dropout | Regression

_PARTS = {Layer: "neurons", MLP: "layers", Sequential: "modules"}


class NeedsCode(Exception):
    """The file is sound, but names code that it does not hold."""


class BuiltDifferently(Exception):
    """The file is sound, but describes another model than the one that it is loaded into."""


def is_built_in(thing: object) -> bool:
    """Whether its class is one of _MODELS, and not a user's subclass."""
    return _MODELS.get(type(thing).__name__) is type(thing)


def parts_attribute(model: object) -> str | None:
    """The attribute that lists its parts, if it is a model that consists of nothing else."""
    return next((name for kind, name in _PARTS.items() if isinstance(model, kind)), None)


def _parts_of(model: object) -> list[Any]:
    """That list, or an empty one."""
    name = parts_attribute(model)
    return getattr(model, name) if name else []


def input_count(model: object) -> int | None:
    """How many numbers a row has, if that is known."""
    match model:
        case Neuron():
            return len(model.w)
        case Standardize():
            return len(model.mean)
        case LinearRegression() | LogisticRegression():
            return input_count(model._layer)
    return next((input_count(part) for part in _parts_of(model) if isinstance(part, Model)), None)


class Writer:
    """Describes one model, and notes on the way what its file will need."""

    def __init__(self, parameters: list[Value]) -> None:
        self.positions = {parameter: index for index, parameter in enumerate(dict.fromkeys(parameters))}
        self.has_users_code = False
        self.version = 1  # the oldest that can hold the model, so that older releases can read as much as possible
        self._open: set[int] = set()  # the objects being described, to which an attribute may lead back

    def describe(self, thing: Any) -> Any:
        """The entry for a model, or for anything in one. What JSON can hold as it is stays as it is."""
        if type(thing) is float and not math.isfinite(thing):
            return {"type": "float", "text": repr(thing)}  # JSON has no inf or NaN
        if thing is None or type(thing) in (bool, int, float, str):
            return thing
        if isinstance(thing, Value):
            if thing in self.positions:
                return {"type": "parameter", "index": self.positions[thing]}
            return {"type": "value", "number": self.describe(thing.data) if type(thing.data) is float else None}
        if id(thing) in self._open:
            return {"type": "custom", "name": self.name_of(thing)}
        self._open.add(id(thing))
        entry = self._describe_data(thing) or self._describe_code(thing)
        self._open.remove(id(thing))
        return entry

    def fields(self, model: Model) -> Entry:
        """What is particular to each kind of built-in model."""
        match model:
            case Neuron():
                is_named = isinstance(model.activation, str)
                return {
                    "activation": model.activation if is_named else {"custom": self.name_of(model.activation)},
                    "w": list(map(self._position, model.w)),
                    "b": self._position(model.b),
                }
            case Standardize():
                return {"mean": model.mean.tolist(), "scale": model.scale.tolist()}
            case Dropout():
                self.version = 2
                return {"p": float(model.p)}
            case LinearRegression() | LogisticRegression():
                return self._regression_fields(model)
        return {"parts": list(map(self.describe, _parts_of(model)))}

    def name_of(self, code: object) -> str:
        """What to call a function or an object of the user's, which the file cannot hold."""
        self.has_users_code, self.version = True, 2
        return getattr(code, "__name__", type(code).__name__)

    def _position(self, parameter: Value) -> int:
        if not isinstance(parameter, Value):
            raise TypeError(
                f"a neuron has {parameter!r:.60} for a weight or a bias, and a file can hold only Values there. "
                "To set one, assign to its .data, as in neuron.b.data = 0.5."
            )
        # A regression inside a Module brings parameters that the Module does not list.
        return self.positions.setdefault(parameter, len(self.positions))

    def _regression_fields(self, model: Regression) -> Entry:
        settings: Entry = {"fit_intercept": bool(model.fit_intercept), "max_iter": int(model.max_iter)}
        entry = {
            "settings": settings,
            "statistics": model.statistics,
            "loss": model.history.loss,
            "converged": model.converged_,
            "layer": self.describe(model._layer),
        }
        if isinstance(model, LinearRegression):
            settings["solver"] = model.solver
            if model.lr is not None or model.solver == "lbfgs":
                self.version = 2
                settings["lr"] = model.lr and float(model.lr)
            return entry if model.path_ is None else entry | {"path": model.path_.tolist()}
        classes = [label.item() if isinstance(label, np.generic) else label for label in model.classes_.tolist()]
        for label in classes:
            if type(label) not in (str, int, float, bool):
                raise TypeError(f"cannot save the class label {label!r}: labels must be text, numbers or booleans")
        # C is written as text, because JSON has no infinity.
        return entry | {"C": repr(float(model.C)), "classes": classes, "classes_dtype": model.classes_.dtype.str}

    def _describe_data(self, thing: Any) -> Entry | None:
        """The entry for an array, a table, an Enum member or a collection, and None for anything else."""
        if isinstance(thing, np.ndarray) and thing.dtype.hasobject:
            return {"type": "objects", "shape": list(thing.shape), "items": list(map(self.describe, thing.flat))}
        if isinstance(thing, np.ndarray | np.generic) and not hasattr(thing, "mask") and thing.dtype.kind != "V":
            content = base64.b64encode(thing.tobytes()).decode()
            return {"type": "array", "shape": list(thing.shape), "dtype": thing.dtype.str, "base64": content}
        if isinstance(thing, Enum):
            return {"type": "member", "name": type(thing).__name__, "value": self.describe(thing.value)}
        if type(thing).__module__.startswith("pandas") and hasattr(thing, "axes"):
            columns = [column for _, column in thing.items()] if thing.ndim == 2 else [thing]
            items = [self.describe(part.to_numpy()) for part in (*thing.axes, *columns)]
            return {"type": "table" if thing.ndim == 2 else "column", "items": items}
        if isinstance(thing, dict):
            return {"type": "dict", "items": [[self.describe(key), self.describe(item)] for key, item in thing.items()]}
        for name, kind in COLLECTIONS.items():
            if isinstance(thing, kind):
                return {"type": name, "items": list(map(self.describe, thing))}  # type: ignore[call-overload]
        return None

    def _describe_code(self, thing: Any) -> Entry:
        """The entry for a function, a model or another object. One that is not built in has the type "custom"."""
        if _FUNCTIONS.get(activation_name(thing)) is thing:
            return {"type": "function", "name": activation_name(thing)}
        entry: Entry = {"type": type(thing).__name__}
        if isinstance(thing, Model) and thing.feature_names is not None:
            entry["feature_names"] = thing.feature_names
        if is_built_in(thing):
            if not getattr(thing, "training", True):
                entry["training"] = False
            return entry | self.fields(thing)
        entry |= {"type": "custom", "name": self.name_of(thing)}
        if isinstance(thing, Module):
            entry["names"] = [name for name, _ in thing.named_parameters()]
        if _keeps_state_in_attributes(thing):
            entry["attributes"] = {name: self.describe(held) for name, held in saved_attributes(thing).items()}
        return entry


def saved_attributes(thing: object) -> dict[str, object]:
    """Those that an entry's "attributes" cover. A model's `feature_names` have a field of their own."""
    attributes: dict[str, object] = {"training": True} if isinstance(thing, Module) else {}
    attributes.update(vars(thing))
    if isinstance(thing, Model):
        attributes.pop("feature_names", None)
    return attributes


def _keeps_state_in_attributes(thing: object) -> bool:
    """A user's objects do, and so do scikit-learn's. Other libraries' attributes are private."""
    package = type(thing).__module__.partition(".")[0]
    is_plain = isinstance(thing, Model | SimpleNamespace) or package == "sklearn" or package not in TRUSTED
    return is_plain and hasattr(thing, "__dict__") and not isinstance(thing, type)


class Reader:
    """Builds the entries of one file, whose positions refer to `parameters`.

    A damaged entry raises whatever error it happens to cause. `load` catches those, and says that the file is damaged.
    """

    def __init__(self, parameters: list[Value]) -> None:
        self._parameters = dict(enumerate(parameters))  # unlike a list, it refuses a negative position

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
                return self._parameters[entry["index"]]
            case "float":
                return float(entry["text"])
            case "array":
                array = np.frombuffer(base64.b64decode(entry["base64"]), entry["dtype"]).reshape(entry["shape"])
                return array.copy()[()]  # this index turns an array with no axes into a NumPy scalar
            case "objects":
                return np.fromiter(map(self.build, entry["items"]), object).reshape(entry["shape"])
            case "column":
                index, cells = map(self.build, entry["items"])
                return importlib.import_module("pandas").Series(cells, index)
            case "table":
                index, names, *columns = map(self.build, entry["items"])
                table = importlib.import_module("pandas").DataFrame(dict(enumerate(columns)), index)
                return table.set_axis(names, axis=1)
            case "dict":
                return {self.build(key): self.build(item) for key, item in entry["items"]}
            case kind if kind in COLLECTIONS:
                return COLLECTIONS[kind](map(self.build, entry["items"]))
        return self._model(entry)

    def _model(self, entry: Entry) -> Model:
        model = object.__new__(_MODELS[entry["type"]])  # its constructor might draw random weights
        match model:
            case Neuron():
                if isinstance(entry["activation"], dict):
                    raise NeedsCode(entry["activation"]["custom"])
                if entry["activation"] not in ACTIVATIONS:
                    raise KeyError(entry["activation"])
                model.activation = entry["activation"]
                model.w = ReportingList(map(self._parameters.__getitem__, entry["w"]))
                model.b = self._parameters[entry["b"]]
            case Standardize():
                model.mean, model.scale = np.array([entry["mean"], entry["scale"]], dtype=float)
                if not (model.mean.ndim == 1 and np.isfinite([model.mean, model.scale]).all() and model.scale.all()):
                    raise ValueError("a Standardize has a number that is not finite, or a scale of 0")
            case Dropout():
                model = Dropout(entry["p"])
            case LinearRegression():
                model = LinearRegression(**entry["settings"])
                model.path_ = np.array(entry["path"], float) if "path" in entry else None
            case LogisticRegression():
                model = LogisticRegression(**entry["settings"])
                model.C, model.classes_ = float(entry["C"]), np.array(entry["classes"], dtype=entry["classes_dtype"])
                if not model.C > 0 or model.classes_.tolist() != list(dict.fromkeys(entry["classes"])):
                    raise ValueError("C is not above 0, or the classes are not distinct labels of their dtype")
        if isinstance(model, Regression):
            model._layer, model.statistics = self.build(entry["layer"]), dict(entry["statistics"])
            model.history, model.converged_ = History(list(map(float, entry["loss"]))), bool(entry["converged"])
        if name := parts_attribute(model):
            setattr(model, name, ReportingList(map(self.build, entry["parts"])))
        model.feature_names = feature_names_in(entry)
        if entry.get("training") is False:
            vars(model)["training"] = False
        return model


def feature_names_in(entry: Entry) -> list[str] | None:
    """The names of the columns that a model was fitted on."""
    names = entry.get("feature_names")
    if names is not None and not (type(names) is list and all(type(name) is str for name in names)):
        raise ValueError(f"feature_names is not a list of names, but {names!r:.60}")
    return names


def try_out(model: Any) -> None:
    """Use every field of a model that has just been built, so that a damaged one fails now and not later."""
    count = input_count(model)
    if model.feature_names is not None and count not in (None, len(model.feature_names)):
        raise ValueError(f"it has {count} inputs, but {len(model.feature_names)} names for them")
    for part in _parts_of(model):
        if not callable(part):
            raise TypeError(f"{part!r:.60} is no part of a model")
    if count is not None:
        model([0.0] * count)
    repr(model)
    if isinstance(model, Regression):
        if any(neuron.nonlin for neuron in model.layer.neurons):
            raise ValueError("its layer is not linear")
        if len(model.statistics["feature_deviations"]) != count:
            raise ValueError("its statistics are of another count of columns")
        model.predict(np.zeros((1, count)))
        str(model.summary())
