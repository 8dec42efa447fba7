"""`save` and `load`. A file is versioned JSON, and each float in it has the digits that restore its every bit.

This is the file of a neuron with one input:

    {"format": "cleargrad model", "version": 1,
     "model": {"type": "Neuron", "activation": "relu", "w": [0], "b": 1},
     "labels": ["w0", "b"], "parameters": [0.5, 0.0]}
"""

import json
import math
import os
import shutil
import uuid
from pathlib import Path
from typing import Any, TypeVar, overload

from ...engine.value import Value
from ..model import Model
from .entries import BuiltDifferently, Entry, NeedsCode, Reader, Writer, try_out
from .filling import fill
from .probes import take_probe

ModelT = TypeVar("ModelT", bound=Model)
FilePath = str | os.PathLike[str]

FORMAT = "cleargrad model"
VERSIONS = 1, 2


def as_json(model: Model) -> str:
    """The text of the model's file."""
    writer = Writer(model.parameters())
    entry = writer.describe(model)
    document = {"format": FORMAT, "version": writer.version, "model": entry}
    for parameter, index in writer.positions.items():
        if not math.isfinite(parameter.data):
            raise ValueError(f"cannot save: parameter {parameter.label or index} is {parameter.data}")
    if writer.has_users_code:
        document["probe"] = take_probe(model)
    document["labels"] = [parameter.label for parameter in writer.positions]
    document["parameters"] = [parameter.data for parameter in writer.positions]
    return json.dumps(document) + "\n"


def save(model: Model, path: FilePath) -> None:
    """Write the model's file. One that is there already is replaced only once the new one is whole."""
    text, target = as_json(model), Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {target.parent}")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


Model._write_file = save


@overload
def load(path: FilePath, into: ModelT) -> ModelT: ...
@overload
def load(path: FilePath, into: None = None) -> Any: ...  # only the file knows which kind of model it holds
def load(path: FilePath, into: Model | None = None) -> Model:
    """Read a model that `save` wrote.

    The file holds data and never code. So for a Module class or an activation of your own, build the model again
    and pass it as `into`: it receives the saved numbers and attributes, and is returned.
    """
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a cleargrad model, or is cut short: it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is JSON, but not a cleargrad model")
    if document.get("version") not in VERSIONS:
        raise ValueError(
            f"{path} has format version {document.get('version')!r}, and this cleargrad reads up to {VERSIONS[-1]}. "
            "If the file is newer, upgrade cleargrad."
        )
    try:
        return _read(document, into)
    except NeedsCode as error:
        advice = "Build the model again, and call nn.load(path, into=model)."
        raise ValueError(f"{path} needs your own code for {error}. {advice}") from None
    except BuiltDifferently as error:
        raise ValueError(f"{path} holds a model that is built differently from this one: {error}") from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is a damaged cleargrad model: {type(error).__name__}: {error}") from None


def _read(document: Entry, into: Model | None) -> Model:
    numbers, labels = document["parameters"], document["labels"]
    if not all(type(number) in (float, int) and math.isfinite(number) for number in numbers):
        raise ValueError("a parameter is not a finite number")
    parameters = [Value(number, label=str(label)) for number, label in zip(numbers, labels, strict=True)]
    if into is not None:
        fill(into, document, parameters)
        return into
    model = Reader(parameters).build(document["model"])
    try_out(model)
    Writer([]).describe(model)  # fails now if the model could not be saved again
    return model
