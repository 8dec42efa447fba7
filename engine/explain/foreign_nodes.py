"""Reads one node of someone else's engine, and works out which of our ops it is.

micrograd's node has its op's name and a `_backward` closure. microgpt's has only its local derivatives, so there the
numbers have to tell: 6 from 2 and 3, with the local derivatives 3 and 2, is a product.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .. import rules
from ..core.numbers import OFF, is_number
from ..core.op import Op
from ..ops import activations, choices, exponentials, trigonometry
from ..ops.by_hand import KnownDerivatives, gradients_sent, variables_of

# The attributes that may hold each part, in the two engines and in their many rewritings.
_CHILDREN = "_prev", "_children", "children", "prev", "_parents", "parents"
_LOCAL_GRADS = "_local_grads", "local_grads"
_OP = "_op", "op"

_UNARY = (
    *(rules.RELU, rules.TANH, rules.EXP, rules.LOG, rules.SIGMOID, rules.NEGATE),
    *(exponentials.SQRT, trigonometry.SIN, trigonometry.COS, choices.ABS, activations.SOFTPLUS),
)
_BINARY = rules.ADD, rules.MULTIPLY, rules.SUBTRACT, rules.DIVIDE, rules.GENERAL_POWER
_OTHER_NAMES = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "div": "/", "pow": "**", "^": "**", "ln": "log"}


def is_foreign(thing: object) -> bool:
    """Whether it has the shape of micrograd's or microgpt's node. Ours have that shape too."""
    return hasattr(thing, "grad") and hasattr(thing, "data") and _first(thing, _CHILDREN) is not None


def _first(node: object, names: Sequence[str]) -> Any:
    return next((getattr(node, name) for name in names if hasattr(node, name)), None)


def agree(a: float, b: float) -> bool:
    """Whether two numbers differ by no more than rounding."""
    return math.isclose(a, b, rel_tol=1e-7, abs_tol=1e-12)


class Reading(NamedTuple):
    """One way to take a node: an op, and its operands. Each of those is one of their nodes, or a plain exponent."""

    op: Op
    operands: tuple[Any, ...]

    @property
    def inputs(self) -> tuple[float, ...]:
        """The operands' numbers."""
        return tuple(float(operand if is_number(operand) else operand.data) for operand in self.operands)

    def derivative_by(self, child: object) -> float:
        """The right local derivative by one of their nodes, which may be an operand more than once."""
        paths = zip(self.operands, self.op.rule(*self.inputs))
        return sum(derivative for operand, derivative in paths if operand is child)


class ForeignNode:
    """One of their nodes. Nothing here changes it."""

    def __init__(self, node: Any) -> None:
        if not is_number(node.data):
            raise TypeError(f"a node has to hold one number, but the .data of this one is {type(node.data).__name__}")
        self.node, self.data, self.grad = node, float(node.data), float(node.grad or 0.0)
        self._closure, self._local_grads = getattr(node, "_backward", None), _first(node, _LOCAL_GRADS)
        self._variables = variables_of(self._closure)
        self.children = self._ordered(_first(node, _CHILDREN) or ())
        self._distinct = list({id(child): child for child in self.children}.values())

    def _ordered(self, children: Any) -> list[Any]:
        """A set has lost their order, but the closure still knows which is `self`."""
        if not isinstance(children, set | frozenset):
            return list(children)
        return sorted(children, key=lambda child: (child is not self._variables.get("self"), child.data))

    @property
    def name(self) -> str:
        """Its op's name, or failing that the name of the method that made its closure."""
        method = re.search(r"(\w+)\.<locals>\.[^.]+$", getattr(self._closure, "__qualname__", ""))
        return str(_first(self.node, _OP) or (method[1].strip("_") if method and method[1] != "__init__" else ""))

    def sent_to(self, child: object, gradient: float = 1.0, start: float = 0.0) -> float | None:
        """The child's gradient after their step, from `start`. It is None if they have no step that we can take."""
        if self._local_grads is not None:
            return start + sum(
                gradient * local for each, local in zip(self.children, self._local_grads) if each is child
            )
        if callable(self._closure):
            with suppress(Exception):  # a step that fails tells us nothing, and the graph can still be drawn
                after = gradients_sent(self._closure, self.node, self._distinct, gradient, start)
                return next(float(total) for each, total in zip(self._distinct, after) if each is child)
        return None

    def recognise(self) -> Reading | None:
        """Which of our ops it is, if its name or its numbers leave no doubt."""
        fitting = [reading for reading in self._readings() if agree(reading.op.forward(*reading.inputs), self.data)]
        if self.name:
            return next((reading for reading in fitting if self._is_called(reading.op)), None)
        for reading in fitting:
            if all(agree(reading.derivative_by(child), self.sent_to(child) or 0.0) for child in self._distinct):
                return reading
        # Their derivatives fit none. That is their mistake only if the result cannot be some other op's by chance.
        is_telling = self.data not in (0, 1, -1, *(child.data for child in self.children))
        return fitting[0] if len(fitting) == 1 and is_telling else None

    def as_written(self) -> Reading:
        """The op that it is if we take their local derivatives on trust."""
        inputs = [float(child.data) for child in self._distinct]
        derivatives = [self.sent_to(child) or OFF for child in self._distinct]
        return Reading(KnownDerivatives(self.name or "op", self.data, inputs, derivatives).as_op(), (*self._distinct,))

    def can_be_trusted(self) -> bool:
        """Whether `as_written` has real derivatives. If a `*` is not its operands' product, one has changed since."""
        is_stale = len(self.children) == 2 and any(map(self._is_called, _BINARY))
        is_stale = is_stale or (len(self.children) == 1 and any(map(self._is_called, (rules.POWER, *_UNARY[:-1]))))
        return not is_stale and self.sent_to(self.children[0]) is not None

    def _is_called(self, op: Op) -> bool:
        name = self.name.lower().strip()
        name = re.sub(r"^(\*\*|\^|pow)\W*[\d.].*", r"\1", name)  # micrograd's `**2`
        return op.name == _OTHER_NAMES.get(name, name) or (
            op is rules.NEGATE and name == "-" and len(self.children) == 1
        )

    def _readings(self) -> Iterator[Reading]:
        if len(self.children) == 2:
            a, b = self.children
            yield from (Reading(op, (a, b)) for op in _BINARY)
            if a is not b:
                yield from (Reading(op, (b, a)) for op in _BINARY[2:])
        elif len(self.children) == 1:
            (x,) = self.children
            yield from (Reading(op, (x,)) for op in _UNARY)
            yield from (Reading(rules.POWER, (x, exponent)) for exponent in self._exponents(float(x.data)))
            if self.name:  # a set holds the operands of `x * x` only once
                yield from (Reading(op, (x, x)) for op in _BINARY)

    def _exponents(self, base: float) -> list[float]:
        """If this is a power, its exponent is in the name or the closure, or follows from the numbers."""
        found = [*re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", self.name), *filter(is_number, self._variables.values())]
        if not self.name or self._is_called(rules.POWER):
            with suppress(ValueError, ZeroDivisionError, OverflowError):
                if abs(base) == 1:
                    estimate = (self.sent_to(self.children[0]) or 0.0) * base / self.data
                else:
                    estimate = math.log(abs(self.data)) / math.log(abs(base))
                if round(2 * estimate) not in (0, 2):  # any number is some power of another, so only halves count
                    found.append(round(2 * estimate) / 2)
        return list(dict.fromkeys(map(float, found)))
