"""Writes the expression that fetches a list of scalars from the arrays that hold them.

If `h` holds %10 to %15 and `t` holds %20, then

    %10 to %15      is  h
    %10 %12 %14     is  h[:, :5:2]
    %10 %11 %20     is  xp.concat([h[:, :2], t[:, None]], axis=-1)

and a list with no such pattern is a `take` with a list of indices.
"""

import math
from collections.abc import Sequence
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

    @property
    def size(self) -> int:
        """How many numbers it holds, for one row."""
        return math.prod(self.shape)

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


class Location(NamedTuple):
    """Where a scalar is: its array, and its offset once that is flattened."""

    array: Array
    offset: int


class Gatherer:
    """Knows where each scalar is. A list of them is fetched along the last axis of an array."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.location: dict[int, Location] = {}

    def store(self, array: Array, positions: Sequence[int]) -> None:
        """Note that `array` holds these numbers."""
        self.location.update((position, Location(array, offset)) for offset, position in enumerate(positions))

    def is_constant(self, position: int) -> bool:
        """Whether the number is printed as a literal."""
        return position not in self.location

    def is_logical(self, position: int) -> bool:
        """Whether the number is held as true or false."""
        return self.program.operations[position].kind in LOGICAL

    def scalar(self, position: int) -> Code:
        """One number: a literal, a 0-d array, or one for each row."""
        if self.is_constant(position):
            return code(self.program.constants[position])
        array, offset = self.location[position]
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

    def layers(self, positions: Sequence[int]) -> Code:
        """Like `vector`, but it recognises the order of a layer in theta: a row of a matrix, a bias, and so on."""
        pieces, plain, start = [], 0, 0
        while start < len(positions):
            if joined := self._layer_at(positions, start):
                piece, size = joined
                pieces += [*self._pieces(positions[plain:start]), piece]
                plain = start = start + size
            else:
                start += 1
        return _concat(pieces + self._pieces(positions[plain:]))

    def _layer_at(self, positions: Sequence[int], start: int) -> tuple[Code, int] | None:
        """The layer that begins at `start`, as a call of `join`, and its size. None if no layer begins there."""
        array, first = self.location.get(positions[start], (None, None))
        if array is None or len(array.shape) != 2 or first:
            return None
        height, width = array.shape
        block = positions[start : start + height * (width + 1)]
        weights = [self.location.get(position) for index, position in enumerate(block) if index % (width + 1) < width]
        if len(block) < height * (width + 1) or weights != [(array, offset) for offset in range(height * width)]:
            return None
        return _join(variable(array.name), self.vector(block[width :: width + 1])), len(block)

    def _pieces(self, positions: Sequence[int]) -> list[Code]:
        """Arrays that give these numbers when they are concatenated."""
        per_row = any(self.program.stages[position] is ROW for position in positions)
        runs = self._runs(positions)
        if len(runs) <= _MOST_PIECES:
            return [self._conformed(self._slice(run), run[0], len(run), per_row) for run in runs]

        # There are too many slices, so concatenate the whole arrays and take from that.
        pieces, starts, size = [], {}, 0
        for position in positions:
            if not self.is_constant(position) and self.location[position].array not in starts:
                array = self.location[position].array
                starts[array] = size
                size += array.size
                pieces.append(self._conformed(array.flat(), position, array.size, per_row))
        constants = list(dict.fromkeys(filter(self.is_constant, positions)))
        if constants:
            pieces.append(self._conformed(self._slice(constants), constants[0], len(constants), per_row))
        index_of = {constant: index for index, constant in enumerate(constants, size)}
        locations = map(self.location.get, positions)
        indices = [starts[at.array] + at.offset if at else index_of[p] for p, at in zip(positions, locations)]
        return pieces if indices == list(range(size)) else [_take(_concat(pieces), indices)]

    def _runs(self, positions: Sequence[int]) -> list[list[int]]:
        """The positions, cut into runs that are evenly spaced in one array, or that are all constants."""
        runs: list[list[int]] = []
        previous_array, previous_offset, spacing = None, 0, 0
        for position in positions:
            array, offset = self.location.get(position, (None, 0))
            step = offset - previous_offset
            if runs and array == previous_array and (not array or step > 0 and (len(runs[-1]) == 1 or step == spacing)):
                runs[-1].append(position)
            else:
                runs.append([position])
            previous_array, previous_offset, spacing = array, offset, step
        return runs

    def _slice(self, run: Sequence[int]) -> Code:
        if self.is_constant(run[0]):
            return floats([self.program.constants[position] for position in run])
        (array, first), (_, last) = self.location[run[0]], self.location[run[-1]]
        if len(run) == array.size:
            return array.flat()
        return array.at(slice(first, last + 1, (last - first) // (len(run) - 1) if len(run) > 1 else 1))

    def _conformed(self, piece: Code, sample: int, size: int, per_row: bool) -> Code:
        """The piece as floats, with an axis for the rows if its neighbours have one. `sample` is a number in it."""
        piece = floats(piece) if self.is_logical(sample) else piece
        return xp.broadcast_to(piece, (rows, size)) if per_row and self.program.stages[sample] is not ROW else piece


def _concat(pieces: list[Code]) -> Code:
    return pieces[0] if len(pieces) == 1 else xp.concat(pieces, axis=-1)
