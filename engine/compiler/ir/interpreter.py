"""Evaluates operations on floats, one at a time. `checks/` compares the result with the eager function's."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from ...core.primitives import Primitive, by_ieee
from .program import Entry, Gather, Loop, Looping, Operation, Table

STEPS_TO_CHECK = 4  # of each loop. A stack has zeros for the others.


def interpret(
    operations: Sequence[Operation],
    positions: Iterable[int],
    numbers: list[Any],
    rounding: random.Random | None = None,
) -> None:
    """Evaluate the primitives at `positions`, reading their arguments from `numbers` and storing the results there.

    With `rounding`, each result gets a random error of a few units in its last place. That shows how far apart two
    correct evaluations may be.
    """
    number_at, remaining = numbers.__getitem__, iter(positions)
    for position in remaining:
        operation = operations[position]
        if type(operation.kind) in (Table, Gather):
            numbers[position] = _interpret_lookup(operation.kind, list(map(number_at, operation.arguments)))
            continue
        if type(operation.kind) is not Primitive:
            _interpret_looping(operations, position, remaining, numbers, rounding)
            continue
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


def _interpret_lookup(kind: object, arguments: list[Any]) -> object:
    """A table's number is the list of its columns."""
    if type(kind) is Table:
        return [arguments[column :: kind.width] for column in range(kind.width)]
    assert type(kind) is Gather
    column, index = arguments[0][kind.column], arguments[1]
    return column[int(index)] if 0 <= index < len(column) else math.nan


def _interpret_looping(
    operations: Sequence[Operation],
    position: int,
    remaining: Iterator[int],
    numbers: list[Any],
    rounding: random.Random | None,
) -> None:
    """A part of a loop that has been laid out. The loop's own number is the index of its step."""
    kind, arguments = operations[position].kind, operations[position].arguments
    if type(kind) is Loop:
        end = Operation(Looping.END, (position,), operations[position].stage)
        body = list(takewhile(lambda member: operations[member] != end, remaining))
        for member in body:
            part, of = operations[member].kind, operations[member].arguments
            if part is Looping.STACKED and of[1] == position:
                numbers[member] = [0.0] * STEPS_TO_CHECK
            elif part is Looping.FINAL and operations[of[1]].arguments[1] == position:
                numbers[member] = numbers[operations[of[1]].arguments[0]]
        finals = {operations[at].arguments[1]: at for at in body if operations[at].kind is Looping.FINAL}
        own = {state: at for state, at in finals.items() if operations[state].arguments[1] == position}
        steps = range(min(kind.length, STEPS_TO_CHECK))
        for numbers[position] in reversed(steps) if kind.is_reverse else steps:
            for state, final in own.items():
                numbers[state] = numbers[final]
            interpret(operations, body, numbers, rounding)
    elif type(kind) is Entry:
        stack = numbers[arguments[0]]
        numbers[position] = stack[kind.step] if kind.step < len(stack) else 0.0
    elif kind is Looping.PACK:
        numbers[position] = [numbers[argument] for argument in arguments]
    elif kind is Looping.ITEM:
        numbers[position] = numbers[arguments[0]][numbers[arguments[1]]]
    elif kind is Looping.STACKED:
        numbers[position][numbers[arguments[1]]] = numbers[arguments[0]]
    elif kind is Looping.FINAL:
        numbers[position] = numbers[arguments[0]]
