"""What a program means: each operation on floats, as the table of primitives computes it."""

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
    """Work out the primitives at `positions`, whose arguments are in `numbers`, and put them there too.

    With `rounding`, each result is off by a few units in its last place, to show how much rounding matters.
    """
    number_at = numbers.__getitem__
    for position in positions:
        operation = operations[position]
        try:
            result = operation.kind.on_floats(*map(number_at, operation.arguments))  # type: ignore[union-attr]
        except (ArithmeticError, IndexError, ValueError):
            name = "divide" if operation.kind is Primitive.DIV else str(operation.kind)
            function = getattr(np, name, lambda *_: math.nan)  # a pick with a bad index
            result = float(by_ieee(function, *map(number_at, operation.arguments)))
        if rounding and type(result) is float and not result.is_integer():
            result *= 1 + rounding.uniform(-1e-15, 1e-15)
        numbers[position] = result
