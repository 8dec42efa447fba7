"""Saves models as versioned JSON. Python writes a float with just the digits that restore its every bit."""

import json
import math
import os
import shutil
import uuid
import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from ..engine.value import Value
from .members import without_objects
from .saving.describing import Entry, NeedsCode, Reader, Storable, Writer
from .saving.filling import BuiltDifferently, Filling
from .saving.probes import check_probe, take_probe

FORMAT, VERSIONS = "cleargrad model", (1, 2)


class Saveable(Storable):
    """A model that can be written to a file."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a JSON file that `nn.load` reads back exactly."""
        _write(as_json(self), path)

    def _likely_row_shapes(self) -> Iterable[tuple[int, ...]]:
        return [] if (count := self._input_count()) is None else [(count,)]


def as_json(model: Saveable) -> str:
    """The text of its file."""
    writer = Writer(model.parameters())
    described = writer.describe(model)
    document = {"format": FORMAT, "version": writer.version, "model": described}
    for parameter, index in writer.parameters.items():
        if not math.isfinite(parameter.data):
            raise ValueError(f"cannot save: parameter {parameter.label or index} is {parameter.data}")
    if writer.has_users_code:
        document["probe"] = take_probe(model, model._likely_row_shapes())
    document["labels"] = [parameter.label for parameter in writer.parameters]
    document["parameters"] = [parameter.data for parameter in writer.parameters]
    return json.dumps(document) + "\n"


def _write(text: str, path: str | PathLike[str]) -> None:
    """A file that is there already is replaced only once the new one is whole."""
    target = Path(path).resolve()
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


def load(path: str | PathLike[str], into: Storable | None = None) -> Any:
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


def _read(document: Entry, into: Storable | None) -> Storable:
    numbers, labels = document["parameters"], document["labels"]
    if not all(type(number) in (float, int) and math.isfinite(number) for number in numbers):
        raise ValueError("a parameter is not a finite number")
    parameters = [Value(number, label=str(label)) for number, label in zip(numbers, labels, strict=True)]
    if into is None:
        model = Reader(parameters).build(document["model"])
        model._exercise()
        Writer([]).describe(model)  # what has been loaded can be saved again
        return model
    try:
        _fill(into, document, parameters)
    except (BuiltDifferently, ValueError) as error:
        try:
            with without_objects():
                _fill(into, document, parameters)
        except (BuiltDifferently, ValueError):
            raise error from None
    return into


def _fill(model: Storable, document: Entry, parameters: list[Value]) -> None:
    """Whether an object that only one side has matters to the outputs is for the probe to show."""
    filling = Filling(model, parameters)
    with filling.done(document["model"]):
        if document.get("probe"):
            check_probe(model, document["probe"])
        elif filling.left_out:
            warnings.warn(
                f"only one of the saved model and this one has {', '.join(filling.left_out)}, which a file cannot "
                "hold. If the model's outputs depend on that, set it yourself.",
                stacklevel=4,
            )
