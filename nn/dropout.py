"""`Dropout`."""

from collections.abc import Iterable
from typing import Any

from ..engine.ops.nested import Numbers, elementwise, is_collection
from ..engine.ops.random import uniform
from .module import Module
from .saving.describing import Entry, Reader, Writer, storable


@storable
class Dropout(Module):
    """In training mode, sets each input to 0 with probability `p`, so that no unit can lean on any other.

    The rest are divided by 1 − p, which keeps the average. After `.eval()`, and in `predict`, it changes nothing.
    """

    _reads, _is_learnt_from_data = ("p",), True

    def __init__(self, p: float = 0.5) -> None:
        self.p, self.training = float(_checked(p)), True

    def __call__(self, x: Numbers) -> Any:
        if not (self.training and _checked(self.p)):
            return x
        gain = 1 / (1 - self.p) if self.p < 1 else 0.0

        def drop(inputs: Any) -> object:
            if hasattr(inputs, "shape") and is_collection(inputs):
                return elementwise(drop, inputs)
            return list(map(drop, inputs)) if isinstance(inputs, Iterable) else inputs * ((uniform() >= self.p) * gain)

        return drop(x)

    def _to_dict(self, writer: Writer) -> Entry:
        writer.version = 2
        return {"p": float(self.p)}

    def _from_dict(self, entry: Entry, reader: Reader) -> None:
        Dropout.__init__(self, entry["p"])

    def __repr__(self) -> str:
        return f"Dropout({self.p:g})"


def _checked(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"p is the probability of dropping an input, from 0 to 1, not {p}")
    return p
