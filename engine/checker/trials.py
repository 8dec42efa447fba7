"""Runs one small expression on the learner's engine and on ours. Whatever theirs does, an outcome comes back."""

import math
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from types import CodeType, FrameType
from typing import Any

from ..value import Value

Engine = Callable[[float], Any]  # a class like Value
Numbers = dict[str, float]

# At these points no two likely formulas for a derivative agree by chance, as x² and 2x do at 2. At each, a + b = c + d.
_POINTS = [
    {"a": 2.0, "b": 3.0, "c": 7.0, "d": -2.0, "e": 1 / 3},
    {"a": -1.5, "b": 4.0, "c": 0.25, "d": 2.25, "e": -1 / 7000},
    {"a": 0.5, "b": -4.0, "c": -2.0, "d": -1.5, "e": 1e9 / 7},
]
_LIBRARIES = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<frozen"  # whose loops do end
_MOST_STEPS = 200_000  # of Python's interpreter, for one small expression


class EndlessLoop(BaseException):
    """Their code has run for too long. It is no Exception, so that an `except` of theirs lets it pass."""


@dataclass
class Outcome:
    """What one engine made of an expression. The `numbers` are called as a learner would print them."""

    numbers: Numbers = field(default_factory=dict)  # "result.data", "a.data", "a.grad" and so on
    result_grad: float = math.nan
    error: BaseException | None = None
    called: set[CodeType] = field(default_factory=set)  # by the forward pass

    @property
    def is_endless(self) -> bool:
        """Whether it was stopped in a loop or a recursion."""
        return isinstance(self.error, EndlessLoop | RecursionError)


@dataclass
class Mismatch:
    """An example on which the two engines differ."""

    example: str
    theirs: Outcome
    quantity: str  # the first of the numbers that is wrong, or that an error kept from being computed
    right: float
    varies: bool = False  # whether the same example came out right another time

    @property
    def wrong(self) -> float | None:
        """Their number, unless their code raised an error."""
        return None if self.theirs.error else self.theirs.numbers[self.quantity]


def compare(
    engine: Engine, expression: str, *, backward: bool = True, seeds: bool = False, tries: int = 1
) -> Mismatch | None:
    """The first point at which their engine is wrong about `expression`. If it `seeds`, we do that for them.

    Where the order of a set may matter, it takes several `tries`, since that order differs from one to the next.
    """
    for point in _POINTS:
        leaves = {name: number for name, number in point.items() if re.search(rf"\b{name}\b", expression)}
        ours = run(Value, expression, leaves, backward)
        if ours.error or not all(map(math.isfinite, ours.numbers.values())):  # it is outside the op's domain
            continue
        if "c" in leaves and ours.numbers["result.data"] == 0:  # a 0 inside a graph shows nothing of the op under test
            continue
        mismatch, has_passed = None, False
        for attempt in range(tries):
            theirs = run(engine, expression, leaves, backward, seeds, attempt)
            wrong = [name for name, right in ours.numbers.items() if not _agree(theirs.numbers.get(name), right)]
            has_passed = has_passed or not wrong
            if wrong and not mismatch:
                where = ", ".join(f"{name} = {number:g}" for name, number in leaves.items())
                mismatch = Mismatch(f"{expression}, with {where}", theirs, wrong[0], ours.numbers[wrong[0]])
            if theirs.is_endless:
                break
        if mismatch:
            mismatch.varies = has_passed
            return mismatch
    return None


def _agree(theirs: float | None, right: float) -> bool:
    """An engine in float32 is right too, and so is one that adds 1e-8 before it divides."""
    return theirs is not None and math.isclose(theirs, right, rel_tol=1e-5, abs_tol=1e-6)


def run(
    engine: Engine, expression: str, leaves: Numbers, backward: bool = False, seeds: bool = False, spacing: int = 0
) -> Outcome:
    """Compute `expression`, which may start with assignments, as in `h = a + b; h * h`."""
    outcome, steps = Outcome(), 0

    def watch(frame: FrameType, _event: str, _argument: object) -> Any:
        nonlocal steps
        if not outcome.numbers:
            outcome.called.add(frame.f_code)
        if engine is Value or frame.f_code.co_filename.startswith(_LIBRARIES):
            return None
        steps += 1
        frame.f_trace_opcodes = True  # `while True: pass` never comes to a new line
        if steps > _MOST_STEPS:
            raise EndlessLoop
        return watch

    debugger = sys.gettrace()
    sys.settrace(watch)
    try:
        # A set's order goes by its members' addresses, so spare Values between the leaves change that order.
        made = {name: [engine(number) for _ in range(spacing + 1)] for name, number in leaves.items()}
        variables = {name: values[-1] for name, values in made.items()}
        exec(_compiled(expression), variables)
        result = variables["result"]
        if not hasattr(result, "backward" if backward else "data"):
            cause = ", as if a `return` were missing" if result is None else ", and not a Value"
            raise TypeError(f"the result is {result!r}{cause}")
        outcome.numbers = {f"{name}.data": _number(variables[name].data) for name in ("result", *leaves)}
        if backward:
            if seeds:
                result.grad = 1.0
            result.backward()
            outcome.result_grad = _number(getattr(result, "grad", None))
        outcome.numbers |= {f"{name}.grad": _number(getattr(variables[name], "grad", None)) for name in leaves}
    except (Exception, EndlessLoop, SystemExit) as error:
        outcome.error = error
    finally:
        sys.settrace(debugger)
    return outcome


@cache
def _compiled(expression: str) -> CodeType:
    *statements, last = expression.split("; ")
    return compile("\n".join([*statements, f"result = {last}"]), "<example>", "exec")


def _number(thing: Any) -> float:
    """Some engines keep None for a gradient of 0, and some keep a gradient as a Value."""
    if thing is None:
        return 0.0
    return float(thing if hasattr(thing, "__float__") else thing.data)


def their_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The part of the error's traceback that is in their code."""
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if frame.filename not in (__file__, "<example>")]


def describe_error(error: BaseException) -> str:
    """The error, with the line of theirs that raised it."""
    frames = their_frames(error)
    place = f" in {frames[-1].name}, at line {frames[-1].lineno}" if frames else ""
    if isinstance(error, EndlessLoop):
        return f"your code never finishes{place}"
    if isinstance(error, RecursionError):
        return f"your code calls itself without end{place}"
    return f"your code raises {type(error).__name__}{place}: {error}".rstrip(": .")
