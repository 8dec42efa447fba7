"""Applies an optimiser's formula to flat arrays in one pass, where NumPy would make a dozen."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .compiled import has_llvmlite


class InPlace:
    """`arrays[:] = update(*arrays, extra, *settings)`, element by element.

    `update` may use + - * / and ** 0.5.
    """

    def __init__(self, update: Callable[..., Sequence[Any]], arrays: Sequence[np.ndarray]) -> None:
        self._update = update
        self._native = None
        self.arrays = np.array(arrays, dtype=float)
        if has_llvmlite():
            from .native.in_place import NativeInPlace

            self._native = NativeInPlace(update, self.arrays)
            self.arrays = self._native.arrays

    def __call__(self, extra: np.ndarray, settings: tuple[float, ...]) -> None:
        if self._native is not None:
            return self._native(extra, settings)
        with np.errstate(all="ignore"):
            self.arrays[:] = self._update(*self.arrays, extra, *settings)
