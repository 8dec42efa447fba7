"""Writes the expression that fetches a list of numbers from the arrays that hold them."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ...core.primitives import LOGICAL
from ..ir.program import ROW, Program
from .code import Code, code, floats, rows, theta, variable, xp

_MOST_PIECES = 8  # more slices than this read worse than one list of indices
_take, _join = variable("take"), variable("join")


class Array(NamedTuple):
    """A variable of the printed source. `shape` leaves out the axis of the rows."""

    name: str
    shape: tuple[int, ...]
    per_row: bool

    def flat(self) -> Code:
        """All its numbers along the last axis."""
        whole = variable(self.name)
        if len(self.shape) == 1:
            return whole
        if not self.shape:
            return whole[:, None] if self.per_row else whole[None]
        return xp.reshape(whole, (rows, -1) if self.per_row else (-1,))

    def at(self, index: int | slice) -> Code:
        """Some of its numbers."""
        return self.flat()[:, index] if self.per_row else self.flat()[index]


class Home(NamedTuple):
    """Where a number is."""

    array: Array
    offset: int


class Gatherer:
    """Knows where each number is. All but `scalar` give arrays, with the list along the last axis."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.home: dict[int, Home] = {}

    def store(self, array: Array, positions: Sequence[int]) -> None:
        """Note that `array` holds these numbers."""
        self.home.update((position, Home(array, offset)) for offset, position in enumerate(positions))

    def is_constant(self, position: int) -> bool:
        """Whether the number is printed as a literal."""
        return position not in self.home

    def is_logical(self, position: int) -> bool:
        """Whether the number is held as true or false."""
        return self.program.operations[position].kind in LOGICAL

    def scalar(self, position: int) -> Code:
        """One number: a literal, a 0-d array, or one for each row."""
        if self.is_constant(position):
            return code(self.program.constants[position])
        array, offset = self.home[position]
        return array.at(offset) if array.shape else variable(array.name)

    def vector(self, positions: Sequence[int]) -> Code:
        """Several numbers. Truth values become 0 and 1."""
        return _concat(self._pieces(positions))

    def truths(self, positions: Sequence[int]) -> Code:
        """Several truth values, as such."""
        first, *others = self._runs(positions)
        return self.vector(positions).differs(0) if others else self._slice(first)

    def matrix(self, table: Sequence[Sequence[int]]) -> Code:
        """A table of numbers, along the last two axes."""
        flat = [position for row in table for position in row]
        height, width = len(table), len(table[0])
        if any(self.program.stages[position] is ROW for position in flat):
            return xp.reshape(self.vector(flat), (rows, height, width))
        # In theta, a neuron's bias lies between its weights and the next neuron's.
        first = flat[0]
        stride = flat[width] - first if height > 1 else width
        end = first + height * stride
        expected = (first + row * stride + column for row in range(height) for column in range(width))
        if stride > width and end <= self.program.parameter_count and flat == list(expected):
            return xp.reshape(theta[first:end], (height, stride))[:, :width]
        return xp.reshape(self.vector(flat), (height, width))

    def gradient(self, positions: Sequence[int]) -> Code:
        """Like `vector`, but a matrix whose rows alternate with another array's entries is joined as such."""
        pieces, plain, start = [], 0, 0
        while start < len(positions):
            if joined := self._side_by_side(positions, start):
                piece, size = joined
                pieces += [*self._pieces(positions[plain:start]), piece]
                plain = start = start + size
            else:
                start += 1
        return _concat(pieces + self._pieces(positions[plain:]))

    def _side_by_side(self, positions: Sequence[int], start: int) -> tuple[Code, int] | None:
        array, first = self.home.get(positions[start], (None, None))
        if array is None or len(array.shape) != 2 or first:
            return None
        height, width = array.shape
        block = positions[start : start + height * (width + 1)]
        weights = [self.home.get(position) for index, position in enumerate(block) if index % (width + 1) < width]
        if len(block) < height * (width + 1) or weights != [(array, offset) for offset in range(height * width)]:
            return None
        return _join(variable(array.name), self.vector(block[width :: width + 1])), len(block)

    def _pieces(self, positions: Sequence[int]) -> list[Code]:
        per_row = any(self.program.stages[position] is ROW for position in positions)
        runs = self._runs(positions)
        if len(runs) <= _MOST_PIECES:
            return [self._fitted(self._slice(run), run[0], len(run), per_row) for run in runs]

        # Join the whole arrays, and take from that.
        pieces, starts, size = [], {}, 0
        constants = list(dict.fromkeys(filter(self.is_constant, positions)))
        for position in positions:
            if not self.is_constant(position) and (array := self.home[position].array) not in starts:
                starts[array] = size
                size += math.prod(array.shape)
                pieces.append(self._fitted(array.flat(), position, math.prod(array.shape), per_row))
        if constants:
            pieces.append(self._fitted(self._slice(constants), constants[0], len(constants), per_row))
        index_of = {constant: size + index for index, constant in enumerate(constants)}
        homes = map(self.home.get, positions)
        indices = [starts[home.array] + home.offset if home else index_of[at] for at, home in zip(positions, homes)]
        return pieces if indices == list(range(size)) else [_take(_concat(pieces), indices)]

    def _runs(self, positions: Sequence[int]) -> list[list[int]]:
        """Stretches that are evenly spaced in one array, or that are all constants."""
        runs: list[list[int]] = []
        home = self.home
        for array, found in groupby(positions, lambda position: home[position].array if position in home else None):
            if array is None:
                runs.append(list(found))
                continue
            run, spacing = list[int](), 0
            for position in found:
                step = home[position].offset - home[run[-1]].offset if run else 0
                if step > 0 and (len(run) == 1 or step == spacing):
                    run.append(position)
                else:
                    runs.append(run := [position])
                spacing = step
        return runs

    def _slice(self, run: Sequence[int]) -> Code:
        if self.is_constant(run[0]):
            return floats([self.program.constants[position] for position in run])
        (array, first), (_, last) = self.home[run[0]], self.home[run[-1]]
        if len(run) == math.prod(array.shape):
            return array.flat()
        return array.at(slice(first, last + 1, (last - first) // (len(run) - 1) if len(run) > 1 else 1))

    def _fitted(self, piece: Code, sample: int, size: int, per_row: bool) -> Code:
        """A piece as numbers, and with an axis for the rows if its neighbours have one."""
        piece = floats(piece) if self.is_logical(sample) else piece
        return xp.broadcast_to(piece, (rows, size)) if per_row and self.program.stages[sample] is not ROW else piece


def _concat(pieces: list[Code]) -> Code:
    return pieces[0] if len(pieces) == 1 else xp.concat(pieces, axis=-1)
