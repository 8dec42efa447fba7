"""Finishes a trace into a program: its results for each row, or their mean and its gradient.

There is no calculus here. The engine's rules and `chain_rule` run on symbols, and this module only decides
how each gradient's terms are multiplied and added.
"""

import math
from dataclasses import replace
from typing import Literal

from ..backward import forward_order
from ..primitives import Number
from ..rules import DOT, MULTIPLY, WHERE
from ..shadow import pull_back
from ..value import Value
from .program import AFTER, LOGICAL, ROW, Program, unpair
from .symbols import Symbol, is_finite
from .tracing import Trace

# A gradient of 0 must send nothing back, even through a slope of inf or NaN. That takes a test on every
# product, and hardly ever matters. Native code therefore starts with "none": if it did matter, the gradient
# comes out as NaN, and "all" takes over. Printed source has no second try, and guards the "risky" slopes.
Guard = Literal["none", "all", "risky"]

_CAN_FAIL = frozenset({"div", "pow", "log", "log1p", "sqrt", "acos", "exp", "expm1"})


def forward_program(trace: Trace) -> Program:
    """The program that gives the function's results for each row."""
    builder = _Builder(trace, "none")
    if trace.row_shapes:
        return builder.program((builder.alarm(),), per_row=tuple(trace.outputs))
    return builder.program((builder.alarm(), *trace.outputs))


def gradient_program(trace: Trace, guard: Guard, *, padded: bool) -> Program:
    """The program that gives the function's mean over the rows, and the gradient of that mean.

    If `padded`, the back end works on whole blocks of rows, and the padding must count for nothing.
    """
    if len(trace.results) != 1:
        raise ValueError(
            f"a gradient needs one number for each row, such as a loss, but the function gives {len(trace.results)}"
        )
    builder = _Builder(trace, guard)
    recording = trace.recording
    weight = recording.leaf("present", ROW) if padded and trace.row_shapes else builder.one
    mean = builder.averaged([(weight, trace.outputs[0])])
    alarm = builder.alarm()
    nodes = forward_order(trace.results[0])
    builder.survey(nodes)
    gradient = pull_back(nodes, trace.parameters, weight, builder.inputs_of, builder.add_up)
    program = builder.program((alarm, mean, *gradient))
    if guard != "risky":
        return program
    numbers = ((trace.number_of(node), node.label) for node in nodes if node.label)
    labels = {number.position: label for number, label in numbers if isinstance(number, Symbol)}
    labels.update((position, value.label) for position, value in enumerate(trace.parameters) if value.label)
    labels.update((symbol.position, value.label) for value, symbol in trace.captured.items() if value.label)
    return replace(program, labels=labels, gradient_of=builder.gradient_of)


class _Builder:
    """Gradients are held as bare positions. Rules only ever see them through `chain_rule`'s product."""

    def __init__(self, trace: Trace, guard: Guard) -> None:
        self.trace, self.guard, self.recording = trace, guard, trace.recording
        self.zero, self.one = self.recording.position(0.0), self.recording.position(1.0)
        self.stages, self.emit = self.recording.stages, self.recording.emit
        self.gradient_of: dict[int, int] = {}
        self._per_row: set[Value] = set()
        self._factors: set[int] = set()
        self._risky: list[bool] = []
        self._masks_data = False

    def program(self, totals: tuple[int, ...], per_row: tuple[int, ...] = ()) -> Program:
        """Everything recorded so far, with these results."""
        trace, recording = self.trace, self.recording
        return Program(
            recording.operations[:],
            recording.stages[:],
            recording.details,
            len(trace.parameters),
            [symbol.position for symbol in trace.captured.values()],
            tuple(trace.row_shapes.values()),
            self.zero,
            self.one,
            per_row,
            totals,
        )

    def alarm(self) -> int:
        """A number that is 0 if every row passes the function's checks on its input, otherwise NaN."""
        requirements = self.recording.requirements
        if not requirements:
            return self.zero
        passed = requirements[0]
        for requirement in list(dict.fromkeys(requirements))[1:]:
            passed = self.emit("and", (passed, requirement))
        alarm = self.emit("where", (passed, self.zero, self.recording.position(math.nan)))
        return self.averaged([(alarm, self.one)])

    def survey(self, nodes: list[Value]) -> None:
        """Note which nodes differ from row to row, and so have a gradient for each row."""
        if self.trace.row_shapes:
            for node in nodes:
                number = node._data
                is_row = type(number) is Symbol and self.stages[number.position] == ROW
                if is_row or not self._per_row.isdisjoint(node.operands):
                    self._per_row.add(node)
        self._masks_data = self.guard == "risky" and any(node.op is WHERE for node in nodes)

    def inputs_of(self, node: Value) -> tuple[Number, ...]:
        """The symbols for the rule of `node`."""
        inputs = self.trace.inputs_of(node)
        if self.guard != "none" and node.op in (MULTIPLY, DOT):
            self._factors.update(map(self.recording.position, inputs))
        return inputs

    def add_up(self, node: Value, terms: list[tuple[int, Number]]) -> int:
        """The gradient of `node`, from the (gradient, slope) pairs that reached it."""
        is_shared, first_new, zero = node not in self._per_row, len(self.stages), self.zero
        products = []
        for gradient, slope in terms:
            if gradient != zero:
                products.append(self._term(gradient, slope, is_shared))
        gradient = self.averaged(products) if is_shared and self.trace.row_shapes else self._sum(products)
        if self.guard == "risky" and isinstance(number := self.trace.number_of(node), Symbol):
            for position in gradient, *range(first_new, len(self.stages)):
                if position == gradient or self.recording.operations[position][0] == "mean":
                    self.gradient_of.setdefault(position, number.position)
        return gradient

    def averaged(self, terms: list[tuple[int, int]]) -> int:
        """The mean over the rows of a sum of products."""
        stages, one = self.stages, self.one
        per_row, others = [], []
        for a, b in terms:
            if stages[a] != ROW:
                a, b = b, a
            if stages[a] != ROW:
                others.append((a, b))
            elif stages[b] == ROW or b == one:
                per_row.append((a, b))
            elif b != self.zero:
                others.append((self.emit("mean", (a, one), AFTER), b))
        if per_row:
            mean = self.emit("mean", unpair(per_row), AFTER)
            if not others:
                return mean
            others.insert(0, (mean, one))
        return self._sum(others)

    def _term(self, gradient: int, slope: Number, is_shared: bool) -> tuple[int, int]:
        """gradient × slope as two factors, left unmultiplied so that it can join a matrix product."""
        recording = self.recording
        factor = recording.position(slope)
        kind, arguments = recording.operations[factor]
        if kind == "constant" and math.isfinite(recording.details[factor]):
            return gradient, factor
        if kind in LOGICAL:
            if kind == "eq" and is_shared and self.guard != "all":
                return gradient, factor  # a lookup in a table: its gradient is a one-hot matrix product
            if self.guard == "risky" and not self._is_risky(gradient):
                return self._sum([(gradient, factor)]), self.one  # in NumPy, far quicker than `where`
            return self.emit("where", (factor, gradient, self.zero)), self.one
        if factor in recording.switches:  # a switch cuts even an infinite gradient
            branches = [self._sum([self._term(gradient, Symbol(recording, branch), False)]) for branch in arguments[1:]]
            return self.emit("where", (arguments[0], *branches)), self.one
        if self.guard == "none" or gradient == self.one or (self.guard == "risky" and not self._is_risky(factor)):
            return gradient, factor
        if factor in self._factors:
            # A product with such a factor is not finite, so if the result is, the gradient here must be 0.
            return gradient, self.emit("finite", (factor,))
        return self.emit("gate", (gradient, factor)), self.one

    def _sum(self, terms: list[tuple[int, int]]) -> int:
        zero, one = self.zero, self.one
        if len(terms) > 3 and len(terms := [term for term in terms if zero not in term]) > 3:
            return self.emit("dot", unpair(terms))
        total = zero
        for a, b in terms:
            if a != zero != b:
                product = a if b == one else b if a == one else self._fold("mul", a, b)
                total = product if total == zero else self._fold("add", total, product)
        return total

    def _fold(self, kind: str, a: int, b: int) -> int:
        recording = self.recording
        if recording.operations[a][0] == recording.operations[b][0] == "constant":
            x, y = recording.details[a], recording.details[b]
            return recording.position(x * y if kind == "mul" else x + y)
        return self.emit(kind, (a, b))

    def _is_risky(self, position: int) -> bool:
        """Whether the number there can be inf or NaN, short of a sum or a product overflowing."""
        recording, risky = self.recording, self._risky
        for kind, arguments in recording.operations[len(risky) : position + 1]:
            if kind == "constant":
                risky.append(not is_finite(recording, len(risky)))
            elif kind in LOGICAL:
                risky.append(False)
            elif kind == "column":
                risky.append(self._masks_data)  # cg.where may be there to step round missing data
            else:
                risky.append(self._can_fail(kind, arguments) or any(risky[argument] for argument in arguments))
        return risky[position]

    def _can_fail(self, kind: str, arguments: tuple[int, ...]) -> bool:
        if kind in ("div", "pow") and is_finite(self.recording, arguments[1]):
            constant = self.recording.details[arguments[1]]
            return constant == 0 if kind == "div" else not (constant > 0 and constant.is_integer())
        return kind in _CAN_FAIL
