"""Puts nodes into words: names, formulas and numbers. Explanations, diagrams and the page all use these.

For `p = w * x`, the `name` is "p", the `formula` "w × x", and the `computation` "p = w × x = 3 × 2 = 6".
"""

import re
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from .. import rules
from ..core.pickling import stored
from ..ops.logits import BINARY_CROSS_ENTROPY, CROSS_ENTROPY, SOFTMAX, softmax
from ..ops.sums import DOT, SUM
from ..value import Value
from .naming import variable_names

_MOST_TERMS, _MOST_PROBABILITIES = 4, 10
_LONGEST_DOT = 45  # characters; a longer one is written as vectors
_SUPERSCRIPTS = {"2": "²", "3": "³"}


@stored
class Wording:
    """The words for one graph, given in forward order.

    A node is called by its label, else by the user's variable. Failing those, the nth inner node is vn and the
    nth leaf un, so that a node has the same name in every explanation and picture.
    """

    outputs: Mapping[Value, int | str] = {}  # each one's index. A Step that 0.1.0 pickled has none.

    def __init__(self, nodes: Sequence[Value], precision: int = 4, outputs: Sequence[Value] = ()) -> None:
        """`outputs` are the results, if there are several."""
        if not isinstance(precision, int) or not 1 <= precision <= 17:
            raise ValueError(f"precision is a count of significant digits, from 1 to 17, not {precision!r}")
        self.nodes, self.precision = nodes, precision
        self.outputs = {node: index for index, node in enumerate(outputs or nodes[-1:])}
        self._variables = variable_names()

    @property
    def result(self) -> Value:
        """The last node."""
        return self.nodes[-1]

    @cached_property
    def earlier_numbers(self) -> dict[Value, float]:
        """What the graph was computed with, for each leaf whose `.data` has changed since."""
        return {
            operand: number
            for node in self.nodes
            for operand, number in zip(node.operands, node.inputs)
            if operand._data != number and number == number
        }

    @cached_property
    def _serials(self) -> tuple[list[int], list[int]]:
        leaves = [node.serial for node in self.nodes if not (node.op or node.is_constant)]
        return leaves, [node.serial for node in self.nodes if node.op]

    @cached_property
    def _taken(self) -> set[str]:
        labels = {str(node.label) for node in self.nodes if node.label}
        return labels.union(self._variables[node] for node in self._variables.keys() & self.nodes)

    @cached_property
    def _known(self) -> set[str]:
        return self._taken.union(self._variables.values())

    def given_name(self, node: Value) -> str:
        """The name that the user gave it, if any."""
        return str(node.label) if node.label else self._variables.get(node, "")

    def name(self, node: Value) -> str:
        """What to call it. A constant is called by its number."""
        if name := self.given_name(node):
            return name
        if node.is_constant:
            return self.number(node.data)
        place = bisect(self._serials[bool(node.op)], node.serial)
        if node in self.outputs:
            name = "out" if len(self.outputs) == 1 else f"out[{self.outputs[node]}]"
        elif node.op:
            name = f"v{place}"
        else:
            name = f"leaf{place}" if "u" in self._taken else f"u{place}"
        return f"{name}′" if name in self._taken else name

    def data(self, node: Value) -> float:
        """The number that `node` had in the forward pass."""
        return self.earlier_numbers.get(node, node.data)

    def number(self, number: float, digits: int = 0) -> str:
        """A number to the chosen precision, or to so many `digits`, with a true minus sign."""
        number = float(number) + 0.0
        text = f"{number:.{digits or self.precision}g}"
        if "e+" in text and abs(number) < 1e7:
            text = f"{number:.0f}"
        return "−" + text[1:] if text.startswith("-") else text

    @property
    def verdict(self) -> str:
        """In a copy of someone else's graph, what went wrong in their backward pass. Otherwise it is empty."""
        return getattr(self.result, "_verdict", "")

    def their_gradient(self, node: Value) -> str:
        """Their gradient for `node`, if it is wrong."""
        gradient = getattr(node, "_their_grad", None)
        return "" if gradient is None else self.number(gradient)

    def is_at_fault(self, node: Value) -> bool:
        """Whether the step of this node is the first that went wrong in their backward pass."""
        return hasattr(node, "_is_at_fault")

    def factor(self, number: float) -> str:
        """A number that follows an operator."""
        return _bracketed(self.number(number))

    def derivative(self, node: Value) -> str:
        """∂L/∂x."""
        return f"∂{self.piece(self.result)}/∂{self.piece(node)}"

    def piece(self, node: Value) -> str:
        """Its name, in brackets if that is a formula such as `a+b`."""
        return _grouped(self.name(node))

    def formula(self, node: Value) -> str:
        """How an inner node is computed, in names: `w × x`."""
        names = self._operand_names(node)
        if node.op in (SOFTMAX, CROSS_ENTROPY):
            return _of_logits(node, self._as_vector(len(names) - 1, names.__getitem__))
        text, half = _written(node, names), len(names) // 2
        if node.op is DOT and len(text) > _LONGEST_DOT:
            left, right = self._as_vector(half, names.__getitem__), self._as_vector(half, lambda at: names[half + at])
            return f"{left} · {right}"
        return text

    def definition(self, node: Value) -> str:
        """`p = w × x`, or only the name of a leaf."""
        return f"{self.name(node)} = {self.formula(node)}" if node.op else self.name(node)

    def computation(self, node: Value) -> str:
        """`p = w × x = 3 × 2 = 6`."""
        parts = [self.name(node)]
        if node.op:
            numbers = _LazyTexts(lambda index: self.number(node.inputs[index]), node)
            parts += self.formula(node), _written(node, numbers)
        parts.append(self.number(self.data(node)))
        changed = f" (since changed to {self.number(node.data)})" if node in self.earlier_numbers else ""
        aside = f", where {self.aside(node)}" if self.aside(node) else ""
        return " = ".join(dict.fromkeys(parts)) + changed + aside

    def aside(self, node: Value) -> str:
        """The probabilities that a cross-entropy is made of, which have no nodes of their own."""
        if node.op is BINARY_CROSS_ENTROPY:
            target = f" and y = {self.number(node.inputs[1])}" if self._is_bare(node.operands[1]) else ""
            return f"σ({self.name(node.operands[0])}) = {self.number(rules.sigmoid(node.inputs[0]))}{target}"
        if node.op is not CROSS_ENTROPY:
            return ""
        probabilities, most = softmax(node.inputs[:-1]), _MOST_PROBABILITIES
        return f"p = ({', '.join(_abridged(len(probabilities), lambda at: self.number(probabilities[at]), most))})"

    def derivative_numbers(self, node: Value, index: int) -> str:
        """For a cross-entropy, the local derivative p − y in numbers. For any other op it is empty."""
        if node.op is BINARY_CROSS_ENTROPY and index == 0:
            return f"({self.number(rules.sigmoid(node.inputs[0]))} − {self.number(node.inputs[1])})"
        if node.op is CROSS_ENTROPY and index < len(node.inputs) - 1 <= _MOST_PROBABILITIES:
            return f"({self.number(softmax(node.inputs[:-1])[index])} − {int(index == node.inputs[-1])})"
        return ""

    def derivative_formula(self, node: Value, index: int) -> str:
        """The local derivative by one operand in names, ready to follow a × sign: `x`, or `(1 − h²)`."""
        op, names = node.op, self._operand_names(node)
        assert op is not None
        if op is DOT:
            return _bracketed(names[(index + len(names) // 2) % len(names)])
        if op in (SOFTMAX, CROSS_ENTROPY) and index == len(names) - 1:
            return "0"
        if op is BINARY_CROSS_ENTROPY and index == 0 and self._is_bare(node.operands[1]):
            return f"(σ({names[0]}) − y)"
        if op is CROSS_ENTROPY:
            return f"(p[{index}] − y[{index}])"
        if op is SOFTMAX:
            own = f"p[{node.inputs[-1]:.0f}]"
            return f"({own} × (1 − {own}))" if index == node.inputs[-1] else f"(−{own} × p[{index}])"
        if op is rules.POWER and node.operands[1].is_constant:
            exponent = node.inputs[1]
            lowered = _bracketed(names[0]) if exponent == 2 else _power(names[0], self.number(exponent - 1))
            return f"({self.number(exponent)} × {lowered})"
        if not op.derivative_formulas:  # a user's op
            return f"{op.name}′({names[0]})" if len(names) == 1 else f"∂{op.name}/∂{_grouped(names[index])}"
        template = op.derivative_formulas[min(index, len(op.derivative_formulas) - 1)]
        first_two = [_bracketed(names[position]) for position in range(min(len(names), 2))]
        text = template.format(*first_two, this=_bracketed(names[index]), out=self.piece(node))
        is_one_piece = re.fullmatch(r"1|\{\w+}|\[.*]|\w+\([^()]*\)", template)  # a name, a [test] or a call
        return text if is_one_piece else f"({text})"

    def _as_vector(self, count: int, name_at: Callable[[int], str]) -> str:
        """`w` for w0, w1, ... or w[0], w[1], ...; `A[:, 2]` for a column; otherwise the names in brackets."""
        first = name_at(0)
        for zero in re.finditer(r"(?<=\D)0(?=$|(, \d+)*]$)", first):
            before, after = first[: zero.start()], first[zero.end() :]
            if all(name_at(index) == f"{before}{index}{after}" for index in range(count)):
                end = count if f"{before}{count}{after}" in self._known else ""  # it may be only a part of the array
                return f"{before}:{end}{after}".removesuffix("[:]") if after else before
        return f"({', '.join(_abridged(count, name_at))})"

    def _is_bare(self, node: Value) -> bool:
        return node.is_constant and not self.given_name(node)

    def _operand_names(self, node: Value) -> "_LazyTexts":
        return _LazyTexts(lambda index: self.name(node.operands[index]), node)


class _LazyTexts:
    """A text for each operand, made on demand: a sum may have a million, of which four are shown."""

    def __init__(self, text_at: Callable[[int], str], node: Value) -> None:
        self._text_at, self._count = text_at, len(node.operands)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> str:
        return self._text_at(range(self._count)[index])


def _written(node: Value, operands: _LazyTexts) -> str:
    """The op of `node`, written with these texts for its operands."""
    op, count = node.op, len(operands)
    assert op is not None
    if op is SUM:
        return " + ".join(_abridged(count, lambda index: _bracketed(operands[index]) if index else operands[0])) or "0"
    if op is DOT:
        half = count // 2
        return " + ".join(
            _abridged(half, lambda index: f"{_bracketed(operands[index])} × {_bracketed(operands[half + index])}")
        )
    if op is SOFTMAX:
        whole = " + ".join(_abridged(count - 1, lambda index: f"exp({operands[index]})"))
        return f"exp({operands[int(node.inputs[-1])]}) / ({whole})"
    if op is CROSS_ENTROPY:
        return _of_logits(node, f"({', '.join(_abridged(count - 1, operands.__getitem__))})")
    if op is BINARY_CROSS_ENTROPY:
        hit, miss = f"log(σ({operands[0]}))", f"log(1 − σ({operands[0]}))"
        general = f"−{_bracketed(operands[1])} × {hit} − (1 − {_bracketed(operands[1])}) × {miss}"
        return {"1": f"−{hit}", "0": f"−{miss}"}.get(operands[1], general)
    if op.is_one_of({"**"}):
        return _power(operands[0], operands[1])
    if op.formula:
        first = operands[0]
        if not op.formula.startswith("|"):  # the bars of |x| are brackets enough
            first = _grouped(first) if op.formula.startswith("{") else _bracketed(first)
        return op.formula.format(first, *(_bracketed(operands[index]) for index in range(1, count)))
    return f"{op.name}({', '.join(_abridged(count, operands.__getitem__))})"


def _of_logits(node: Value, logits: str) -> str:
    probability = f"softmax{logits if logits.startswith('(') else f'({logits})'}[{node.inputs[-1]:.0f}]"
    return probability if node.op is SOFTMAX else f"−log({probability})"


def _abridged(count: int, text_at: Callable[[int], str], most: int = _MOST_TERMS) -> list[str]:
    """All the texts, or if there are too many, the first two and the last."""
    if count <= most:
        return [text_at(index) for index in range(count)]
    return [text_at(0), text_at(1), "…", text_at(count - 1)]


def _power(base: str, exponent: str) -> str:
    return _bracketed(base) + _SUPERSCRIPTS.get(exponent, f"^{_bracketed(exponent)}")


def _bracketed(text: str) -> str:
    """Ready to follow an operator: in brackets if it is negative or a formula."""
    return f"({text})" if text.startswith("−") else _grouped(text)


def _grouped(text: str) -> str:
    """In brackets if it has an operator outside any, as a label may. A number's signs do not count."""
    outside, count = re.sub(r"^−?[\d.]+(e[-+]\d+)?$|^−inf$", "", text), 1
    while count:
        outside, count = re.subn(r"\([^()]*\)|\[[^][]*]|\{[^{}]*}", "", outside)
    return f"({text})" if re.search(r"[-+−*/×÷·^@%]", outside) else text
