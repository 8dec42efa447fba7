"""Makes the printed statements read well. Dead ones go, and a short one that is used once is inlined into its user.

So `t = X @ w`, `t2 = t - y` and `value = average @ t2 ** 2` become `value = average @ (X @ w - y) ** 2`.
"""

import ast
from collections import Counter
from dataclasses import dataclass

from .code import Code, variables_in

_LONGEST_LINE = 100 - len("     = ")


@dataclass
class Statement:
    """`name = expression`, under the heading `section`."""

    name: str
    expression: Code
    section: str
    keeps_its_line: bool = False  # its name tells the reader something, so it is never inlined
    depth: int = 0  # how many loops it is inside
    form: str = ""  # for a part of a loop, which always stays: its whole line, with {} for the expression


class _Inliner(ast.NodeTransformer):
    def __init__(self, definitions: dict[str, ast.expr]) -> None:
        self._definitions = definitions

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._definitions.get(node.id, node)


def simplified(statements: list[Statement], result: Code) -> tuple[list[Statement], Code]:
    """The statements that are left, and `result` with some of the others inlined. The arguments are changed."""
    uses = Counter([""])  # the result is treated as a last statement, with no name
    needed = []
    for statement in reversed([*statements, Statement("", result, "")]):
        if uses[statement.name] or statement.form:
            names = list(variables_in(statement.expression))
            needed.append((statement, names))
            uses.update(names)

    kept: dict[str, Statement] = {}
    lengths: dict[str, int] = {}
    for statement, names in reversed(needed):
        length, inlined = len(str(statement.expression)), {}
        for name in names:
            if name in kept and not kept[name].keeps_its_line and uses[name] == 1:
                longer = length + lengths[name] - len(name)
                is_in_the_same_loop = kept[name].depth == statement.depth
                if is_in_the_same_loop and len(statement.form or statement.name) + longer <= _LONGEST_LINE:
                    length, inlined[name] = longer, kept.pop(name).expression.tree
        if inlined:
            statement.expression = Code(_Inliner(inlined).visit(statement.expression.tree))
        kept[statement.name], lengths[statement.name] = statement, length
    *statements, last = kept.values()
    return statements, last.expression


def lines(statements: list[Statement]) -> list[str]:
    """The statements under their headings, parameters first, with a layer's weights and biases on one line."""
    printed: list[str] = []
    previous = None
    for statement in sorted(statements, key=lambda statement: statement.section != "parameters"):
        if previous is None or statement.section != previous.section:
            printed.append(f"# {statement.section}")
        indent = "" if statement.section == "parameters" else "    " * statement.depth
        if statement.form:
            printed.append(indent + statement.form.format(statement.expression))
        elif previous and statement.section == "parameters" and _are_one_layer(previous.name, statement.name):
            printed[-1] = f"{previous.name}, {statement.name} = {previous.expression}, {statement.expression}"
        else:
            printed.append(f"{indent}{statement.name} = {statement.expression}")
        previous = statement
    return printed


def _are_one_layer(weights: str, biases: str) -> bool:
    return weights.endswith("_w") and biases == weights[:-1] + "b"
