"""Writes the expression that fetches a list of numbers from the arrays that hold them."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ..program import LOGICAL, ROW, Program

_MOST_PIECES = 8  # more slices than this read worse than one list of indices


class Array(NamedTuple):
    """A variable of the printed source. `shape` leaves out the axis of the rows."""

    name: str
    shape: tuple[int, ...]
    per_row: bool


class Gatherer:
    """Knows where each number is. All but `scalar` give arrays, with the list along the last axis."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.home: dict[int, tuple[Array, int]] = {}

    def store(self, array: Array, positions: Sequence[int]) -> None:
        """Note that `array` holds these numbers."""
        self.home.update((position, (array, index)) for index, position in enumerate(positions))

    def is_constant(self, position: int) -> bool:
        """Whether the number is printed as a literal."""
        return position not in self.home

    def scalar(self, position: int) -> str:
        """One number: a literal, a 0-d array, or one for each row."""
        if self.is_constant(position):
            return f"({literal(self.program.details[position])})"  # type: ignore[arg-type]
        array, index = self.home[position]
        if not array.shape:
            return array.name
        return f"{self._flat(array)}[{':, ' * array.per_row}{index}]"

    def vector(self, positions: Sequence[int], *, as_numbers: bool = True) -> str:
        """Several numbers. Truth values become 0 and 1 if `as_numbers`."""
        return concat(self._pieces(positions, as_numbers))

    def _pieces(self, positions: Sequence[int], as_numbers: bool = True) -> list[str]:
        per_row = any(self.program.stages[position] == ROW for position in positions)
        runs = self._runs(positions)
        if len(runs) <= _MOST_PIECES:
            return [self._piece(run, per_row, as_numbers or len(runs) > 1) for run in runs]

        # Join the whole arrays, and take from that.
        pieces, starts, size = [], {}, 0
        constants = list(dict.fromkeys(filter(self.is_constant, positions)))
        for position in positions:
            if not self.is_constant(position) and (array := self.home[position][0]) not in starts:
                starts[array] = size
                size += math.prod(array.shape)
                pieces.append(self._fitted(self._flat(array), position, math.prod(array.shape), per_row, True))
        if constants:
            pieces.append(self._piece(constants, per_row, True))
        index_of = {constant: size + index for index, constant in enumerate(constants)}
        indices = [
            index_of[position] if position in index_of else starts[self.home[position][0]] + self.home[position][1]
            for position in positions
        ]
        return pieces if indices == list(range(size)) else [f"take({concat(pieces)}, {indices})"]

    def matrix(self, rows: Sequence[Sequence[int]]) -> str:
        """A table of numbers, along the last two axes."""
        flat = [position for row in rows for position in row]
        height, width = len(rows), len(rows[0])
        if any(self.program.stages[position] == ROW for position in flat):
            return f"xp.reshape({self.vector(flat)}, (rows, {height}, {width}))"
        # In theta, a neuron's bias lies between its weights and the next neuron's.
        first, count = rows[0][0], self.program.parameter_count
        stride = rows[1][0] - first if height > 1 else width
        end = first + height * stride
        expected = (first + row * stride + column for row in range(height) for column in range(width))
        if stride > width and end <= count and flat == list(expected):
            return f"xp.reshape(theta[{first or ''}:{end}], ({height}, {stride}))[:, :{width}]"
        return f"xp.reshape({self.vector(flat)}, ({height}, {width}))"

    def gradient(self, positions: Sequence[int]) -> str:
        """Like `vector`, but a matrix whose rows alternate with another array's entries is joined as such."""
        pieces, plain, start = [], 0, 0
        while start < len(positions):
            if joined := self._side_by_side(positions, start):
                pieces += self._pieces(positions[plain:start])
                pieces.append(joined[0])
                plain = start = start + joined[1]
            else:
                start += 1
        return concat(pieces + self._pieces(positions[plain:]))

    def _side_by_side(self, positions: Sequence[int], start: int) -> tuple[str, int] | None:
        array, index = self.home.get(positions[start], (None, None))
        if array is None or len(array.shape) != 2 or index:
            return None
        height, width = array.shape
        block = positions[start : start + height * (width + 1)]
        weights = [self.home.get(position) for offset, position in enumerate(block) if offset % (width + 1) < width]
        if len(block) < height * (width + 1) or weights != [(array, index) for index in range(height * width)]:
            return None
        return f"join({array.name}, {self.vector(block[width :: width + 1])})", len(block)

    def _flat(self, array: Array) -> str:
        if len(array.shape) == 1:
            return array.name
        if not array.shape:
            return f"{array.name}[{':, ' * array.per_row}None]"
        return f"xp.reshape({array.name}, ({'rows, -1' if array.per_row else '-1,'}))"

    def _runs(self, positions: Sequence[int]) -> list[list[int]]:
        """Stretches that are evenly spaced in one array, or that are all constants."""
        runs: list[list[int]] = []
        for array, found in groupby(positions, lambda position: self.home.get(position, (None,))[0]):
            if array is None:
                runs.append(list(found))
                continue
            run: list[int] = []
            for position in found:
                indices = [self.home[member][1] for member in (*run[-2:], position)]
                step = indices[-1] - indices[-2] if run else 0
                if step > 0 and (len(run) == 1 or step == indices[1] - indices[0]):
                    run.append(position)
                else:
                    runs.append(run := [position])
        return runs

    def _piece(self, run: Sequence[int], per_row: bool, as_numbers: bool) -> str:
        if self.is_constant(run[0]):
            numbers = ", ".join(literal(self.program.details[position]) for position in run)  # type: ignore[arg-type]
            return self._fitted(as_float(f"[{numbers}]"), run[0], len(run), per_row, False)
        (array, first), (_, last) = self.home[run[0]], self.home[run[-1]]
        text, size = self._flat(array), math.prod(array.shape)
        if len(run) < size:
            step = (last - first) // (len(run) - 1) if len(run) > 1 else 1
            text += f"[{':, ' * array.per_row}{first or ''}:{last + 1}{f':{step}' * (step > 1)}]"
        return self._fitted(text, run[0], len(run), per_row, as_numbers)

    def _fitted(self, text: str, sample: int, size: int, per_row: bool, as_numbers: bool) -> str:
        if as_numbers and self.program.operations[sample][0] in LOGICAL:
            text = as_float(text)
        return f"xp.broadcast_to({text}, (rows, {size}))" if per_row and self.program.stages[sample] != ROW else text


def literal(number: float) -> str:
    """A float as source."""
    return repr(number) if math.isfinite(number) else repr(number).replace("inf", "xp.inf").replace("nan", "xp.nan")


def as_float(text: str) -> str:
    """Numbers or truth values as an array of theta's type."""
    return f"floats({text})"


def concat(pieces: list[str]) -> str:
    """Arrays joined along the last axis."""
    return pieces[0] if len(pieces) == 1 else f"xp.concat([{', '.join(pieces)}], axis=-1)"
