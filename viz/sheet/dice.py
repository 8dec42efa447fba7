"""Random choices that are the same in every version of Python.

Python promises that only for `random()`. Its `choice` and `shuffle` have changed before, so they are not used here.
"""

import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


class Dice:
    """A stream of choices. The same `seed` always gives the same ones."""

    def __init__(self, seed: str) -> None:
        self._generator = random.Random(seed)

    def choice(self, options: Sequence[T]) -> T:
        """One of the options."""
        return options[int(self._generator.random() * len(options))]

    def shuffled(self, options: Iterable[T]) -> list[T]:
        """All the options, in a random order."""
        return sorted(options, key=lambda _: self._generator.random())
