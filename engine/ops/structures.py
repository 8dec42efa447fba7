"""Takes the numbers out of a nesting of tuples, lists, dicts and arrays, and puts others in their places.

>>> state = (1.0, {"speed": [2.0, 3.0]})
>>> numbers_in(state)
[1.0, 2.0, 3.0]
>>> with_numbers(state, iter([4.0, 5.0, 6.0]))
(4.0, {'speed': [5.0, 6.0]})
"""

from collections.abc import Callable, Hashable, Iterator
from itertools import islice
from operator import methodcaller
from typing import Any

import numpy as np

from .branching import indexable
from .nested import as_result_array


def numbers_in(structure: object) -> list[Any]:
    """All its numbers, in order. None holds no number."""
    if isinstance(structure, np.ndarray):
        return structure.ravel().tolist()
    if isinstance(structure, tuple | list | dict):
        parts = structure.values() if isinstance(structure, dict) else structure
        return [number for part in parts for number in numbers_in(part)]
    return [] if structure is None else [structure]


def with_numbers(structure: Any, numbers: Iterator[Any]) -> Any:
    """A structure of the same form, which holds the next so many of `numbers`."""
    if isinstance(structure, np.ndarray):
        entries = np.fromiter(islice(numbers, structure.size), object, structure.size)
        return as_result_array(entries.reshape(structure.shape))
    if isinstance(structure, dict):
        return {key: with_numbers(part, numbers) for key, part in structure.items()}
    if isinstance(structure, tuple | list):
        return like(structure, [with_numbers(part, numbers) for part in structure])
    return None if structure is None else next(numbers)


def copied(structure: Any, copy_array: Callable[[np.ndarray], np.ndarray] = methodcaller("copy")) -> Any:
    """New arrays, lists and dicts, which hold the same numbers."""
    if isinstance(structure, dict):
        return {key: copied(part, copy_array) for key, part in structure.items()}
    if isinstance(structure, tuple | list):
        return like(structure, [copied(part, copy_array) for part in structure])
    return copy_array(structure) if isinstance(structure, np.ndarray) else structure


def like(sequence: Any, parts: list[Any]) -> Any:
    """The parts as a list, a tuple or a named tuple, whichever `sequence` is."""
    if isinstance(sequence, list):
        return parts if type(sequence) is list else indexable(parts)
    return sequence._make(parts) if hasattr(sequence, "_make") else tuple(parts)


def form_of(structure: object) -> Hashable:
    """All of it but the numbers. Two structures of one form have their numbers in the same places."""
    if isinstance(structure, np.ndarray):
        return np.ndarray, structure.shape
    if isinstance(structure, dict):
        return dict, tuple(structure), *map(form_of, structure.values())
    if isinstance(structure, tuple | list):
        return list if isinstance(structure, list) else type(structure), *map(form_of, structure)
    return None if structure is None else float
