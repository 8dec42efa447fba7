"""Runs the engine's rules on a trace's symbols. There is no calculus here, only how terms are multiplied and added.

`pull_back` walks the graph. It asks `derivatives_of` for a node's local derivatives, and `add_up` for the sum of the
(gradient × local derivative) terms that reach a node. For `w * x`, where `w` is shared by all rows, the one term that
reaches `w` is (g, x), and its gradient is the mean of g × x over the rows. Products are left unmultiplied for as long
as possible, so that such means can later join into matrix products.
"""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import Enum, auto

import numpy as np

from ... import rules
from ...core.cuts import Cuts
from ...core.numbers import Number
from ...core.op import LocalDerivatives
from ...core.passes import StepPass, in_steps, pull_back, push_forward
from ...core.primitives import LOGICAL, Primitive
from ...ops import choices, sums
from ...value import Value, as_value
from ..ir.loops import free_variables
from ..ir.program import AFTER, ROW, Leaf, Matrix, Operation, Outputs, Program, unpair
from .lookups import LookupNode, TableNode
from .symbols import Symbol, position_of
from .tracing import Trace

ADD, MUL, WHERE, MEAN = Primitive.ADD, Primitive.MUL, Primitive.WHERE, Matrix.MEAN

Factors = tuple[int, int]  # the positions of a product's two factors


class Guard(Enum):
    """Which products are tested, so that a cut path sends nothing back even through a local derivative of inf or NaN.

    That hardly ever matters, so running code starts with NONE. If it did matter, the gradient comes out as NaN, and ALL
    takes over. Printed source has no second try, so it guards the RISKY derivatives: those that can be inf or NaN.
    """

    NONE = auto()
    ALL = auto()
    RISKY = auto()

    __hash__ = object.__hash__


class Builder:
    """Adds derivatives to a trace's recording, as positions. Unless it `averages`, each row has its own gradient."""

    def __init__(self, trace: Trace, guard: Guard, averages: bool = True) -> None:
        self.trace, self.recording, self._averages = trace, trace.recording, averages
        self.guards_all, self.guards_risky = guard is Guard.ALL, guard is Guard.RISKY
        self._is_guarded = guard is not Guard.NONE
        self.zero, self.one = trace.zero, trace.one
        self.operations, self.constants = self.recording.operations, self.recording.constants
        self.emit = self.recording.emit
        self.gradient_of: dict[int, int] = {}
        self._per_row: set[Value] = set()  # the nodes that have a gradient for each row
        self._factors: set[int] = set()  # the numbers that the forward pass multiplies by
        self._risky: list[bool] = []  # `_is_risky` for each position so far
        self._masks_data = False
        self._known_derivatives: dict[Value, LocalDerivatives] | None = None
        self._cuts: Cuts[Value] = Cuts([], [])

    def program(self, outputs: Outputs) -> Program:
        """Everything recorded so far, with these outputs."""
        trace = self.trace
        inputs = [] if trace.has_rows else list(self.recording.columns)
        shapes = [argument.shape for argument in trace.arguments]
        if trace.draw_count:
            shapes.append((trace.draw_count,))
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
            has_loops=self.recording.has_loops,
            tables=self.recording.tables,
        )

    def weight(self, padded: bool) -> int:
        """What a row counts for in a mean."""
        return self.recording.leaf(Leaf.PRESENT, ROW) if padded and self.trace.has_rows else self.one

    def alarm(self) -> int:
        """A number that is 0 if every row passes the function's checks on its input, otherwise NaN."""
        requirements = list(dict.fromkeys(self.recording.requirements))
        if self.recording.has_loops:  # a step's own checks are in its state, and those of its rules only repeat them
            free = free_variables(self.operations)
            requirements = [requirement for requirement in requirements if not free[requirement]]
        if not requirements:
            return self.zero
        passed, *others = requirements
        for requirement in others:
            passed = self.emit(Primitive.AND, (passed, requirement))
        alarm = self.emit(WHERE, (passed, self.zero, self.recording.constant(math.nan)))
        return self.averaged([(alarm, self.one)])

    def prepare(self, nodes: list[Value]) -> None:
        """Get ready for a pass over these nodes: note which differ from row to row, and where paths may be cut."""
        if self.trace.has_rows and self._averages:
            for node in nodes:
                number = node._data
                is_row = type(number) is Symbol and self.operations[number.position].stage is ROW
                if is_row or not self._per_row.isdisjoint(node.operands):
                    self._per_row.add(node)
        if self._is_guarded:
            self._cuts = Cuts(nodes, self.trace.parameters, self.trace.inputs_of)
        if self.guards_risky:
            self._masks_data |= any(node.op is choices.WHERE for node in (*nodes, *in_steps(nodes)))

    def pull_back(self, nodes: list[Value], sources: Sequence[Value], seeds: list[tuple[Value, int]]) -> list[int]:
        """The gradient of each source. The builder has to be prepared for these nodes."""
        return pull_back(nodes, sources, seeds, self.derivatives_of, self.add_up, steps=self.back_through_steps)

    def push_forward(self, nodes: list[Value], seeds: dict[Value, int]) -> dict[Value, int]:
        """The tangent of each node that moves."""
        return push_forward(nodes, seeds, self.derivatives_of, self.add_up, self._steps(self.push_forward))

    @property
    def back_through_steps(self) -> StepPass:
        """How `pull_back` goes through a loop."""

        def run(nodes: list[Value], sources: Sequence[Value], seeds: list[tuple[Value, int]]) -> list[int]:
            inner = copy.copy(self)  # which has the step's own cuts
            inner.prepare(nodes)
            return inner.pull_back(nodes, sources, seeds)

        return self._steps(run)

    def _steps(self, run: Callable[..., object]) -> StepPass:
        recording = self.recording
        return StepPass(
            name=None,
            run=run,
            lift=lambda position: as_value(Symbol(recording, position)),
            lower=lambda node: position_of(node._data, recording),
            scatter=self.scatter,
        )

    def scatter(self, table: TableNode, terms: list[tuple[int, LookupNode]]) -> range | None:
        """The gradients of a table's entries, from those of its lookups. None unless they are means over the rows."""
        if not self._averages or table in self._per_row:
            return None
        rows: defaultdict[int, list[int]] = defaultdict(lambda: [self.zero] * table.width)  # for each index
        for gradient, lookup in terms:
            row = rows[lookup.index.position]
            row[lookup.column] = self.sum([(row[lookup.column], self.one), (gradient, self.one)])
        arguments = [position_of(table._data, self.recording)]
        for index, row in sorted(rows.items()):
            arguments += index, *row
        return self.recording.scatter(tuple(arguments))

    def remember_derivatives(self) -> None:
        """Apply each node's rule only once from now on, since several passes are to come."""
        self._known_derivatives = {}

    def derivatives_of(self, node: Value) -> LocalDerivatives:
        """The local derivatives of `node`, from its rule on symbols."""
        assert node.op is not None
        if self._known_derivatives and node in self._known_derivatives:
            return self._known_derivatives[node]
        inputs = self.trace.inputs_of(node)
        if self._is_guarded and node.op in (rules.MULTIPLY, sums.DOT):
            self._factors.update(position_of(number, self.recording) for number in inputs)
        # A test on every number of the row would keep printed source from having matrix products, so it has none.
        if self.guards_all and node in self._cuts.below_poles:
            return self._cuts.derivatives(node)
        derivatives = node.op.rule(*inputs)
        if self._known_derivatives is not None:
            self._known_derivatives[node] = derivatives
        return derivatives

    def add_up(self, node: Value, terms: list[tuple[int, Number]]) -> int:
        """The gradient of `node`, from the (gradient, local derivative) pairs that reached it."""
        if len(terms) == 1 and not self._is_guarded and self.operations[terms[0][0]].kind is Matrix.SCATTERED:
            gradient, derivative = terms[0]
            if type(derivative) is float and derivative == 1:  # a shortcut for each of a table's many entries
                return gradient
        is_shared = self._averages and node not in self._per_row
        first_new, zero = len(self.operations), self.zero
        products = []
        for gradient, derivative in terms:
            if gradient != zero:
                products.append(self._product(gradient, position_of(derivative, self.recording), is_shared))
        gradient = self.averaged(products) if is_shared and self.trace.has_rows else self.sum(products)
        doubt = self._is_guarded and self._cuts.is_at_a_pole(node)
        if doubt is not False:
            gradient = self._unknown_if_zero(gradient, position_of(doubt, self.recording), is_shared)
        if self.guards_risky:  # printed source names a gradient after the number that it belongs to
            number = self.trace.number_of(node)
            if isinstance(number, Symbol):
                means = (at for at in range(first_new, len(self.operations)) if self.operations[at].kind is MEAN)
                for position in gradient, *means:
                    self.gradient_of.setdefault(position, number.position)
        return gradient

    def _unknown_if_zero(self, gradient: int, doubt: int, is_shared: bool) -> int:
        """A gradient of 0 at a pole says nothing about the true derivative, so it becomes NaN where `doubt` holds."""
        doubt = self.averaged([(doubt, self.one)]) if is_shared else doubt  # on any row
        is_unknown = self.emit(Primitive.AND, (doubt, self.emit(Primitive.EQ, (gradient, self.zero))))
        return self.emit(WHERE, (is_unknown, self.recording.constant(math.nan), gradient))

    def averaged(self, terms: list[Factors]) -> int:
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

    def _product(self, gradient: int, derivative: int, is_shared: bool) -> Factors:
        """gradient × derivative as two factors, left unmultiplied so that it can join a matrix product."""
        operation = self.operations[derivative]
        if derivative in self.constants and math.isfinite(self.constants[derivative]):
            return gradient, derivative
        if operation.kind in LOGICAL:
            if operation.kind is Primitive.EQ and is_shared and not self.guards_all:
                return gradient, derivative  # a lookup in a table: its gradient is a one-hot matrix product
            if self.guards_risky and not self._is_risky(gradient):
                return self.sum([(gradient, derivative)]), self.one  # in NumPy, far quicker than `where`
            return self.emit(WHERE, (derivative, gradient, self.zero)), self.one
        if derivative in self.recording.switches:  # a switch cuts even an infinite gradient
            condition, *branches = operation.arguments
            products = [self.sum([self._product(gradient, branch, False)]) for branch in branches]
            return self.emit(WHERE, (condition, *products)), self.one
        if gradient == self.one or not (self.guards_all or (self.guards_risky and self._is_risky(derivative))):
            return gradient, derivative
        if derivative in self._factors:
            # A product with such a factor is not finite, so if the result is, the gradient here must be 0.
            return gradient, self.emit(Primitive.FINITE, (derivative,))
        return self.emit(Primitive.GATE, (gradient, derivative)), self.one

    def sum(self, terms: list[Factors]) -> int:
        """A sum of products, without the terms and factors that change nothing."""
        zero, one = self.zero, self.one
        if len(terms) > 3:
            terms = [term for term in terms if zero not in term]
            if len(terms) > 3:
                return self.emit(Primitive.DOT, unpair(terms))
        total = zero
        for a, b in terms:
            if a == zero or b == zero:
                continue
            if a == one:
                a, b = b, a
            product = a if b == one else self._fold(MUL, a, b)
            total = product if total == zero else self._fold(ADD, total, product)
        return total

    def _fold(self, kind: Primitive, a: int, b: int) -> int:
        """The position of this operation, which is worked out now if both arguments are constants."""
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
            elif operation.kind in (Leaf.COLUMN, Leaf.VARIABLE):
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
