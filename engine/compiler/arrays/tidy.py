"""Makes printed statements read well: short ones that are used once move into their user."""

import ast
import re
from collections import Counter
from dataclasses import dataclass

_LONGEST_LINE = 100
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?![\w=])")


@dataclass
class Statement:
    """`name = expression`. One that is a `landmark` keeps a line of its own."""

    name: str
    expression: str
    section: str
    landmark: bool = False


def tidy(statements: list[Statement], result: str) -> tuple[list[Statement], str]:
    """The statements that are still needed, and the expression that they lead up to."""
    last = Statement("", result, "", landmark=True)
    uses: Counter[str] = Counter({"": 1})
    needed = []
    for statement in reversed([*statements, last]):
        if uses[statement.name]:
            needed.append(statement)
            uses.update(_NAME.findall(statement.expression))

    kept: dict[str, Statement] = {}
    for statement in reversed(needed):
        for name in _NAME.findall(statement.expression):
            inner = kept.get(name)
            if inner and not inner.landmark and uses[name] == 1:
                merged = _plain(re.sub(rf"(?<![\w.]){name}(?![\w=])", f"({inner.expression})", statement.expression))
                if len(statement.name) + len(merged) + 7 <= _LONGEST_LINE:
                    statement.expression = merged
                    del kept[name]
        statement.expression = _plain(statement.expression)
        kept[statement.name] = statement
    return list(kept.values())[:-1], last.expression


def lines(statements: list[Statement]) -> list[str]:
    """The statements under their headings, with each layer's weights and biases unpacked on one line."""
    printed: list[str] = []
    previous = Statement("", "", "")
    for statement in sorted(statements, key=lambda statement: statement.section != "parameters"):
        if statement.section != previous.section:
            printed.append(f"# {statement.section}")
        if (
            statement.section == "parameters"
            and previous.name.endswith("_w")
            and statement.name == previous.name[:-1] + "b"
        ):
            printed[-1] = f"{previous.name}, {statement.name} = {previous.expression}, {statement.expression}"
        else:
            printed.append(f"{statement.name} = {statement.expression}")
        previous = statement
    return printed


def _plain(expression: str) -> str:
    """Without the brackets that Python's precedence makes needless."""
    return ast.unparse(ast.parse(expression, mode="eval")) if "(" in expression else expression
