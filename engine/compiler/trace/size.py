"""The limit on a recording's size, and what a function that is past it is told: its count, its line and a remedy.

`Meter` is a sampling profiler. Some hundred times on the way to the limit, it notes where the function is. At the limit
the function has not finished, so its count is not known. If it is in a `for` loop over a range or an array, the count
is estimated from how far that loop has come. Otherwise it goes on for a while, and its count is exact or a bound.
"""

import ast
import linecache
import math
import operator
import sys
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from ...calculus import graph_jacobian
from ...core.primitives import Primitive
from ..ir.program import Operation
from . import recording as recordings
from .recording import Recording
from .refusals import SourceLine, TooLarge, is_users

USE_SCAN = "It is a long loop in which each step builds on the last: write that with cg.scan, which records one step."
USE_ROWS = (
    "It goes over a lot of data, and every number of that is unrolled: "
    "give cg.compile a function of one row, and pass the data as arrays."
)
USE_LESS = (
    "It is simply wide: make the model smaller, or move it to an array library. "
    "For a smaller one, cg.compile(...).source prints NumPy, JAX and PyTorch code to start from."
)

_SAMPLES = 128  # up to the limit
# Past the limit, counting goes on to this multiple of it, since the terms of wide dots are quick to record.
_MOST_MULTIPLE = 3
_MOST_GROWTH = 1 / 8  # or until it has added this many operations for each argument that the limit allows
_LEAST_STEPS, _LEAST_DATA, _LEAST_USES_OF_A_PARAMETER = 12, 100, 20
_ADDITIONS = {Primitive.ADD, Primitive.SUB, Primitive.SUM}


class _Sample(NamedTuple):
    """Where the function was, when it had come so far."""

    operands: float
    length: int  # of the recording
    lines: list[SourceLine]  # the user's, innermost first
    is_in_a_derivative: bool


class Meter:
    """The `Limit` on one run of a function. Its caller's frames, and those above, are no part of the function."""

    def __init__(self, recording: Recording, parameter_count: int, has_rows: bool) -> None:
        self._recording, self._parameter_count, self._has_rows = recording, parameter_count, has_rows
        self._limit = recordings.MOST_OPERANDS
        self.room = math.ceil(self._limit / _SAMPLES)
        self._outermost = id(sys._getframe(1))  # the frame itself would make a cycle
        self._operands = 0.0
        self._samples: list[_Sample] = []
        self._most_length = math.inf

    def renew(self, left: float) -> float:
        """See `Limit`."""
        self._operands += self.room - left
        frames = self._frames()
        users = [frame for frame in frames if is_users(frame)]
        lines = [SourceLine(frame.f_code.co_filename, frame.f_lineno) for frame in users]
        is_in_a_derivative = any(frame.f_globals is vars(graph_jacobian) for frame in frames)
        length = len(self._recording.operations)
        self._samples.append(_Sample(self._operands, length, lines, is_in_a_derivative))

        if self._operands > self._limit and self._most_length == math.inf:
            self._most_length = length + self._limit * _MOST_GROWTH
            if total := self._estimate(users):
                raise self._refusal(f"about {_rounded(total / 2):,}")
        if length > self._most_length or self._operands > self._limit * _MOST_MULTIPLE:
            raise self._refusal(f"more than {_rounded(self._operands / 2, math.floor):,}")
        return self.room

    def finish(self, left: float) -> None:
        """See `Limit`."""
        self._operands += self.room - left
        if self._operands > self._limit:
            raise self._refusal(f"{math.ceil(self._operands / 2):,}")

    def _frames(self) -> list[FrameType]:
        """Those that the function is running in, innermost first."""
        frames = []
        for frame, _ in traceback.walk_stack(sys._getframe(2)):
            if id(frame) == self._outermost:
                break
            frames.append(frame)
        return frames

    def _estimate(self, frames: list[FrameType]) -> float | None:
        """The operands there will be when the outermost loop ends, if that can be told and it has made most of them."""
        for frame in reversed(frames):
            if loop := _outermost_loop(frame):
                file, lines = frame.f_code.co_filename, range(loop.lineno, (loop.end_lineno or 0) + 1)
                inside = [any(at.file == file and at.line in lines for at in each.lines) for each in self._samples]
                share, progress = sum(inside) / len(inside), _progress(loop, frame)
                if progress is None or share < 0.5:
                    return None
                total = self._operands * (1 - share + share / progress)
                return total if total > 1.1 * self._limit else None  # or else the exact count is near
        return None

    def _refusal(self, count: str) -> TooLarge:
        samples = self._samples
        # A Hessian's recording is the function and then its gradient. The remedy has to fit the function.
        own = [sample for sample in samples if not sample.is_in_a_derivative]
        subject = "one row" if self._has_rows else "it"
        sentences = [
            f"the function is too large to compile: {subject} takes {count} operations, "
            f"counting each term of a dot, and the limit is {self._limit // 2:,} operations."
        ]
        busiest = Counter(sample.lines[0] for sample in own or samples if sample.lines).most_common(1)
        place = busiest[0][0] if busiest else None
        if place:
            sentences.append(f"Its busiest line is {place.line} of {place.file}.")
        if own and len(own) < 0.9 * len(samples):
            sentences.append(
                "A Hessian or a nested gradient has multiplied the count: "
                f"the derivative makes up about {1 - len(own) / len(samples):.0%} of what was counted."
            )
        sentences.append(self._remedy((own or samples)[-1]))
        return TooLarge(" ".join(sentences)).at(place)

    def _remedy(self, sample: _Sample) -> str:
        """The one that fits what had been recorded by the time of this sample."""
        recording = self._recording
        if _has_many_steps(recording.operations[: sample.length]):
            return USE_SCAN
        data = len(recording.constants) + (0 if self._has_rows else len(recording.columns))
        if data >= _LEAST_DATA and sample.operands / 2 >= _LEAST_USES_OF_A_PARAMETER * self._parameter_count:
            return USE_ROWS
        return USE_LESS


def _has_many_steps(operations: list[Operation]) -> bool:
    """Whether some number, such as a weight or a time step, is used again and again on what came of its last use.

    Then it is used at many depths of the graph. Additions add no depth, so a running total over data has no steps.
    """
    depths = [0] * len(operations)
    used_at: defaultdict[int, set[int]] = defaultdict(set)
    for position, operation in enumerate(operations):
        if arguments := operation.arguments:
            depth = depths[position] = max(map(depths.__getitem__, arguments))
            if operation.kind not in _ADDITIONS:
                depths[position] += 1
                if depth > _LEAST_STEPS**3:  # as in x = sin(x), which uses no other number
                    return True
                for argument in arguments[0], arguments[-1]:
                    if depths[argument] < depth:
                        used_at[argument].add(depth)
                        if len(used_at[argument]) >= _LEAST_STEPS:
                            return True
    return False


def _outermost_loop(frame: FrameType) -> ast.For | ast.While | None:
    """The outermost loop of its own that a frame is in, if its source can be found."""
    code = frame.f_code
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename, frame.f_globals)))
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):  # outer nodes come first
        if not isinstance(node, ast.For | ast.While):
            continue
        if code.co_firstlineno < node.lineno <= frame.f_lineno <= (node.end_lineno or 0):
            return node
    return None


def _progress(loop: ast.For | ast.While, frame: FrameType) -> float | None:
    """The share that is done of a loop over a range or an array. None for any other, or if it has hardly begun."""
    if not (isinstance(loop, ast.For) and isinstance(loop.target, ast.Name)):
        return None
    if any(isinstance(node, ast.Break | ast.Return) for node in ast.walk(loop)):
        return None
    called = {ast.unparse(node.func) for node in ast.walk(loop.iter) if isinstance(node, ast.Call)}
    if not called <= {"range", "len", "int", "round"}:  # any other call might have an effect, if it were made again
        return None
    try:
        items = eval(ast.unparse(loop.iter), frame.f_globals, dict(frame.f_locals))
        done = _index_in(items, frame.f_locals[loop.target.id])
    except Exception:  # the names have changed since the loop began, or the item cannot be told from the others
        return None
    return (done + 0.5) / len(items) if 3 <= done < len(items) else None


def _index_in(items: object, item: Any) -> int:
    """Where a loop over a range or an array has come to. Anything else is taken not to have begun."""
    if isinstance(items, range):
        return items.index(operator.index(item))
    if not isinstance(items, np.ndarray):
        return 0
    if items.ndim > 1:  # a row is a view of the array's memory
        return (item.ctypes.data - items.ctypes.data) // items.strides[0]
    is_item = [each is item for each in items] if items.dtype == object else items == item
    return np.flatnonzero(is_item).item()


def _rounded(count: float, to_whole: Callable[[float], int] = round) -> int:
    """The count to two significant digits."""
    unit = 10 ** max(len(str(int(count))) - 2, 0)
    return to_whole(count / unit) * unit
