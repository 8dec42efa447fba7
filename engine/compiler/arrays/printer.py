"""Prints a program as a stand-alone module, with one statement for each array."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..program import LOGICAL, ROW, Program
from .gather import Array, Gatherer, as_float, literal
from .groups import Group, find_groups, one_term_to_a_mean
from .names import Names, shared_name
from .tidy import Statement, lines, tidy

_OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**",
    "lt": "<", "le": "<=", "eq": "==", "ne": "!=", "and": "&", "or": "|",
}  # fmt: skip

# Printed only if used. PyTorch predates the Array API, and `take`, `largest` and `smallest` bridge the gaps.
_HELPERS = {
    "floats": "lambda a: xp.asarray(a, dtype=theta.dtype)",
    "take": "lambda a, i: xp.take(a, xp.asarray(i), axis=-1) if xp.__name__ != 'torch' else a[..., i]",
    "largest": "getattr(xp, 'amax', xp.max)",
    "smallest": "getattr(xp, 'amin', xp.min)",
    "join": "lambda w, b: xp.reshape(xp.concat([w, b[:, None]], axis=1), (-1,))  # as theta holds a layer",
}


def print_module(program: Program, data_names: Sequence[str], captured: Sequence[float] | None) -> str:
    """The source of `value_and_grad(theta, *data)`, with the `captured` numbers written in.

    With None for `captured`, the function takes them as a last argument and returns the program's results
    as they are: those for each row, and the totals.
    """
    return _Printer(one_term_to_a_mean(program), data_names, captured).module()


class _Printer:
    def __init__(self, program: Program, data_names: Sequence[str], captured: Sequence[float] | None) -> None:
        self.program, self.is_for_people = program, captured is not None
        self.names = Names([*_HELPERS, "captured", "average"])
        self.fetch = Gatherer(program)
        self.statements: list[Statement] = []
        self.section = "parameters"
        self._layer_numbers: dict[int, str] = {}
        self._weights: dict[tuple[tuple[int, ...], ...], str] = {}

        self.fetch.store(Array("theta", (program.parameter_count,), False), range(program.parameter_count))
        self.fetch.store(Array("captured", (len(program.captured),), False), program.captured)
        if captured:
            numbers = ", ".join(map(literal, captured))
            self.statements.append(Statement("captured", as_float(f"[{numbers}]"), self.section, landmark=True))
        self.data = [
            Array(self.names.new(name.upper() if shape and len(name) == 1 else name), shape, True)
            for name, shape in zip(data_names, program.row_shapes)
        ]
        for position in program.order:
            if program.operations[position][0] == "column":
                array, offset = program.details[position]  # type: ignore[misc]
                self.fetch.home[position] = self.data[array], offset

    def module(self) -> str:
        groups = find_groups(self.program)
        layers = [group.members[0] for group in groups if group.kind == "affine" and not group.is_backward]
        self._layer_numbers = {first: str(number) if len(layers) > 1 else "" for number, first in enumerate(layers)}
        for group in groups:
            self._print(group)
        statements, result = tidy(self.statements, self._result())
        data = [array.name for array in self.data]

        body = ["xp = theta.__array_namespace__() if hasattr(theta, '__array_namespace__') else sys.modules['torch']"]
        inputs = ", ".join(map(as_float, data))
        text = "\n".join([inputs, result, *(statement.expression for statement in statements)])
        body += [f"{name} = {helper}" for name, helper in _HELPERS.items() if re.search(rf"\b{name}\(", text)]
        if data:
            body.append(f"{', '.join(data)}, rows = {inputs}, {data[0]}.shape[0]")
        if re.search(r"\baverage\b", text):
            body.append("average = xp.full((rows,), 1 / rows, dtype=theta.dtype)  # average @ a: the mean of a's rows")
        body += lines(statements)
        arguments = ", ".join(["theta", *data, *([] if self.is_for_people else ["captured"])])
        summary = "The mean over the rows, and its gradient" if data else "The value and its gradient"
        body = [f'"""{summary}. For NumPy, JAX or PyTorch arrays."""', *body, f"return {result[1:-1]}"]
        return f"import sys\n\n\ndef value_and_grad({arguments}):\n" + "".join(f"    {line}\n" for line in body)

    def _result(self) -> str:
        program, fetch = self.program, self.fetch
        if not self.is_for_people:
            per_row = fetch.vector(program.per_row) if program.per_row else "None"
            return f"({per_row}, {fetch.gradient(program.totals)})"
        alarm, mean, *gradient = program.totals
        value = self._array([mean])
        if alarm != program.zero:
            value += f" + {fetch.scalar(alarm)}"
        return f"({value}, {fetch.gradient(gradient) if gradient else 'theta'})"

    # ---- Statements ----

    def _print(self, group: Group) -> None:
        program, everyone = self.program, group.members
        if not group.outer and len({program.operations[member] for member in everyone}) == 1:
            group = replace(group, members=everyone[:1])  # the passes may have made twins
        members = group.members
        self.section = "backward" if group.is_backward else "forward"
        columns = list(zip(*(program.operations[member][1] for member in members)))
        shape: tuple[int, ...] = (len(members),) if len(members) > 1 else ()
        if outer := group.outer:
            expression = self._outer_product(outer.lefts, outer.rights)
            shape = tuple(len(side) for side in (outer.lefts, outer.rights) if len(side) > 1)
        elif group.kind == "affine":
            expression = self._affine(members)
        elif group.kind == "mean":
            expression = self._mean(*columns)
        elif group.kind == "pick":
            expression = self._pick(columns[0][0], list(zip(*columns[1:])))
        elif group.kind in ("sum", "dot") or (group.kind in ("max", "min") and len(columns) > 2):
            expression = self._reduction(group, columns)
        else:
            expression = self._elementwise(group.kind, columns)

        if (
            all(self.fetch.is_constant(argument) for column in columns for argument in column)
            and "floats(" not in expression
        ):
            expression = as_float(expression)
        wish, is_landmark = self._name_for(group)
        name = self.names.new(wish)
        self.statements.append(Statement(name, expression, self.section, is_landmark))
        self.fetch.store(Array(name, shape, group.stage == ROW), members)
        for twin in everyone[len(members) :]:
            self.fetch.home[twin] = self.fetch.home[members[0]]

    def _name_for(self, group: Group) -> tuple[str, bool]:
        """A name, and whether it says enough to deserve a line of its own."""
        program, members = self.program, group.members
        if label := shared_name([program.labels.get(member) for member in members]):
            return label, True
        if members[0] == program.totals[0]:
            return "nan_if_input_is_invalid", False
        if self.is_for_people and members[0] == program.totals[1]:
            return "value", False
        if all(member in program.gradient_of for member in members):
            targets = [program.gradient_of[member] for member in members]
            if targets[0] < program.parameter_count:
                stem = shared_name([program.labels.get(target) for target in targets])
                return f"d_{stem or ('w' if group.outer else 'theta')}", bool(group.outer)
            if targets[0] in self.fetch.home:
                of_product = program.operations[targets[0]][0] == "affine"
                return f"d_{self.fetch.home[targets[0]][0].name}", of_product
        if group.outer:
            return "d_w", True
        arguments = program.operations[members[0]][1]
        if self.section == "forward" and group.stage == ROW:
            if group.kind == "affine":
                return f"z{self._layer_numbers[members[0]]}", True
            layer = [
                self.fetch.home[argument][0].name
                for argument in arguments
                if program.operations[argument][0] == "affine"
            ]
            if layer and len(members) > 1 and group.kind not in LOGICAL:
                return "h" + layer[0].removeprefix("z"), False
        return ("mask" if group.kind in LOGICAL else "t"), False

    # ---- Arguments ----

    def _operand(self, column: Sequence[int], *, as_numbers: bool = True) -> str:
        """One argument of each member of a group, shaped so that it broadcasts."""
        fetch, first = self.fetch, column[0]
        if len(set(column)) > 1:
            if all(position < self.program.parameter_count for position in column):
                return self._named_weights([column], "w")
            is_of_means = self.program.operations[first][0] == "mean"
            return fetch.gradient(column) if is_of_means else fetch.vector(column, as_numbers=as_numbers)
        text = self._named_weights([column[:1]], "w") if first < self.program.parameter_count else fetch.scalar(first)
        if len(column) > 1 and self.program.stages[first] == ROW:
            text += "[:, None]"
        return as_float(text) if as_numbers and self.program.operations[first][0] in LOGICAL else text

    def _array(self, column: Sequence[int]) -> str:
        """`_operand`, where a bare Python float will not do."""
        is_literal = len(set(column)) == 1 and self.fetch.is_constant(column[0])
        return as_float(self._operand(column)) if is_literal else self._operand(column)

    def _truth(self, column: Sequence[int]) -> str:
        if self.program.operations[column[0]][0] in LOGICAL:
            text = self._operand(column, as_numbers=False)
            return f"({text} != 0)" if text.startswith(("take(", "xp.concat(")) else text  # joined as numbers
        return f"({self._array(column)} != 0)"

    def _named_weights(self, rows: Sequence[Sequence[int]], otherwise: str) -> str:
        """A scalar, vector or matrix that is the same for every row, under a name of its own."""
        key = tuple(map(tuple, rows))
        if key not in self._weights:
            if len(key) > 1 and (transposed := self._weights.get(tuple(zip(*key)))):
                return f"{transposed}.T"
            fetch, flat = self.fetch, [position for row in key for position in row]
            text = fetch.matrix(key) if len(key) > 1 else fetch.vector(flat) if len(flat) > 1 else fetch.scalar(flat[0])
            label = shared_name([self.program.labels.get(position) for position in flat])
            if text.isidentifier() and not (text == "theta" and label):
                return text
            name = self._weights[key] = self.names.new(label or otherwise)
            is_given = all(not self.program.operations[position][1] for position in flat)
            section = "parameters" if is_given else self.section
            self.statements.append(Statement(name, text, section, landmark=True))
        return self._weights[key]

    # ---- Expressions ----

    def _elementwise(self, kind: str, columns: list[tuple[int, ...]]) -> str:
        if kind in ("and", "or"):
            return f" {_OPERATORS[kind]} ".join(map(self._truth, columns))
        if kind == "not":
            return f"~{self._truth(columns[0])}"
        if kind == "where":
            return self._where(*columns)
        operands = list(map(self._operand, columns))
        if kind in _OPERATORS:
            if all(self.fetch.is_constant(column[0]) for column in columns):
                operands[0] = self._array(columns[0])
            if kind == "mul" and "(-1.0)" in operands:
                return f"-{operands[operands[0] == '(-1.0)']}"
            if kind == "lt" and self.fetch.is_constant(columns[0][0]):
                return f"{operands[1]} > {operands[0]}"
            return f" {_OPERATORS[kind]} ".join(operands)
        a, *others = map(self._array, columns)
        if kind == "neg":
            return f"-{a}"
        if kind == "gate":
            return f"xp.where({a} == 0, 0.0, {a} * {operands[1]})"
        if kind == "sech_squared":
            return f"xp.cosh(xp.clip({a}, min=-710.0, max=710.0)) ** -2.0"
        if kind == "finite":
            return f"xp.where(xp.isfinite({a}), {a}, 0.0)"
        function = {"max": "maximum", "min": "minimum"}.get(kind, kind)
        return f"xp.{function}({', '.join([a, *others])})"

    def _where(self, conditions: tuple[int, ...], if_true: tuple[int, ...], if_false: tuple[int, ...]) -> str:
        operations, zero = self.program.operations, self.program.zero
        triples = zip(conditions, if_true, if_false)
        if all(operations[test] == ("le", (x, zero)) and low == zero for test, low, x in triples):
            return f"xp.maximum({self._array(if_false)}, floats(0.0))"  # relu
        if (set(if_true), set(if_false)) == ({self.program.one}, {zero}):
            return as_float(self._truth(conditions))
        first = self._array(if_true) if self.fetch.is_constant(if_false[0]) else self._operand(if_true)
        return f"xp.where({self._truth(conditions)}, {first}, {self._operand(if_false)})"

    def _affine(self, members: list[int]) -> str:
        program, fetch = self.program, self.fetch
        rows = [program.operations[member][1] for member in members]
        width = len(rows[0]) // 2
        order = sorted(range(width), key=lambda index: fetch.home[rows[0][width + index]])
        inputs = [rows[0][width + index] for index in order]
        weights = [[row[index] for index in order] for row in rows]
        biases = [row[-1] for row in rows]
        if width == 1:
            product = f"{self._operand(inputs * len(rows))} * {self._operand([row[0] for row in weights])}"
        else:
            matrix = self._named_weights(weights, "W" if len(rows) > 1 else "w")
            product = f"{fetch.vector(inputs)} @ {matrix}{'.T' * (len(rows) > 1)}".replace(".T.T", "")
        if set(biases) == {program.zero}:
            return product
        return f"{product} + {self._named_weights([biases if len(set(biases)) > 1 else biases[:1]], 'b')}"

    def _outer_product(self, lefts: Sequence[int], rights: Sequence[int]) -> str:
        if len(lefts) == 1:
            return f"{self.fetch.vector(rights)}.T @ {self._operand(lefts)} / rows"
        right = self.fetch.vector(rights) if len(rights) > 1 else self._operand(rights)
        return f"{self.fetch.vector(lefts)}.T @ {right} / rows"

    def _mean(self, lefts: tuple[int, ...], rights: tuple[int, ...]) -> str:
        terms = self.fetch.vector(lefts) if len(lefts) > 1 else self._operand(lefts)
        if set(rights) != {self.program.one}:
            terms += f" * {self._operand(rights)}"
        return f"average @ ({terms})"

    def _reduction(self, group: Group, columns: list[tuple[int, ...]]) -> str:
        def terms(columns: Sequence[tuple[int, ...]]) -> str:
            rows = list(zip(*columns))
            if len(rows) == 1:
                return self.fetch.vector(rows[0])
            if len(set(rows)) == 1 and group.kind == "dot":  # the other side has the members' axis
                return f"{self.fetch.vector(rows[0])}[..., None, :]"
            return self.fetch.matrix(rows)

        half = len(columns) // 2
        if group.kind == "dot" and half <= 4:
            one = (self.program.one,) * len(group.members)
            products = (
                [self._operand(side) for side in sides if side != one] for sides in zip(columns, columns[half:])
            )
            return " + ".join(" * ".join(factors) or "1.0" for factors in products)
        if group.kind == "dot":
            return f"xp.sum({terms(columns[:half])} * {terms(columns[half:])}, axis=-1)"
        if group.kind == "sum" and len(columns) <= 4 and len(group.members) > 1:
            return " + ".join(map(self._operand, columns))
        function = {"sum": "xp.sum", "max": "largest", "min": "smallest"}[group.kind]
        return f"{function}({terms(columns)}, axis=-1)"

    def _pick(self, index: int, options: list[tuple[int, ...]]) -> str:
        chosen = f"({self._array([index])}[..., None] == xp.arange({len(options[0])}, dtype=theta.dtype))"
        if len(options) == 1:
            return f"xp.sum(xp.where({chosen}, {self.fetch.vector(options[0])}, 0.0), axis=-1)"
        if all(position < self.program.parameter_count for row in options for position in row):
            return f"{as_float(chosen)} @ {self._named_weights(list(zip(*options)), 'table')}"
        return f"xp.sum(xp.where({chosen}[..., None, :], {self.fetch.matrix(options)}, 0.0), axis=-1)"
