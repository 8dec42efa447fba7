"""Saves models as versioned JSON. Python writes a float with just the digits that restore its every bit."""

import json
import os
import shutil
import uuid
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..engine import functions
from ..engine.value import Value
from .activations import ACTIVATIONS, activation_name
from .layers import MLP, Layer, Neuron
from .linear import LinearRegression
from .logistic import LogisticRegression
from .module import Module, modules_in
from .sequential import Sequential, Standardize
from .training import History

FORMAT, VERSION = "cleargrad model", 1

_FUNCTIONS = {
    name: getattr(functions, name) for name in [*ACTIVATIONS, "softmax", "log_softmax", "exp"] if name != "linear"
}
_PARTS = {Layer: "neurons", MLP: "layers", Sequential: "modules"}


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write `model` to `path`. A file that is there already is replaced only once the new one is whole."""
    parameters = list(dict.fromkeys(model.parameters()))
    for index, parameter in enumerate(parameters):
        if not np.isfinite(parameter.data):
            raise ValueError(f"cannot save: parameter {parameter.label or index} is {parameter.data}")
    document = {
        "format": FORMAT,
        "version": VERSION,
        # The structure refers to parameters by position, so that one used in two places stays one.
        "model": _describe(model, {parameter: index for index, parameter in enumerate(parameters)}),
        "labels": [parameter.label for parameter in parameters],
        "parameters": [parameter.data for parameter in parameters],
    }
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


def load(path: str | PathLike[str], into: Module | None = None) -> Any:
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
            return _build(document["model"], dict(enumerate(parameters)))
        return _fill(into, document["model"], parameters)
    except _NeedsCode as error:
        raise ValueError(f"{path} {error}") from None
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is a damaged cleargrad model: {type(error).__name__}: {error}") from None


class _NeedsCode(Exception):
    """The file is sound, but describes code that it does not hold, or other code than it was given."""


def _describe(model: Any, index_of: dict[Value, int]) -> dict[str, Any]:
    kind = type(model)
    entry: dict[str, Any] = {"type": kind.__name__}
    if getattr(model, "feature_names", None) is not None:
        entry["feature_names"] = model.feature_names
    if kind is Neuron:
        activation = (
            model.activation if isinstance(model.activation, str) else {"custom": activation_name(model.activation)}
        )
        return entry | {
            "activation": activation,
            "w": [index_of[weight] for weight in model.w],
            "b": index_of[model.b],
        }
    if kind in _PARTS:
        return entry | {"parts": [_describe(part, index_of) for part in getattr(model, _PARTS[kind])]}
    if kind is Standardize:
        return entry | {"mean": model.mean.tolist(), "scale": model.scale.tolist()}
    if kind in (LinearRegression, LogisticRegression):
        return entry | _describe_regression(model) | {"layer": _describe(model.layer, index_of)}
    if isinstance(model, Module):
        names = [name for name, _ in model.named_parameters()]
        parts = [_describe(part, index_of) for part in _standardizers(model)]
        return entry | {"type": "custom", "name": kind.__name__, "names": names, "standardize": parts}
    name = activation_name(model)
    return {"type": "function" if _FUNCTIONS.get(name) is model else "custom", "name": name}


def _describe_regression(model: Any) -> dict[str, Any]:
    settings: dict[str, Any] = {"fit_intercept": bool(model.fit_intercept), "max_iter": int(model.max_iter)}
    entry = {
        "settings": settings,
        "statistics": model.statistics,
        "loss": model.history.loss,
        "converged": model.converged_,
    }
    if isinstance(model, LinearRegression):
        settings["solver"] = model.solver
        return entry
    classes = [label.item() if isinstance(label, np.generic) else label for label in model.classes_.tolist()]
    if odd := [label for label in classes if type(label) not in (str, int, float, bool)]:
        raise TypeError(f"cannot save the class label {odd[0]!r}: labels must be text, numbers or booleans")
    # C is written as text, because JSON has no infinity.
    return entry | {"C": repr(float(model.C)), "classes": classes, "classes_dtype": model.classes_.dtype.str}


def _build(entry: dict[str, Any], parameters: dict[int, Value]) -> Any:
    name = entry["type"]
    if name == "custom" or isinstance(entry.get("activation"), dict):
        code = entry["name"] if name == "custom" else entry["activation"]["custom"]
        raise _NeedsCode(f"needs your own code for {code}. Build the model again, and call nn.load(path, into=model).")
    if name == "function":
        return _FUNCTIONS[entry["name"]]

    kind = {kind.__name__: kind for kind in (Neuron, *_PARTS, Standardize, LinearRegression, LogisticRegression)}[name]
    model: Any = object.__new__(kind)  # a constructor would draw random weights
    if kind is Neuron:
        model.activation = {name: name for name in ACTIVATIONS}[entry["activation"]]
        model.w, model.b = [parameters[index] for index in entry["w"]], parameters[entry["b"]]
    elif kind in _PARTS:
        setattr(model, _PARTS[kind], [_build(part, parameters) for part in entry["parts"]])
    elif kind is Standardize:
        model.mean, model.scale = np.array([entry["mean"], entry["scale"]], dtype=float)
        if not (np.isfinite([model.mean, model.scale]).all() and model.scale.all()):
            raise ValueError("a Standardize has a number that is not finite, or a scale of 0")
    else:
        model.__init__(**entry["settings"])
        model._layer, model.statistics = _build(entry["layer"], parameters), dict(entry["statistics"])
        model.history, model.converged_ = History(entry["loss"]), entry["converged"]
        if kind is LogisticRegression:
            model.C, model.classes_ = (
                float(entry["C"]),
                np.array(entry["classes"], dtype=entry["classes_dtype"]),
            )
    model.feature_names = entry.get("feature_names")
    return model


def _fill(model: Module, entry: dict[str, Any], saved: list[Value]) -> Module:
    parameters = list(dict.fromkeys(model.parameters()))
    ours = _describe(model, {parameter: index for index, parameter in enumerate(parameters)})
    saved_scales: list[dict[str, Any]] = []
    if len(saved) != len(parameters) or _shape(entry, saved_scales) != _shape(ours, []):
        raise _NeedsCode(
            f"holds a {entry.get('name', entry['type'])} with {len(saved)} parameters, "
            f"which is built differently from this {type(model).__name__} with {len(parameters)}. "
            "Its sizes, activations and attributes' names must all be the same."
        )
    scales = [_build(scale, {}) for scale in saved_scales]
    for standardize, scale in zip(_standardizers(model), scales):
        vars(standardize).update(vars(scale))
    for parameter, source in zip(parameters, saved):
        parameter.data = source.data
    model.feature_names = entry.get("feature_names")
    return model


def _shape(entry: Any, scales: list[dict[str, Any]]) -> Any:
    """A description less what was learnt from data. The Standardize entries are added to `scales`."""
    if isinstance(entry, list):
        return [_shape(item, scales) for item in entry]
    if not isinstance(entry, dict):
        return entry
    if entry.get("type") == "Standardize":
        scales.append(entry)
        return len(entry["mean"])
    return {key: _shape(item, scales) for key, item in entry.items() if key != "feature_names"}


def _standardizers(model: Module) -> list[Standardize]:
    """They hold numbers that are learnt from the data but are not parameters."""
    return [module for module in modules_in(model) if isinstance(module, Standardize)]
