"""`Model`: the little that a network and a regression have in common."""

from collections.abc import Callable
from os import PathLike
from typing import ClassVar

from ..engine.value import Value


class Model:
    """Something that has parameters and can be saved."""

    feature_names: list[str] | None = None  # the columns of the DataFrame that it was fitted on, if any
    _write_file: ClassVar[Callable[..., None]]  # saving/files.py puts its `save` here, since it imports every model

    def parameters(self) -> list[Value]:
        """The Values that training changes."""
        raise NotImplementedError

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a JSON file that `nn.load` reads back exactly."""
        Model._write_file(self, path)
