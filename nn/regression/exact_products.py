"""Matrix products in more than float64's precision, at nearly the speed of plain ones (Ozaki's scheme).

Each factor is cut into *slices* that add up to it. All the numbers of a slice are small multiples of one power of two,
so a plain matrix product of two slices has no rounding at all. The last slice holds whatever is left, and only its
products are rounded. So each cut adds a slice's bits to the precision.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Doubled(NamedTuple):
    """Numbers in twice the precision: each is its `high` part, plus a `low` one that rounding would lose."""

    high: np.ndarray
    low: np.ndarray

    @staticmethod
    def of(numbers: np.ndarray) -> "Doubled":
        """Plain numbers, which have no low part."""
        return Doubled(numbers, np.zeros(numbers.shape))

    def plus(self, terms: Iterable[np.ndarray]) -> "Doubled":
        """These numbers with each of the terms added.

        >>> Doubled.of(np.ones(1)).plus([np.array([1e-20]), np.array([-1.0])]).high.item()
        1e-20
        """
        high, low = self
        for term in terms:
            high, lost = _two_sum(high, term)
            low = low + lost
        return _two_sum(high, low)


def _two_sum(a: np.ndarray, b: np.ndarray) -> Doubled:
    """The rounded sum, and exactly what rounding lost (Knuth)."""
    total = a + b
    share_of_b = total - a
    return Doubled(total, (a - (total - share_of_b)) + (b - share_of_b))


def bits_in_a_slice(terms: int) -> int:
    """The most that slices can have, if a sum of so many of their products is to be exact."""
    return (53 - terms.bit_length()) // 2


def cut(numbers: np.ndarray, limit: np.ndarray | float, bits: int, slices: np.ndarray) -> None:
    """Fill `slices`, of which there are at least two, from numbers below the next power of two above `limit`."""
    # Adding and removing a big number rounds to the grid of that number's last bit.
    big = np.ldexp(1.5, np.frexp(limit)[1] + 52 - bits)
    for piece in slices[:-1]:
        np.add(numbers, big, out=piece)
        piece -= big
        numbers = np.subtract(numbers, piece, out=slices[-1])
        big = big / 2**bits


def sliced(vectors: Doubled, bits: int, count: int) -> np.ndarray:
    """`count` slices of a stack of vectors. Each vector has grids of its own."""
    slices = np.empty((count, *vectors.high.shape))
    limit = abs(vectors.high).max(axis=1, keepdims=True)
    for index in range(count - 1):
        cut(vectors.high, limit / 2 ** (index * bits), bits, slices[index : index + 2])
        vectors = _two_sum(slices[index + 1], vectors.low)
    slices[-1] = vectors.high
    return slices
