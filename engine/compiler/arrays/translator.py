"""Translates each group of scalar operations into one statement on arrays.

A group's members are alike, so their arguments can be read as a table with a row for each member:

    %7 = mul %4 %0
    %8 = mul %5 %0      the first column is (%4, %5, %6), and the second is %0 throughout
    %9 = mul %6 %0

Each *column* becomes one operand. If %4 to %6 are the array `h` and %0 is a weight, the statement is `t = h * w`. An
array whose numbers depend on the row has the rows along its first axis, and the members along its last.
"""

import ast
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import islice

from ...core.primitives import LOGICAL, Primitive
from ..ir.program import ROW, Arguments, Gather, Kind, Leaf, Loop, Looping, Matrix, Operation, Program, Table, halves
from .code import Code, floats, rows, theta, variable, xp
from .gather import Array, Gatherer, Location
from .groups import Group, find_groups, split_means
from .loops import LoopTranslator
from .names import Names, shared_name
from .statements import Statement

# An operator accepts a Python float, but a function needs an array. A primitive that is in none of these tables is
# printed as the function of its name in `xp`.
_OPERATORS: dict[object, Callable[[Code, Code], Code]] = {
    Primitive.ADD: operator.add,
    Primitive.SUB: operator.sub,
    Primitive.MUL: operator.mul,
    Primitive.DIV: operator.truediv,
    Primitive.POW: operator.pow,
    Primitive.LT: operator.lt,
    Primitive.LE: operator.le,
    Primitive.EQ: Code.equals,
    Primitive.NE: Code.differs,
}
_ON_TRUTHS: dict[object, Callable[..., Code]] = {
    Primitive.AND: operator.and_,
    Primitive.OR: operator.or_,
    Primitive.NOT: operator.invert,
}
_FUNCTIONS: dict[object, Callable[..., Code]] = {
    Primitive.NEG: operator.neg,
    Primitive.MAX: xp.maximum,
    Primitive.MIN: xp.minimum,
    Primitive.GATE: lambda gate, factor: xp.where(gate.equals(0), 0.0, gate * factor),
    Primitive.FINITE: lambda x: xp.where(xp.isfinite(x), x, 0.0),
    Primitive.SECH_SQUARED: lambda x: xp.cosh(xp.minimum(xp.abs(x), variable("cosh_limit"))) ** -2.0,
}
_MOST_TERMS_WRITTEN_OUT = 4  # as a + b + c + d, and not as a call of `sum`
_REDUCTIONS = {Primitive.SUM: xp.sum, Primitive.MAX: variable("largest"), Primitive.MIN: variable("smallest")}


class Translator:
    """Holds the `statements` that compute a whole program. After that, `gather` can fetch any of its results."""

    def __init__(
        self, program: Program, data_names: Sequence[str], reserved: Sequence[str], is_for_people: bool
    ) -> None:
        self.program = program = split_means(program)
        self.operations, self.is_for_people = program.operations, is_for_people
        self.names, self.gather = Names(reserved), Gatherer(program)
        self.statements: list[Statement] = []
        self.section = "parameters"
        self._weights: dict[tuple[Arguments, ...], Code] = {}

        self.gather.store(Array("theta", (program.parameter_count,), False), range(program.parameter_count))
        self.gather.store(Array("captured", (len(program.captured),), False), program.captured)
        self.data_names = [
            self.names.new(name.upper() if shape and len(name) == 1 else name)  # by custom, a matrix x is X
            for name, shape in zip(data_names, program.row_shapes)
        ]
        for position, (index, offset) in program.columns.items():
            data = Array(self.data_names[index], program.row_shapes[index], True)
            self.gather.location[position] = Location(data, offset)

        groups = find_groups(program)
        layers = [group for group in groups if group.kind is Matrix.AFFINE and not group.is_backward]
        self._layer_numbers = {layer: number for number, layer in enumerate(layers)} if len(layers) > 1 else {}
        self._loops = LoopTranslator(self.gather, self.names, self.statements, groups, self.array)
        for group in groups:
            if not self._loops.depth:
                self.section = "backward" if group.is_backward else "forward"
            if type(group.kind) in (Loop, Looping):
                self._loops.translate(group, self.section)
            elif type(group.kind) is Table:
                self._table(group.members[0])
            elif type(group.kind) is Gather:
                self._look_up(group.members)
            elif group.kind is Matrix.SCATTER:
                self._scatter(group.members[0])
            else:
                self._translate(group)

    # ---- Statements ----

    def _translate(self, group: Group) -> None:
        members, duplicates = group.members, list[int]()
        if not group.outer and all(self.operations[member] == self.operations[members[0]] for member in members):
            members, duplicates = members[:1], members[1:]  # the passes may have made common subexpressions
        if group.outer:
            axes = group.outer.targets.shape
            expression = self._outer_product(group.outer.lefts, group.outer.rights)
        else:
            axes = (len(members),)
            expression = self._expression(group.kind, members)

        wish, keeps_its_line = self._name_for(group, members)
        name = self.names.new(wish)
        if group.kind is Matrix.MEAN and self._loops.depth:
            self._loops.add_to_total(name, expression, self.section)
        else:
            self.statements.append(Statement(name, expression, self.section, keeps_its_line, self._loops.depth))
        self.gather.store(Array(name, tuple(size for size in axes if size > 1), group.stage is ROW), members)
        self.gather.location.update(dict.fromkeys(duplicates, self.gather.location[members[0]]))

    def _name_for(self, group: Group, members: list[int]) -> tuple[str, bool]:
        """A name, and whether it says enough to deserve a line of its own."""
        program, location = self.program, self.gather.location
        first = members[0]
        if label := shared_name([program.labels.get(member) for member in members]):
            return label, True
        if first == program.outputs.alarm:
            return "nan_if_input_is_invalid", False
        if self.is_for_people and first == program.outputs.mean:
            return "value", False
        if all(member in program.gradient_of for member in members):
            target = program.gradient_of[first]
            if target < program.parameter_count:
                stem = shared_name([program.labels.get(program.gradient_of[member]) for member in members])
                if group.outer:
                    return f"d_{stem or 'w'}", True
                return f"d_{stem or 'theta'}", False
            if target in location:
                return f"d_{location[target].array.name}", self.operations[target].kind is Matrix.AFFINE
        if group.outer:
            return "d_w", True
        if self.section == "forward" and group.stage is ROW:
            if group.kind is Matrix.AFFINE:
                return f"z{self._layer_numbers.get(group, '')}", True
            # What is computed from the layer z1 is its activation, h1.
            for argument in self.operations[first].arguments:
                if self.operations[argument].kind is Matrix.AFFINE and len(members) > 1 and group.kind not in LOGICAL:
                    return "h" + location[argument].array.name.removeprefix("z"), False
        return ("mask" if group.kind in LOGICAL else "t"), False

    # ---- Lookups in a tall table ----

    def _table(self, position: int) -> None:
        entries, shape = self.operations[position].arguments, self.program.shape_of(position)
        name = self.names.new(shared_name([self.program.labels.get(entry) for entry in entries]) or "table")
        is_given = all(isinstance(self.operations[entry].kind, Leaf) for entry in entries)
        section, expression = "parameters" if is_given else self.section, xp.reshape(self.gather.vector(entries), shape)
        self.statements.append(Statement(name, expression, section, keeps_its_line=True, depth=self._loops.depth))
        self.gather.store(Array(name, shape, False), [position])

    def _look_up(self, members: list[int]) -> None:
        """Fetch the whole row, whichever of its columns the members are."""
        table, index = self.operations[members[0]].arguments
        source = self.gather.location[table].array
        row = Array(self.names.new("picked"), source.shape[1:], True)
        expression = variable("look_up")(variable(source.name), self._operand([index]))
        self.statements.append(Statement(row.name, expression, self.section, depth=self._loops.depth))
        for member in members:
            self.gather.location[member] = Location(row, self.operations[member].kind.column)  # type: ignore[union-attr]

    def _scatter(self, position: int) -> None:
        table = self.gather.location[self.operations[position].arguments[0]].array
        indices, gradients = zip(*self.program.rows_of(position))
        flat = [gradient for row in gradients for gradient in row]
        terms = self.gather.vector(flat)
        if all(self.program.stages[gradient] is not ROW for gradient in flat):
            terms = xp.broadcast_to(terms, (rows, len(flat)))
        expression = variable("scatter_add")(variable(table.name), self.gather.vector(indices), terms / rows)
        name = self.names.new(f"d_{table.name}")
        if self._loops.depth:
            self._loops.add_to_total(name, expression, self.section)
        else:
            self.statements.append(Statement(name, expression, self.section, keeps_its_line=True))
        self.gather.store(Array(name, (table.size,), False), range(position, position + table.size))

    # ---- Arguments ----

    def _operand(self, column: Sequence[int]) -> Code:
        """A column as numbers, shaped so that it broadcasts."""
        gather, first = self.gather, column[0]
        if len(set(column)) == 1:
            return floats(self._repeated(column)) if gather.is_logical(first) else self._repeated(column)
        if all(position < self.program.parameter_count for position in column):
            return self._named_weights([column], "w")
        return gather.layers(column) if self.operations[first].kind is Matrix.MEAN else gather.vector(column)

    def _repeated(self, column: Sequence[int]) -> Code:
        """A column that is one number throughout."""
        first = column[0]
        is_a_parameter = first < self.program.parameter_count
        number = self._named_weights([[first]], "w") if is_a_parameter else self.gather.scalar(first)
        return number[:, None] if len(column) > 1 and self.program.stages[first] is ROW else number

    def _is_literal(self, column: Sequence[int]) -> bool:
        return len(set(column)) == 1 and self.gather.is_constant(column[0])

    def array(self, column: Sequence[int]) -> Code:
        """A column as an array, for use where a Python float will not do."""
        return floats(self._operand(column)) if self._is_literal(column) else self._operand(column)

    def _operands(self, columns: Sequence[Sequence[int]]) -> list[Code]:
        """Operands for operators, of which at least one is an array."""
        first, *others = columns
        needs_an_array = all(map(self._is_literal, others))
        return [self.array(first) if needs_an_array else self._operand(first), *map(self._operand, others)]

    def _truth(self, column: Sequence[int]) -> Code:
        """A column as an array of booleans."""
        if not self.gather.is_logical(column[0]):
            return self.array(column).differs(0)
        return self._repeated(column) if len(set(column)) == 1 else self.gather.truths(column)

    def _terms(self, table: Sequence[Arguments]) -> Code:
        """Each member's arguments along the last axis."""
        return self.gather.vector(table[0]) if len(table) == 1 else self.gather.matrix(table)

    def _named_weights(self, table: Sequence[Sequence[int]], otherwise: str) -> Code:
        """A scalar, vector or matrix that is the same for every row, under a name of its own.

        The name comes from the numbers' labels if they have any, and is `otherwise` if not.
        """
        key = tuple(map(tuple, table))
        if key not in self._weights:
            transposed = tuple(zip(*key))
            if len(key) > 1 and transposed in self._weights:
                return self._weights[transposed].T
            flat = [position for row in key for position in row]
            if len(key) > 1:
                array = self.gather.matrix(key)
            else:
                array = self.gather.vector(flat) if len(flat) > 1 else self.gather.scalar(*flat)
            label = shared_name([self.program.labels.get(position) for position in flat])
            if isinstance(array.tree, ast.Name) and not (array.tree.id == "theta" and label):
                return array  # it has a name already
            name = self.names.new(label or otherwise)
            is_given = all(isinstance(self.operations[position].kind, Leaf) for position in flat)
            section = "parameters" if is_given else self.section
            self.statements.append(Statement(name, array, section, keeps_its_line=True, depth=self._loops.depth))
            self._weights[key] = variable(name)
        return self._weights[key]

    # ---- Expressions ----

    def _expression(self, kind: Kind, members: list[int]) -> Code:
        table = [self.operations[member].arguments for member in members]
        if kind is Matrix.AFFINE:
            return self._affine(table)
        columns = list(zip(*table))
        if kind is Matrix.MEAN:
            return self._mean(*columns)
        if kind is Primitive.PICK:
            return self._pick(table[0][0], [row[1:] for row in table])
        if kind is Primitive.DOT:
            return self._dot(table)
        if kind is Primitive.SUM and len(columns) <= _MOST_TERMS_WRITTEN_OUT and len(members) > 1:
            return reduce(operator.add, self._operands(columns))
        if kind in _REDUCTIONS and (kind is Primitive.SUM or len(columns) > 2):
            return _REDUCTIONS[kind](self._terms(table), axis=-1)
        return self._elementwise(kind, columns)

    def _elementwise(self, kind: Kind, columns: list[Arguments]) -> Code:
        if kind in _ON_TRUTHS:
            return _ON_TRUTHS[kind](*map(self._truth, columns))
        if kind is Primitive.WHERE:
            return self._where(*columns)
        if kind is Primitive.SECH_SQUARED and not self.is_for_people:  # an overflow gives 0, with no warning
            return xp.square(xp.reciprocal(xp.cosh(*map(self.array, columns))))
        if kind not in _OPERATORS:
            function = _FUNCTIONS[kind] if kind in _FUNCTIONS else getattr(xp, str(kind))
            return function(*map(self.array, columns))
        left, right = columns
        for factor, other in (left, right), (right, left):
            if kind is Primitive.MUL and self._is_literal(factor) and self.program.constants[factor[0]] == -1:
                return -self.array(other)
        a, b = self._operands(columns)
        return b > a if kind is Primitive.LT and self._is_literal(left) else _OPERATORS[kind](a, b)

    def _where(self, conditions: Arguments, if_true: Arguments, if_false: Arguments) -> Code:
        zero, stages = self.program.zero, self.program.stages
        relu_tests = [Operation(Primitive.LE, (x, zero), stages[x]) for x in if_false]
        if set(if_true) == {zero} and [self.operations[test] for test in conditions] == relu_tests:
            return xp.maximum(self.array(if_false), floats(0.0))
        if (set(if_true), set(if_false)) == ({self.program.one}, {zero}):
            return floats(self._truth(conditions))
        return xp.where(self._truth(conditions), *self._operands([if_true, if_false]))

    def _affine(self, table: list[Arguments]) -> Code:
        # With the inputs in the order that they are stored, they are most often one whole array.
        order, inputs = zip(*sorted(enumerate(halves(table[0])[1]), key=lambda pair: self.gather.location[pair[1]]))
        weights, biases = [[row[index] for index in order] for row in table], [row[-1] for row in table]
        if len(inputs) == 1:
            product = self._operand(inputs * len(table)) * self._operand([weight for (weight,) in weights])
        elif len(table) == 1:
            product = self.gather.vector(inputs) @ self._named_weights(weights, "w")
        else:
            product = self.gather.vector(inputs) @ self._named_weights(weights, "W").T
        if set(biases) == {self.program.zero}:
            return product
        return product + self._named_weights([biases if len(set(biases)) > 1 else biases[:1]], "b")

    def _outer_product(self, lefts: Sequence[int], rights: Sequence[int]) -> Code:
        if len(lefts) == 1:
            return self.gather.vector(rights).T @ self._operand(lefts) / rows
        right = self.gather.vector(rights) if len(rights) > 1 else self._operand(rights)
        return self.gather.vector(lefts).T @ right / rows

    def _mean(self, lefts: Arguments, rights: Arguments) -> Code:
        terms = self.gather.vector(lefts) if len(lefts) > 1 else self._operand(lefts)
        return variable("average") @ (terms if set(rights) == {self.program.one} else terms * self._operand(rights))

    def _dot(self, table: list[Arguments]) -> Code:
        lefts, rights = zip(*map(halves, table))
        if len(lefts[0]) <= _MOST_TERMS_WRITTEN_OUT:
            ones = (self.program.one,) * len(table)  # a factor of 1 is not printed
            terms = [[side for side in term if side != ones] or [ones] for term in zip(zip(*lefts), zip(*rights))]
            operands = iter(self._operands([side for term in terms for side in term]))
            products = [reduce(operator.mul, islice(operands, len(term))) for term in terms]
            return reduce(operator.add, products)

        def factors(side: Sequence[Arguments]) -> Code:
            if len(side) > 1 and len(set(side)) == 1:  # the same for all members, so it broadcasts
                return self.gather.vector(side[0])[..., None, :]
            return self._terms(side)

        return xp.sum(factors(lefts) * factors(rights), axis=-1)

    def _pick(self, index: int, options: list[Arguments]) -> Code:
        """Each member's option at `index`, chosen with a one-hot mask, which every array library can do."""
        indices = xp.arange(len(options[0]), dtype=theta.dtype, device=variable("device"))
        chosen = self.array([index])[..., None].equals(indices)
        if len(options) == 1:
            return xp.sum(xp.where(chosen, self.gather.vector(options[0]), 0.0), axis=-1)
        if all(position < self.program.parameter_count for row in options for position in row):
            return floats(chosen) @ self._named_weights(list(zip(*options)), "table")
        return xp.sum(xp.where(chosen[..., None, :], self.gather.matrix(options), 0.0), axis=-1)
