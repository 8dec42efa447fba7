"""Prints a program as a stand-alone module, with one statement for each array."""

import ast
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from ...core.primitives import LOGICAL, Primitive
from ..ir.program import ROW, Arguments, Leaf, Matrix, Operation, Program
from .code import Code, code, floats, rows, theta, variable, variables_in, xp
from .gather import Array, Gatherer, Home
from .groups import Group, find_groups, one_term_to_a_mean
from .names import Names, shared_name
from .tidy import Statement, lines, tidy

# Operators take literals as they are, and functions need arrays. One that is not listed is xp's of the same name.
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
_REDUCTIONS = {Primitive.SUM: xp.sum, Primitive.MAX: variable("largest"), Primitive.MIN: variable("smallest")}

# Printed only if used. PyTorch predates the Array API, and `take`, `largest` and `smallest` bridge the gaps.
_HELPERS = {
    "floats": "lambda a: xp.asarray(a, dtype=theta.dtype, device=device)",
    "cosh_limit": "xp.log(floats(xp.finfo(theta.dtype).max))",
    "take": "lambda a, i: xp.take(a, xp.asarray(i, device=device), axis=-1) if xp.__name__ != 'torch' else a[..., i]",
    "largest": "getattr(xp, 'amax', xp.max)",
    "smallest": "getattr(xp, 'amin', xp.min)",
    "join": "lambda w, b: xp.reshape(xp.concat([w, b[:, None]], axis=1), (-1,))  # as theta holds a layer",
}


def print_module(program: Program, data_names: Sequence[str], captured: Sequence[float] | None) -> str:
    """The source of `value_and_grad(theta, *data)`, with the `captured` numbers written in.

    With None for `captured`, it is for haste.py: the function takes them as a last argument and returns
    the program's outputs as they are: those for each row, and the totals.
    """
    return _Printer(one_term_to_a_mean(program), data_names, captured).module()


def _function(heading: str, arguments: list[str], body: list[str]) -> str:
    return f"{heading}\n\n\ndef value_and_grad({', '.join(arguments)}):\n" + "".join(f"    {line}\n" for line in body)


class _Printer:
    """A *column* is one argument of each member of a group."""

    def __init__(self, program: Program, data_names: Sequence[str], captured: Sequence[float] | None) -> None:
        self.program, self.operations, self.is_for_people = program, program.operations, captured is not None
        self.names = Names([*_HELPERS, "captured", "average", "device"])
        self.fetch = Gatherer(program)
        self.statements: list[Statement] = []
        self.section = "parameters"
        self._layer_numbers: dict[int, str] = {}
        self._weights: dict[tuple[Arguments, ...], Code] = {}

        self.fetch.store(Array("theta", (program.parameter_count,), False), range(program.parameter_count))
        self.fetch.store(Array("captured", (len(program.captured),), False), program.captured)
        if captured:
            self.statements.append(Statement("captured", floats(list(captured)), self.section, landmark=True))
        self.data = [
            Array(self.names.new(name.upper() if shape and len(name) == 1 else name), shape, True)
            for name, shape in zip(data_names, program.row_shapes)
        ]
        for position, column in program.columns.items():
            self.fetch.home[position] = Home(self.data[column.array], column.offset)

    def module(self) -> str:
        groups = find_groups(self.program)
        layers = [group.members[0] for group in groups if group.kind is Matrix.AFFINE and not group.is_backward]
        self._layer_numbers = {first: str(number) if len(layers) > 1 else "" for number, first in enumerate(layers)}
        for group in groups:
            self._print(group)
        result = code(self._results())
        statements = tidy(self.statements, result)
        data = [array.name for array in self.data]
        inputs = [floats(variable(name)) for name in data]
        expressions = [*inputs, result, *(statement.expression for statement in statements)]
        used = {name for expression in expressions for name in variables_in(expression)} | {"floats"}

        assert isinstance(result.tree, ast.Tuple)
        work = [*lines(statements), f"return {', '.join(map(ast.unparse, result.tree.elts))}"]
        helpers = [f"{name} = {helper}" for name, helper in _HELPERS.items() if name in used]
        if not self.is_for_people:  # haste.py supplies `xp`, `floats`, `device` and `averaging`
            counts = [f"rows = len({data[0]})" if data else "", "average = averaging(rows)" * ("average" in used)]
            return _function("\n".join(helpers[1:]), ["theta", *data, "captured"], [*counts, *work])

        summary = "The mean over the rows, and its gradient" if data else "The value and its gradient"
        body = [
            f'"""{summary}. For NumPy, JAX or PyTorch arrays."""',
            "xp = theta.__array_namespace__() if hasattr(theta, '__array_namespace__') else sys.modules['torch']",
            "theta = theta if theta.dtype in (xp.float32, xp.float64) else xp.asarray(theta, dtype=xp.float64)",
            "device = getattr(theta, 'device', None)",
            *helpers,
        ]
        if data:
            body.append(f"{', '.join(data)}, rows = {', '.join(map(str, inputs))}, {data[0]}.shape[0]")
        if "average" in used:
            body.append(
                "average = xp.full((rows,), 1 / rows, dtype=theta.dtype, device=device)  # average @ a: the mean of a"
            )
        return _function("import sys", ["theta", *data], body + work)

    def _results(self) -> tuple[Code | None, Code]:
        outputs, fetch = self.program.outputs, self.fetch
        if not self.is_for_people:
            return fetch.vector(outputs.per_row) if outputs.per_row else None, fetch.gradient(outputs.totals)
        value = self._array([outputs.mean])
        if outputs.alarm != self.program.zero:
            value += fetch.scalar(outputs.alarm)
        return value, fetch.gradient(outputs.vector) if outputs.vector else theta

    # ---- Statements ----

    def _print(self, group: Group) -> None:
        everyone = group.members
        if not group.outer and all(self.operations[member] == self.operations[everyone[0]] for member in everyone):
            group = replace(group, members=everyone[:1])  # the passes may have made twins
        kind, members = group.kind, group.members
        self.section = "backward" if group.is_backward else "forward"
        columns = list(zip(*(self.operations[member].arguments for member in members)))
        shape: tuple[int, ...] = (len(members),) if len(members) > 1 else ()
        if outer := group.outer:
            expression = self._outer_product(outer.lefts, outer.rights)
            shape = tuple(len(side) for side in (outer.lefts, outer.rights) if len(side) > 1)
        elif kind is Matrix.AFFINE:
            expression = self._affine(members)
        elif kind is Matrix.MEAN:
            expression = self._mean(*columns)
        elif kind is Primitive.PICK:
            (index, *_), *options = columns
            expression = self._pick(index, list(zip(*options)))
        elif kind is Primitive.DOT:
            expression = self._dot(columns)
        elif kind is Primitive.SUM and len(columns) <= 4 and len(members) > 1:
            expression = reduce(operator.add, self._operands(columns))
        elif kind in _REDUCTIONS and (kind is Primitive.SUM or len(columns) > 2):
            expression = _REDUCTIONS[kind](self._terms(columns), axis=-1)
        else:
            expression = self._elementwise(kind, columns)

        wish, is_landmark = self._name_for(group)
        name = self.names.new(wish)
        self.statements.append(Statement(name, expression, self.section, is_landmark))
        self.fetch.store(Array(name, shape, group.stage is ROW), members)
        for twin in everyone[len(members) :]:
            self.fetch.home[twin] = self.fetch.home[members[0]]

    def _name_for(self, group: Group) -> tuple[str, bool]:
        """A name, and whether it says enough to deserve a line of its own."""
        program, members, home = self.program, group.members, self.fetch.home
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
                return f"d_{stem or ('w' if group.outer else 'theta')}", bool(group.outer)
            if target in home:
                return f"d_{home[target].array.name}", self.operations[target].kind is Matrix.AFFINE
        if group.outer:
            return "d_w", True
        if self.section == "forward" and group.stage is ROW:
            if group.kind is Matrix.AFFINE:
                return f"z{self._layer_numbers[first]}", True
            for argument in self.operations[first].arguments:
                if self.operations[argument].kind is Matrix.AFFINE and len(members) > 1 and group.kind not in LOGICAL:
                    return "h" + home[argument].array.name.removeprefix("z"), False
        return ("mask" if group.kind in LOGICAL else "t"), False

    # ---- Arguments ----

    def _operand(self, column: Sequence[int]) -> Code:
        """A column as numbers, shaped so that it broadcasts."""
        fetch, first = self.fetch, column[0]
        if len(set(column)) == 1:
            return floats(self._repeated(column)) if fetch.is_logical(first) else self._repeated(column)
        if all(position < self.program.parameter_count for position in column):
            return self._named_weights([column], "w")
        return fetch.gradient(column) if self.operations[first].kind is Matrix.MEAN else fetch.vector(column)

    def _repeated(self, column: Sequence[int]) -> Code:
        """A column that is one number throughout."""
        first = column[0]
        number = (
            self._named_weights([[first]], "w") if first < self.program.parameter_count else self.fetch.scalar(first)
        )
        return number[:, None] if len(column) > 1 and self.program.stages[first] is ROW else number

    def _is_literal(self, column: Sequence[int]) -> bool:
        return len(set(column)) == 1 and self.fetch.is_constant(column[0])

    def _array(self, column: Sequence[int]) -> Code:
        """`_operand`, where a bare Python float will not do."""
        return floats(self._operand(column)) if self._is_literal(column) else self._operand(column)

    def _operands(self, columns: Sequence[Sequence[int]]) -> list[Code]:
        """Operands for operators, of which at least one is an array."""
        first, *others = columns
        needs_an_array = all(map(self._is_literal, others))
        return [self._array(first) if needs_an_array else self._operand(first), *map(self._operand, others)]

    def _truth(self, column: Sequence[int]) -> Code:
        if not self.fetch.is_logical(column[0]):
            return self._array(column).differs(0)
        return self._repeated(column) if len(set(column)) == 1 else self.fetch.truths(column)

    def _terms(self, columns: Sequence[Arguments]) -> Code:
        """Each member's arguments along the last axis."""
        table = list(zip(*columns))
        return self.fetch.vector(table[0]) if len(table) == 1 else self.fetch.matrix(table)

    def _named_weights(self, table: Sequence[Sequence[int]], otherwise: str) -> Code:
        """A scalar, vector or matrix that is the same for every row, under a name of its own."""
        key = tuple(map(tuple, table))
        if key not in self._weights:
            if len(key) > 1 and tuple(zip(*key)) in self._weights:
                return self._weights[tuple(zip(*key))].T
            fetch, flat = self.fetch, [position for row in key for position in row]
            array = fetch.matrix(key) if len(key) > 1 else fetch.vector(flat) if flat[1:] else fetch.scalar(*flat)
            label = shared_name([self.program.labels.get(position) for position in flat])
            if isinstance(array.tree, ast.Name) and not (array.tree.id == "theta" and label):
                return array
            name = self.names.new(label or otherwise)
            is_given = all(isinstance(self.operations[position].kind, Leaf) for position in flat)
            self.statements.append(Statement(name, array, "parameters" if is_given else self.section, landmark=True))
            self._weights[key] = variable(name)
        return self._weights[key]

    # ---- Expressions ----

    def _elementwise(self, kind: object, columns: list[Arguments]) -> Code:
        if kind in _ON_TRUTHS:
            return _ON_TRUTHS[kind](*map(self._truth, columns))
        if kind is Primitive.WHERE:
            return self._where(*columns)
        if kind is Primitive.SECH_SQUARED and not self.is_for_people:  # an overflow gives 0, with no warning
            return xp.square(xp.reciprocal(xp.cosh(*map(self._array, columns))))
        if kind not in _OPERATORS:
            function = _FUNCTIONS[kind] if kind in _FUNCTIONS else getattr(xp, str(kind))
            return function(*map(self._array, columns))
        left, right = columns
        for factor, other in (left, right), (right, left):
            if kind is Primitive.MUL and self._is_literal(factor) and self.program.constants[factor[0]] == -1:
                return -self._array(other)
        a, b = self._operands(columns)
        return b > a if kind is Primitive.LT and self._is_literal(left) else _OPERATORS[kind](a, b)

    def _where(self, conditions: Arguments, if_true: Arguments, if_false: Arguments) -> Code:
        zero, stages = self.program.zero, self.program.stages
        relu_tests = [Operation(Primitive.LE, (x, zero), stages[x]) for x in if_false]
        if set(if_true) == {zero} and [self.operations[test] for test in conditions] == relu_tests:
            return xp.maximum(self._array(if_false), floats(0.0))
        if (set(if_true), set(if_false)) == ({self.program.one}, {zero}):
            return floats(self._truth(conditions))
        return xp.where(self._truth(conditions), *self._operands([if_true, if_false]))

    def _affine(self, members: list[int]) -> Code:
        table = [self.operations[member].arguments for member in members]
        width = len(table[0]) // 2
        order, inputs = zip(*sorted(enumerate(table[0][width:-1]), key=lambda pair: self.fetch.home[pair[1]]))
        weights, biases = [[row[index] for index in order] for row in table], [row[-1] for row in table]
        if width == 1:
            product = self._operand(inputs * len(table)) * self._operand([weight for (weight,) in weights])
        elif len(table) == 1:
            product = self.fetch.vector(inputs) @ self._named_weights(weights, "w")
        else:
            product = self.fetch.vector(inputs) @ self._named_weights(weights, "W").T
        if set(biases) == {self.program.zero}:
            return product
        return product + self._named_weights([biases if len(set(biases)) > 1 else biases[:1]], "b")

    def _outer_product(self, lefts: Sequence[int], rights: Sequence[int]) -> Code:
        if len(lefts) == 1:
            return self.fetch.vector(rights).T @ self._operand(lefts) / rows
        right = self.fetch.vector(rights) if len(rights) > 1 else self._operand(rights)
        return self.fetch.vector(lefts).T @ right / rows

    def _mean(self, lefts: Arguments, rights: Arguments) -> Code:
        terms = self.fetch.vector(lefts) if len(lefts) > 1 else self._operand(lefts)
        return variable("average") @ (terms if set(rights) == {self.program.one} else terms * self._operand(rights))

    def _dot(self, columns: list[Arguments]) -> Code:
        half, ones = len(columns) // 2, (self.program.one,) * len(columns[0])
        if half <= 4:
            terms = [[side for side in sides if side != ones] or [ones] for sides in zip(columns, columns[half:])]
            operands = iter(self._operands([side for term in terms for side in term]))
            return reduce(operator.add, (reduce(operator.mul, [next(operands) for _ in term]) for term in terms))

        def factors(side: Sequence[Arguments]) -> Code:
            if len(ones) > 1 and len(set(zip(*side))) == 1:  # the other side has the members' axis
                return self.fetch.vector([column[0] for column in side])[..., None, :]
            return self._terms(side)

        return xp.sum(factors(columns[:half]) * factors(columns[half:]), axis=-1)

    def _pick(self, index: int, options: list[Arguments]) -> Code:
        chosen = self._array([index])[..., None].equals(
            xp.arange(len(options[0]), dtype=theta.dtype, device=variable("device"))
        )
        if len(options) == 1:
            return xp.sum(xp.where(chosen, self.fetch.vector(options[0]), 0.0), axis=-1)
        if all(position < self.program.parameter_count for row in options for position in row):
            return floats(chosen) @ self._named_weights(list(zip(*options)), "table")
        return xp.sum(xp.where(chosen[..., None, :], self.fetch.matrix(options), 0.0), axis=-1)
