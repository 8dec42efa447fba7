"""`Dropout`, a module that switches inputs off at random during training."""

from collections.abc import Iterable
from typing import Any

from ..engine.core.pickling import stored
from ..engine.ops.nested import Numbers, elementwise, is_collection
from ..engine.ops.random import uniform
from .module import Module


@stored
class Dropout(Module):
    """In training mode, sets each input to 0 with probability `p`, so that no unit can lean on any other.

    The rest are divided by 1 − p, which keeps the average. After `.eval()`, and in `predict`, it changes nothing.
    """

    _reads = ("p",)

    def __init__(self, p: float = 0.5) -> None:
        self.p = float(_checked(p))
        self.training = True

    def __call__(self, x: Numbers) -> Numbers:
        """In training, x with some entries set to 0 at random and the rest scaled up. Otherwise x as it is."""
        if not self.training or _checked(self.p) == 0:
            return x
        gain = 1 / (1 - self.p) if self.p < 1 else 0.0

        def drop(inputs: Any) -> Numbers:
            if hasattr(inputs, "shape") and is_collection(inputs):
                return elementwise(drop, inputs)
            if isinstance(inputs, Iterable):
                return list(map(drop, inputs))
            is_kept = uniform() >= self.p
            return inputs * (is_kept * gain)  # only an `if` of the user's would compile

        return drop(x)

    def __repr__(self) -> str:
        return f"Dropout({self.p:g})"


def _checked(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"p is the probability of dropping an input, from 0 to 1, not {p}")
    return p
