"""Runs the engine's rules on a trace's symbols. There is no calculus here, only how terms are multiplied and added."""

import math
from enum import Enum, auto

import numpy as np

from ... import rules
from ...core.cuts import Cuts
from ...core.numbers import Number
from ...core.op import LocalDerivatives
from ...core.primitives import LOGICAL, Primitive
from ...ops import choices, sums
from ...value import Value
from ..ir.program import AFTER, ROW, Leaf, Matrix, Operation, Outputs, Program, Term, unpair
from .symbols import Symbol, position_of
from .tracing import Trace

ADD, MUL, WHERE, MEAN = Primitive.ADD, Primitive.MUL, Primitive.WHERE, Matrix.MEAN


class Guard(Enum):
    """Which products are tested, so that a cut path sends nothing back even through a slope of inf or NaN.

    That hardly ever matters, so running code starts with NONE. If it did matter, the gradient comes out as NaN,
    and ALL takes over. Printed source has no second try, and guards the RISKY slopes.
    """

    NONE = auto()
    ALL = auto()
    RISKY = auto()

    __hash__ = object.__hash__


class Builder:
    """Gradients are held as bare positions. Unless it `averages`, each row has gradients of its own."""

    def __init__(self, trace: Trace, guard: Guard, averages: bool = True) -> None:
        self.trace, self.recording, self._averages = trace, trace.recording, averages
        self.guards_all, self.guards_risky = guard is Guard.ALL, guard is Guard.RISKY
        self.zero, self.one = trace.zero, trace.one
        self.operations, self.constants = self.recording.operations, self.recording.constants
        self.emit = self.recording.emit
        self.gradient_of: dict[int, int] = {}
        self._per_row: set[Value] = set()
        self._factors: set[int] = set()
        self._risky: list[bool] = []
        self._masks_data = False
        self._cuts: Cuts[Value] = Cuts([], [])

    def program(self, outputs: Outputs) -> Program:
        """Everything recorded so far, with these outputs."""
        trace = self.trace
        inputs = [] if trace.has_rows else list(self.recording.columns)
        shapes = [argument.shape for argument in trace.arguments] + [(trace.draw_count,)] * bool(trace.draw_count)
        captured = [*(symbol.position for symbol in trace.captured.values()), *trace.lifted, *inputs]
        is_computed = np.ones(len(self.operations), bool)
        is_computed[: len(trace.parameters)] = is_computed[captured] = False
        for start, width in self.recording.blocks.items():
            is_computed[start + 1 : start + width] = False
        return Program(
            operations=self.operations[:],
            order=np.flatnonzero(is_computed).tolist(),
            outputs=outputs,
            parameter_count=len(trace.parameters),
            captured=captured,
            constants=dict(self.constants),
            columns=self.recording.columns if trace.has_rows else {},
            row_shapes=tuple(shapes) if trace.has_rows else (),
            zero=self.zero,
            one=self.one,
            blocks=dict(self.recording.blocks),
        )

    def weight(self, padded: bool) -> int:
        """What a row counts for in a mean."""
        return self.recording.leaf(Leaf.PRESENT, ROW) if padded and self.trace.has_rows else self.one

    def alarm(self) -> int:
        """A number that is 0 if every row passes the function's checks on its input, otherwise NaN."""
        if not self.recording.requirements:
            return self.zero
        passed, *others = dict.fromkeys(self.recording.requirements)
        for requirement in others:
            passed = self.emit(Primitive.AND, (passed, requirement))
        alarm = self.emit(WHERE, (passed, self.zero, self.recording.constant(math.nan)))
        return self.averaged([(alarm, self.one)])

    def survey(self, nodes: list[Value]) -> None:
        """Note which nodes differ from row to row, and so have a gradient for each row."""
        if self.trace.has_rows and self._averages:
            for node in nodes:
                number = node._data
                is_row = type(number) is Symbol and self.operations[number.position].stage is ROW
                if is_row or not self._per_row.isdisjoint(node.operands):
                    self._per_row.add(node)
        if self.guards_all or self.guards_risky:
            self._cuts = Cuts(nodes, self.trace.parameters, self.trace.inputs_of)
        self._masks_data = self.guards_risky and any(node.op is choices.WHERE for node in nodes)

    def slopes_of(self, node: Value) -> LocalDerivatives:
        """The rule of `node`, on symbols."""
        assert node.op is not None
        inputs = self.trace.inputs_of(node)
        if (self.guards_all or self.guards_risky) and node.op in (rules.MULTIPLY, sums.DOT):
            self._factors.update(position_of(number, self.recording) for number in inputs)
        # A test on every datum would keep printed source from having matrix products, so there inf × 0 is NaN.
        return (
            self._cuts.derivatives(node)
            if self.guards_all and node in self._cuts.below_poles
            else node.op.rule(*inputs)
        )

    def add_up(self, node: Value, terms: list[tuple[int, Number]]) -> int:
        """The gradient of `node`, from the (gradient, slope) pairs that reached it."""
        is_shared, first_new, zero = self._averages and node not in self._per_row, len(self.operations), self.zero
        products = []
        for gradient, slope in terms:
            if gradient != zero:
                products.append(self._term(gradient, position_of(slope, self.recording), is_shared))
        gradient = self.averaged(products) if is_shared and self.trace.has_rows else self.sum(products)
        if (self.guards_all or self.guards_risky) and (doubt := self._cuts.is_at_a_pole(node)) is not False:
            gradient = self._unknown_if_zero(gradient, position_of(doubt, self.recording), is_shared)
        if self.guards_risky and isinstance(number := self.trace.number_of(node), Symbol):
            for position in gradient, *range(first_new, len(self.operations)):
                if position == gradient or self.operations[position].kind is MEAN:
                    self.gradient_of.setdefault(position, number.position)
        return gradient

    def _unknown_if_zero(self, gradient: int, doubt: int, is_shared: bool) -> int:
        doubt = self.averaged([(doubt, self.one)]) if is_shared else doubt  # on any row
        is_unknown = self.emit(Primitive.AND, (doubt, self.emit(Primitive.EQ, (gradient, self.zero))))
        return self.emit(WHERE, (is_unknown, self.recording.constant(math.nan), gradient))

    def averaged(self, terms: list[Term]) -> int:
        """The mean over the rows of a sum of products."""
        operations, one = self.operations, self.one
        per_row, others = [], []
        for a, b in terms:
            if operations[a].stage is not ROW:
                a, b = b, a
            if operations[a].stage is not ROW:
                others.append((a, b))
            elif operations[b].stage is ROW or b == one:
                per_row.append((a, b))
            elif b != self.zero:
                others.append((self.emit(MEAN, (a, one), AFTER), b))
        if per_row:
            mean = self.emit(MEAN, unpair(per_row), AFTER)
            if not others:
                return mean
            others.insert(0, (mean, one))
        return self.sum(others)

    def _term(self, gradient: int, slope: int, is_shared: bool) -> Term:
        """gradient × slope as two factors, left unmultiplied so that it can join a matrix product."""
        operation = self.operations[slope]
        if slope in self.constants and math.isfinite(self.constants[slope]):
            return gradient, slope
        if operation.kind in LOGICAL:
            if operation.kind is Primitive.EQ and is_shared and not self.guards_all:
                return gradient, slope  # a lookup in a table: its gradient is a one-hot matrix product
            if self.guards_risky and not self._is_risky(gradient):
                return self.sum([(gradient, slope)]), self.one  # in NumPy, far quicker than `where`
            return self.emit(WHERE, (slope, gradient, self.zero)), self.one
        if slope in self.recording.switches:  # a switch cuts even an infinite gradient
            condition, *branches = operation.arguments
            products = [self.sum([self._term(gradient, branch, False)]) for branch in branches]
            return self.emit(WHERE, (condition, *products)), self.one
        if gradient == self.one or not (self.guards_all or (self.guards_risky and self._is_risky(slope))):
            return gradient, slope
        if slope in self._factors:
            # A product with such a factor is not finite, so if the result is, the gradient here must be 0.
            return gradient, self.emit(Primitive.FINITE, (slope,))
        return self.emit(Primitive.GATE, (gradient, slope)), self.one

    def sum(self, terms: list[Term]) -> int:
        """A sum of products, without the terms and factors that change nothing."""
        zero, one = self.zero, self.one
        if len(terms) > 3 and len(terms := [term for term in terms if zero not in term]) > 3:
            return self.emit(Primitive.DOT, unpair(terms))
        total = zero
        for a, b in terms:
            if a != zero != b:
                product = a if b == one else b if a == one else self._fold(MUL, a, b)
                total = product if total == zero else self._fold(ADD, total, product)
        return total

    def _fold(self, kind: Primitive, a: int, b: int) -> int:
        if a in self.constants and b in self.constants:
            return self.recording.constant(kind.on_floats(self.constants[a], self.constants[b]))
        return self.emit(kind, (a, b))

    def _is_risky(self, position: int) -> bool:
        """Whether the number there can be inf or NaN, short of a sum or a product overflowing."""
        risky = self._risky
        for operation in self.operations[len(risky) : position + 1]:
            if operation.kind is Leaf.CONSTANT:
                risky.append(not math.isfinite(self.constants[len(risky)]))
            elif operation.kind in LOGICAL:
                risky.append(False)
            elif operation.kind is Leaf.COLUMN:
                risky.append(self._masks_data)  # cg.where may be there to step round missing data
            else:
                risky.append(self._can_fail(operation) or any(risky[argument] for argument in operation.arguments))
        return risky[position]

    def _can_fail(self, operation: Operation) -> bool:
        kind = operation.kind
        if kind in (Primitive.DIV, Primitive.POW):
            constant = self.constants.get(operation.arguments[1], math.nan)
            if math.isfinite(constant):
                return constant == 0 if kind is Primitive.DIV else not (constant > 0 and constant.is_integer())
        return isinstance(kind, Primitive) and kind.can_fail
