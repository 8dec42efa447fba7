"""Times contenders against each other: answers checked first, then medians of interleaved repeats."""

import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

REPEATS = 7
SECONDS_PER_REPEAT = 0.08
SETTLE_SECONDS = 0.1  # thread pools spin for a while after their work, and would slow the next contender


@dataclass
class Contender:
    """One way to do a workload. Several may share a name, such as one for each thread count; the best counts."""

    name: str
    run: Callable[[], Any]
    answer: Callable[[Any], Any] = lambda result: result  # result -> (loss, flat gradient), outside the timing
    setting: Callable[[], AbstractContextManager[Any]] = nullcontext


@dataclass
class Result:
    """One row of the table. `figures` are seconds, or bytes; the first is cleargrad's."""

    workload: str
    figures: dict[str, float]
    must: float | None
    aim: float | None
    unit: str = "s"
    also: dict[str, float] = field(default_factory=dict)  # shown, but not what the ratio is against
    first: dict[str, float] = field(default_factory=dict)  # the seconds to the first result

    @property
    def rival(self) -> str:
        """The best of the others."""
        return min(list(self.figures)[1:], key=self.figures.__getitem__)

    @property
    def ratio(self) -> float:
        """How many times better than the rival cleargrad is."""
        return self.figures[self.rival] / next(iter(self.figures.values()))


def race(contenders: list[Contender]) -> dict[str, float]:
    """The seconds that one run takes, for each name."""
    expected, calls = None, []
    for contender in contenders:
        with contender.setting():
            answer = np.concatenate([np.ravel(part) for part in contender.answer(contender.run())])
            expected = answer if expected is None else expected
            np.testing.assert_allclose(answer, expected, rtol=1e-8, atol=1e-11, err_msg=contender.name)
            calls.append(_calls_that_fill_a_repeat(contender.run))

    samples: list[list[float]] = [[] for _ in contenders]
    for _ in range(REPEATS):
        for contender, count, sample in zip(contenders, calls, samples):
            time.sleep(SETTLE_SECONDS)
            with contender.setting():
                _seconds(contender.run, count // 4)  # warm the caches and wake the threads
                sample.append(_seconds(contender.run, count) / count)

    best: dict[str, float] = {}
    for contender, sample in zip(contenders, samples):
        best[contender.name] = min(statistics.median(sample), best.get(contender.name, float("inf")))
    return best


def _calls_that_fill_a_repeat(run: Callable[[], Any]) -> int:
    count = 1
    while (seconds := _seconds(run, count)) < SECONDS_PER_REPEAT / 4:
        count *= 4
    return max(round(count * SECONDS_PER_REPEAT / seconds), 1)


def _seconds(run: Callable[[], Any], count: int) -> float:
    started = time.perf_counter()
    for _ in range(count):
        run()
    return time.perf_counter() - started
