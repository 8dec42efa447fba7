"""Evaluates operations on floats, one at a time. `checks/` compares the result with the eager function's."""

import math
import random
from collections.abc import Sequence

import numpy as np

from ...core.primitives import Primitive, by_ieee
from .program import Operation


def interpret(
    operations: Sequence[Operation],
    positions: Sequence[int],
    numbers: list[float],
    rounding: random.Random | None = None,
) -> None:
    """Evaluate the primitives at `positions`, reading their arguments from `numbers` and storing the results there.

    With `rounding`, each result gets a random error of a few units in its last place. That shows how far apart two
    correct evaluations may be.
    """
    number_at = numbers.__getitem__
    for position in positions:
        operation = operations[position]
        try:
            result = operation.kind.on_floats(*map(number_at, operation.arguments))  # type: ignore[union-attr]
        except (ArithmeticError, IndexError, ValueError):
            # Where Python raises, compiled code gives inf or NaN, as NumPy does.
            name = "divide" if operation.kind is Primitive.DIV else str(operation.kind)
            function = getattr(np, name, lambda *_: math.nan)  # a pick with a bad index
            result = float(by_ieee(function, *map(number_at, operation.arguments)))
        if rounding and type(result) is float and not result.is_integer():
            result *= 1 + rounding.uniform(-1e-15, 1e-15)
        numbers[position] = result
