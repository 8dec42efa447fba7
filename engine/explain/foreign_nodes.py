"""Reads one node of someone else's engine, and works out which of our ops it is.

micrograd's node has its op's name and a `_backward` closure. microgpt's has only its local derivatives, so there the
numbers have to tell: 6 from 2 and 3, with the local derivatives 3 and 2, is a product.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from .. import rules
from ..core.arithmetic import power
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
_METHODS = {
    "+": "__add__", "-": "__sub__", "*": "__mul__", "/": "__truediv__", "**": "__pow__", "neg": "__neg__",
}  # fmt: skip


def is_foreign(thing: object) -> bool:
    """Whether it has the shape of micrograd's or microgpt's node. Ours have that shape too."""
    return hasattr(thing, "grad") and hasattr(thing, "data") and _first(thing, _CHILDREN) is not None


def children_of(node: object) -> Any:
    """The operands of one of their nodes."""
    return _first(node, _CHILDREN) or ()


def _first(node: object, names: Sequence[str]) -> Any:
    return next((getattr(node, name) for name in names if hasattr(node, name)), None)


def agree(a: float, b: float) -> bool:
    """Whether two numbers differ by no more than rounding, in float32 too."""
    return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-12)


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
        self.children = self._ordered(children_of(node))
        self.is_stale = False  # whether its name says one op, and its numbers another
        self._distinct = list({id(child): child for child in self.children}.values())

    def _ordered(self, children: Any) -> list[Any]:
        """A set has lost their order, but the closure still knows which is `self`."""
        if not isinstance(children, set | frozenset):
            return list(children)
        return sorted(children, key=lambda child: (child is not self._variables.get("self"), child.data))

    @cached_property
    def name(self) -> str:
        """Its op's name, or failing that the name of the method that made its closure."""
        method = re.search(r"(\w+)\.<locals>\.[^.]+$", getattr(self._closure, "__qualname__", ""))
        if op := _first(self.node, _OP):  # it may be a function, a class or an object of one
            return op if isinstance(op, str) else getattr(op, "__name__", getattr(op, "name", type(op).__name__))
        return method[1].strip("_") if method and method[1] != "__init__" else ""

    def sent_to(self, child: object, gradient: float = 1.0, start: float = 0.0) -> float | None:
        """The child's gradient after their step, from `start`. It is None if they have no step that we can take."""
        if self._local_grads is not None:
            paths = zip(self.children, self._local_grads)
            return start + sum(gradient * local for each, local in paths if each is child)
        if callable(self._closure):
            with suppress(Exception):  # a step that fails tells us nothing, and the graph can still be drawn
                after = gradients_sent(self._closure, self.node, self._distinct, gradient, start)
                return next(float(total) for each, total in zip(self._distinct, after) if each is child)
        return None

    def recognise(self) -> Reading | None:
        """Which of our ops it is, if its name or its numbers leave no doubt."""
        readings = [reading for reading in self._readings() if not self.name or self._is_called(reading.op)]
        fitting = [reading for reading in readings if agree(reading.op.forward(*reading.inputs), self.data)]
        self.is_stale = bool(self.name and readings and not fitting)
        if self.sent_to(self.children[0]) is not None:
            for reading in fitting:
                if all(agree(reading.derivative_by(child), self.sent_to(child) or 0.0) for child in self._distinct):
                    return reading
        if self.name or self._local_grads is None:
            return fitting[0] if len(fitting) == 1 or (fitting and self.name) else None
        # Their derivatives fit no op. That is a mistake in the op only if the node really comes from that op of theirs.
        return next(filter(self._is_made_by, fitting), None)

    def _is_made_by(self, reading: Reading) -> bool:
        """Whether their own op, on new nodes with the same numbers, gives a node like this one."""
        with suppress(Exception):  # they may have no such op
            new = {id(child): type(self.node)(child.data) for child in self._distinct}
            first, *others = (new.get(id(part), part) for part in reading.operands)
            remade = getattr(first, _METHODS.get(reading.op.name, reading.op.name))(*others)
            return tuple(_first(remade, _LOCAL_GRADS)) == tuple(self._local_grads)
        return False

    def as_written(self) -> Reading:
        """The op that it is if we take their local derivatives on trust."""
        inputs = [float(child.data) for child in self._distinct]
        derivatives = [self.sent_to(child) for child in self._distinct]
        if None in derivatives:
            raise TypeError(
                f"cannot tell the derivatives of the op {self.name!r} that made {self.data:g} from {inputs}. "
                "Give its node a working `_backward`, or `_local_grads`, or an `_op` such as '*' or 'tanh'."
            )
        rule = KnownDerivatives(self.name or "op", self.data, inputs, [derivative or OFF for derivative in derivatives])
        return Reading(rule.as_op(), tuple(self._distinct))

    def _is_called(self, op: Op) -> bool:
        name = self.name.lower().strip()
        name = re.sub(r"^(\*\*|\^|pow)\W*[\d.].*", r"\1", name)  # micrograd's `**2`
        is_a_minus_sign = op is rules.NEGATE and name == "-" and len(self.children) == 1
        return is_a_minus_sign or op.name == _OTHER_NAMES.get(name, name)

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
            if self.name or len(self._local_grads or ()) == 2:  # a set holds the operands of `x * x` only once
                yield from (Reading(op, (x, x)) for op in _BINARY[:-1])

    def _exponents(self, base: float) -> list[float]:
        """If this is a power, its exponent is in the name or the closure, or follows from the numbers."""
        if in_the_name := re.search(r"-?\d+\.?\d*(?:e-?\d+)?", self.name):
            return [float(in_the_name[0])]
        found = [float(number) for number in self._variables.values() if is_number(number)]
        if any(agree(power(base, exponent), self.data) for exponent in found):
            return found
        if not self.name or self._is_called(rules.POWER):
            with suppress(ValueError, ZeroDivisionError, OverflowError):
                if abs(base) == 1:
                    estimate = (self.sent_to(self.children[0]) or 0.0) * base / self.data
                else:
                    estimate = math.log(abs(self.data)) / math.log(abs(base))
                # Any number is some power of another, so only halves count. A copy or a 1 is no sign of a power.
                if self.name or round(2 * estimate) not in (0, 2):
                    found.append(round(2 * estimate) / 2)
        return found
