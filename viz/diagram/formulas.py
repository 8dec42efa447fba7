"""Writes the formula of a value or an array from the graph alone, back as far as the nearest names.

The graph has only single numbers, so the arrays have to be recognised. If every entry of `gate` is a sigmoid, the
formula is `sigmoid(...)` of the array of their operands. If those are dots, and the left factors are the same along
each row and the right ones down each column, they are a matrix product. That gives `sigmoid(state @ mix)`.

Each step is checked on every entry, so a formula is true of the graph, even if its author wrote it in another way.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ...engine import rules
from ...engine.core.op import Op
from ...engine.explain.wording import Wording
from ...engine.ops.logits import CROSS_ENTROPY, LOGSUMEXP, SOFTMAX
from ...engine.ops.sums import DOT, NORM, SUM

Named = tuple[str, np.ndarray]  # a name and an array of Values, which has no axes if it is a single Value

_MOST_PARTS = 100  # that are looked at for one formula
_LONGEST_FORMULA = 160
_MOST_LISTED = 4
_SUM, _PRODUCT, _POWER, _ATOM = range(4)  # how tightly a text holds together, which decides where brackets go
_NOWHERE = "", np.empty(()), ()  # the name, the array and the index of a node that has no name
_OPERATORS = {
    "+": ("+", _SUM),
    "-": ("−", _SUM),
    "*": ("×", _PRODUCT),
    **{sign: (sign, _PRODUCT) for sign in ("/", "//", "%")},
}


class _NoFormulaError(Exception):
    """The entries of an array were not all computed alike, or its formula would be too long to read."""


class _Text(NamedTuple):
    """A part of a formula."""

    text: str
    tightness: int = _ATOM

    def within(self, tightness: int) -> str:
        """The text, in brackets if it holds together less tightly than this."""
        return self.text if self.tightness >= tightness else f"({self.text})"


class Formulas:
    """Formulas in terms of the `named` arrays. Other arrays of leaves are listed, unless `name_leaves` names them."""

    def __init__(
        self, words: Wording, named: Iterable[Named], name_leaves: Callable[[np.ndarray], str] | None = None
    ) -> None:
        self._words, self._name_leaves, self._parts_left = words, name_leaves, 0
        self._place_of = {
            value: (name, values, index) for name, values in named for index, value in np.ndenumerate(values)
        }

    def of(self, values: np.ndarray) -> str:
        """How these inner nodes are computed, or an empty string if no short formula says that."""
        self._parts_left = _MOST_PARTS
        try:
            text = self._computed(values).text
        except _NoFormulaError:
            return ""
        return text if len(text) <= _LONGEST_FORMULA else ""

    def _written(self, values: np.ndarray) -> _Text:
        """Any array: by its name if it has one, and otherwise by how it is computed."""
        self._count_a_part()
        first, has_a_name = values.flat[0], any(value in self._place_of for value in values.flat)
        if has_a_name:
            return _Text(self._part_of_a_named_array(values) or self._listed(values))
        if first.op and _are_alike(values):
            return self._computed(values)
        if values.size == 1:
            name = self._words.name(first)
            return _Text(name, _SUM if name.startswith("−") else _ATOM)
        is_one_kind_of_leaf = all(not value.op and value.is_constant == first.is_constant for value in values.flat)
        return _Text(self._name_leaves(values) if self._name_leaves and is_one_kind_of_leaf else self._listed(values))

    def _count_a_part(self) -> None:
        self._parts_left -= 1
        if self._parts_left < 0:
            raise _NoFormulaError

    def _part_of_a_named_array(self, values: np.ndarray) -> str:
        """Such as `W`, `W.T`, `W[0]` or `W[:, 1:3]`. It is empty if the values are no such part."""
        places = [self._place_of[value] for value in values.flat if value in self._place_of]
        name, whole, _ = places[0]
        if len(places) < values.size or any(array is not whole for _, array, _ in places):
            return ""
        if not whole.ndim:
            return self._words.piece(whole.item()) if name == self._words.name(whole.item()) else name
        spans = [(min(axis), max(axis) + 1) for axis in zip(*(index for _, _, index in places))]
        subscripts = [
            ":" if stop - start == length else str(start) if stop - start == 1 else f"{start}:{stop}"
            for (start, stop), length in zip(spans, whole.shape)
        ]
        while subscripts and subscripts[-1] == ":":
            subscripts.pop()
        text = f"{name}[{', '.join(subscripts)}]" if subscripts else name
        part, wanted = identities(whole[tuple(slice(*span) for span in spans)]), identities(values)
        is_kept = [":" in subscript for subscript in subscripts] + [True] * whole.ndim
        part = part.reshape([length for length, keeps in zip(part.shape, is_kept) if keeps])
        for suffix, turned in ("", part), (".T", part.T):
            if np.array_equal(turned, wanted):
                return text + suffix
        for suffix, turned in ("", part), (".T", part.T):
            if np.array_equal(turned.ravel(), wanted.ravel()):
                return text + suffix + reshaping(turned.shape, wanted.shape)
        return ""

    def _listed(self, values: np.ndarray) -> str:
        """Row by row, or entry by entry. Whole vectors that were joined into one are starred, as in `[*x, *h]`."""
        names = np.array([self._place_of.get(value, _NOWHERE)[0] for value in values.flat]).reshape(values.shape)
        if values.ndim == 2 and len(set(names[:, 0])) < len(set(names[0])):  # its columns are what has names
            return f"{self._listed(values.T)}.T"
        texts, start = [], 0
        while start < len(values):
            _, whole, _ = self._place_of.get(values[start] if values.ndim == 1 else None, _NOWHERE)
            if whole.ndim == 1 and np.array_equal(identities(whole), identities(values[start : start + whole.size])):
                texts.append(f"*{self._part_of_a_named_array(whole)}")
                start += whole.size
            elif self._name_leaves and values.ndim == 1 and (count := _leading_constants(values[start:])) > 1:
                texts.append(f"*{self._name_leaves(values[start : start + count])}")
                start += count
            else:
                texts.append(self._written(values[start, ...]).text)
                start += 1
        is_data = all(value.is_constant for value in values.flat)  # which no box shows, so it is worth more room
        if len(texts) > (4 * _MOST_LISTED if is_data else _MOST_LISTED):
            texts[2:-1] = ["…"]
        return f"[{', '.join(texts)}]"

    def _broadcast(self, values: np.ndarray) -> _Text:
        """One operand of an op that goes entry by entry, without the repeats that broadcasting made."""
        distinct = _without_repeats(values, range(values.ndim))
        while distinct.ndim and len(distinct) == 1:
            distinct = distinct[0, ...]
        return self._written(distinct)

    def _computed(self, values: np.ndarray) -> _Text:
        """The op that all these nodes have, applied to the arrays of their operands."""
        op = values.flat[0].op
        if op is None or not _are_alike(values):
            raise _NoFormulaError
        operands = _operands_of(values)
        if _without_repeats(operands, range(values.ndim)).shape != operands.shape:
            raise _NoFormulaError  # some entries are computed twice, which no formula would show
        if op is DOT:
            return self._matrix_product(*np.split(operands, 2, axis=-1))
        if op is rules.ADD:
            return self._chain_of_additions(values)
        if op in (SOFTMAX, CROSS_ENTROPY):
            return self._of_logits(op, operands[..., :-1], operands[..., -1])
        if op in (SUM, NORM, LOGSUMEXP) or (op.name in ("max", "min") and operands.shape[-1] != 2):
            return self._reduction(op.name, operands)
        if op is rules.DIVIDE and self._is_a_mean(operands[..., 0], operands[..., 1]):
            return self._reduction("mean", _operands_of(operands[..., 0]))
        return _applied(op, [self._broadcast(operands[..., at]) for at in range(operands.shape[-1])])

    def _is_a_mean(self, totals: np.ndarray, divisors: np.ndarray) -> bool:
        return _are_alike(totals) and all(
            total.op is SUM and total not in self._place_of and divisor == len(total.operands)
            for total, divisor in zip(totals.flat, identities(divisors).flat)
        )

    def _matrix_product(self, left: np.ndarray, right: np.ndarray) -> _Text:
        """Dots, whose factors lie along the last axis of `left` and `right`."""
        axes = range(left.ndim - 1)
        left, right = _without_repeats(left, axes), _without_repeats(right, axes)
        left_axes, right_axes = ([axis for axis in axes if side.shape[axis] > 1] for side in (left, right))
        if len(left_axes) > 1 or len(right_axes) > 1 or (left_axes and left_axes == right_axes):
            products = _applied(rules.MULTIPLY, [self._written(left), self._written(right)])
            return _Text(f"sum({products.text}, axis={len(axes)})")
        shape = np.broadcast_shapes(left.shape, right.shape)[:-1]
        if len(shape) > 2:
            raise _NoFormulaError
        if len(shape) == 2 and (left_axes == [1] or right_axes == [0]):
            left, right = right, left
        left, right = (side.reshape(-1, side.shape[-1]) for side in (left, right))
        if len(shape) < 2:
            left, right = (side[0] if len(side) == 1 else side for side in (left, right))
        return _Text(f"{self._written(left).within(_POWER)} @ {self._written(right.T).within(_POWER)}", _PRODUCT)

    def _chain_of_additions(self, values: np.ndarray) -> _Text:
        """`a + b + c`. Terms that a loop or Python's sum() has added one at a time are written as one sum."""
        terms: list[np.ndarray] = []
        while not terms or all(value.op is rules.ADD and value not in self._place_of for value in values.flat):
            operands = _operands_of(values)
            values = operands[..., 0]
            terms.append(operands[..., 1])
        terms.reverse()
        starts_from_zero = bool(np.all(identities(values) == 0))
        texts = [] if starts_from_zero else [self._broadcast(values).text]
        alike = list(takewhile(lambda term: term.flat[0].op is terms[0].flat[0].op, terms))
        if len(alike) >= (2 if starts_from_zero else 4):
            texts.append(self._reduction("sum", np.stack(alike, axis=-1)).text)
            terms = terms[len(alike) :]
            if len(texts) == 1 and not terms:
                return _Text(texts[0])
        return _Text(" + ".join(texts + [self._broadcast(term).within(_PRODUCT) for term in terms]), _SUM)

    def _of_logits(self, op: Op, logits: np.ndarray, classes: np.ndarray) -> _Text:
        """A softmax or a cross-entropy. Each node has all the logits of its row, and then the number of a class."""
        if not classes.ndim:
            probability = f"softmax({self._written(logits).text})[{classes.item().data:.0f}]"
            return _Text(probability) if op is SOFTMAX else _Text(f"−log({probability})", _SUM)
        if op is CROSS_ENTROPY:
            return _Text(f"cross_entropy({self._written(logits).text}, {self._broadcast(classes).text})")
        if classes.ndim == 1 and len(_without_repeats(logits, [0])) > 1:  # one probability from each row
            rows_and_classes = ":" if len(_without_repeats(classes, [0])) == 1 else f"range({len(classes)})"
            rows_and_classes += f", {self._broadcast(classes).text}"
            return _Text(f"softmax({self._written(logits).text})[{rows_and_classes}]")
        rows, count = _without_repeats(logits, [logits.ndim - 2]), logits.shape[-1]
        if rows.shape[-2] > 1 or classes.shape[-1] != count or np.any(identities(classes) != np.arange(count)):
            raise _NoFormulaError
        return _Text(f"softmax({self._written(rows[..., 0, :]).text})")

    def _reduction(self, name: str, terms: np.ndarray) -> _Text:
        """An op such as sum, along the last axis of `terms`."""
        if terms.size == terms.shape[-1]:
            return _Text(f"{name}({self._written(terms.reshape(self._shape_before_flattening(terms.ravel()))).text})")
        shape = terms.shape[:-1]
        terms = terms.reshape(*(length for length in shape if length > 1), -1)
        text, axis = self._written(terms).text, terms.ndim - 1
        if terms.ndim == 2 and text.endswith(".T") and text.removesuffix(".T").isidentifier():
            text, axis = text.removesuffix(".T"), 0
        return _Text(f"{name}({text}, axis={axis}){reshaping(terms.shape[:-1], shape)}")

    def _shape_before_flattening(self, values: np.ndarray) -> tuple[int, ...]:
        """The sum of a matrix keeps no trace of its rows, so they are looked for in what the matrix was made from."""
        self._count_a_part()
        first = values[0]
        if first in self._place_of:
            _, whole, _ = self._place_of[first]
            return whole.shape if whole.size == values.size else values.shape
        if not first.op or not _are_alike(values):
            return values.shape
        operands = _operands_of(values)
        if first.op in (DOT, SOFTMAX):  # the nodes of one row have the same first operands
            shared = identities(operands[:, : len(first.operands) // 2])
            columns = len(list(takewhile(lambda row: np.array_equal(row, shared[0]), shared)))
            is_a_matrix = 1 < columns < values.size and values.size % columns == 0
            return (values.size // columns, columns) if is_a_matrix else values.shape
        return max(map(self._shape_before_flattening, operands.T[:2]), key=len, default=values.shape)


def identities(values: np.ndarray) -> np.ndarray:
    """What tells nodes apart. Each use of a plain number makes a new constant, so those go by their number."""
    found = [value.data if value.is_constant else str(value.serial) for value in values.flat]
    return np.array(found, object).reshape(values.shape)


def reshaping(old: tuple[int, ...], new: tuple[int, ...]) -> str:
    """What to write after an array to change its shape, such as `[:, None]`."""
    if old == new:
        return ""
    if old == tuple(length for length in new if length > 1):
        return f"[{', '.join(':' if length > 1 else 'None' for length in new)}]" if old else ""
    if new == tuple(length for length in old if length > 1):
        return f"[{', '.join(':' if length > 1 else '0' for length in old)}]"
    return f".reshape({', '.join(map(str, new))})"


def _leading_constants(values: np.ndarray) -> int:
    return len(list(takewhile(lambda value: value.is_constant, values)))


def _are_alike(values: np.ndarray) -> bool:
    return len({(value.op, len(value.operands)) for value in values.flat}) == 1


def _operands_of(values: np.ndarray) -> np.ndarray:
    """An array with one more axis, along which lie the operands of each node."""
    operands = [operand for value in values.flat for operand in value.operands]
    if not operands:  # a sum of nothing
        raise _NoFormulaError
    return np.fromiter(operands, object).reshape(*values.shape, -1)


def _without_repeats(values: np.ndarray, axes: Iterable[int]) -> np.ndarray:
    """Each of these axes cut to a length of 1, if nothing changes along it."""
    found = identities(values)
    for axis in axes:
        if np.all(found == found.take([0], axis)):
            values, found = values.take([0], axis), found.take([0], axis)
    return values


def _applied(op: Op, operands: Sequence[_Text]) -> _Text:
    """An op that goes entry by entry, written with only the brackets that it needs."""
    if op.name in _OPERATORS and len(operands) == 2:
        sign, tightness = _OPERATORS[op.name]
        left, right = operands
        # In `A @ B × C` it is hard to see which product comes first.
        left_text = left.within(_POWER if tightness == _PRODUCT and " @ " in left.text else tightness)
        return _Text(f"{left_text} {sign} {right.within(tightness + 1)}", tightness)
    if op.is_one_of({"**"}):
        exponent = operands[1].within(_ATOM)
        return _Text(operands[0].within(_ATOM) + {"2": "²", "3": "³"}.get(exponent, f"^{exponent}"), _POWER)
    if op is rules.NEGATE:
        return _Text(f"−{operands[0].within(_PRODUCT)}", _SUM)
    name = {"max": "maximum", "min": "minimum"}.get(op.name, op.name)  # NumPy's names, for entry by entry
    return _Text(f"{name}({', '.join(operand.text for operand in operands)})")
