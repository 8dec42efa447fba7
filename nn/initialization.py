"""How Neuron, Layer and MLP get their parameters: the random starting weights, and a label for each.

A label such as `layer1.neuron0.w2` names every part on the way to the weight. While `build_parts` builds a part, it
holds the prefix so far, `layer1.neuron0.`, so that each weight is labelled once, as it is made.
"""

import math
import operator
import random
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from ..engine.compiler import without_collecting
from ..engine.state.reporting import ReportingList
from ..engine.value import Value
from .activations import Activation

Part = TypeVar("Part")
Seed = int | random.Random | None

_LIKE_RELU = "relu", "leaky_relu", "elu", "gelu", "silu", "softplus"
_label_prefix = ContextVar("label_prefix", default="")


def checked_count(name: str, count: int) -> int:
    """`count`, which must be a positive integer. `name` is for the error."""
    if not isinstance(count, int | np.integer) or count < 1:
        raise ValueError(f"{name} must be a whole number, at least 1, not {count!r}")
    return count


def generator_for(seed: Seed) -> Any:
    """Something with a `uniform` method. With no seed it is the `random` module, which micrograd draws from too."""
    if seed is None:
        return random
    return seed if hasattr(seed, "uniform") else random.Random(operator.index(seed))


def new_weights_and_bias(nin: int, activation: Activation, seed: Seed, init: str) -> tuple[list[Value], Value]:
    """A neuron's weights, drawn evenly from a range around 0, and its bias of 0."""
    checked_count("nin", nin)
    if init == "uniform":
        limit = 1.0
    elif init == "scaled":
        # A draw from ±limit has the variance limit² / 3. A sum of nin terms keeps its size if that is 1 / nin, or
        # twice as much where the activation throws away the negative half.
        limit = math.sqrt((6 if activation in _LIKE_RELU else 3) / nin)
    else:
        raise ValueError(f"unknown init {init!r}: choose 'scaled' or 'uniform'")
    draw, prefix = generator_for(seed).uniform, _label_prefix.get()
    # The label goes by position, since a keyword in each call would be slower.
    weights = ReportingList([Value(draw(-limit, limit), (), "", prefix + name) for name in _weight_names(nin)])
    return weights, Value(0.0, label=prefix + "b")


@lru_cache(1)
def _weight_names(count: int) -> list[str]:
    return [f"w{index}" for index in range(count)]


@without_collecting
def build_parts(kind: str, count: int, build: Callable[[int], Part]) -> list[Part]:
    """`[build(0), build(1), ...]`, with labels that start with `kind` and the part's index."""
    parts, outer_prefix = [], _label_prefix.get()
    try:
        for index in range(count):
            _label_prefix.set(f"{outer_prefix}{kind}{index}.")
            parts.append(build(index))
    finally:
        _label_prefix.set(outer_prefix)
    return ReportingList(parts)
