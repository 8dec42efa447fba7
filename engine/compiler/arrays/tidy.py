"""Makes printed statements read well: short ones that are used once move into their user."""

from collections import Counter
from dataclasses import dataclass

from .code import Code, Substitution, variables_in

_LONGEST_LINE = 100 - len("     = ")


@dataclass
class Statement:
    """`name = expression`. One that is a `landmark` keeps a line of its own."""

    name: str
    expression: Code
    section: str
    landmark: bool = False


def tidy(statements: list[Statement], result: Code) -> list[Statement]:
    """The statements that `result` still needs. It is changed in place."""
    uses: Counter[str] = Counter({"": 1})
    needed = []
    for statement in reversed([*statements, Statement("", result, "", landmark=True)]):
        if uses[statement.name]:
            needed.append((statement, names := list(variables_in(statement.expression))))
            uses.update(names)

    kept: dict[str, Statement] = {}
    lengths: dict[str, int] = {}
    for statement, names in reversed(needed):
        length, moved_in = len(str(statement.expression)), {}
        for name in names:
            is_movable = name in kept and not kept[name].landmark and uses[name] == 1
            if is_movable and len(statement.name) + length + lengths[name] - len(name) <= _LONGEST_LINE:
                length += lengths[name] - len(name)
                moved_in[name] = kept.pop(name).expression
        if moved_in:
            statement.expression = Code(Substitution(moved_in).visit(statement.expression.tree))
        kept[statement.name], lengths[statement.name] = statement, length
    return list(kept.values())[:-1]


def lines(statements: list[Statement]) -> list[str]:
    """The statements under their headings, with each layer's weights and biases unpacked on one line."""
    printed: list[str] = []
    ordered = sorted(statements, key=lambda statement: statement.section != "parameters")
    for previous, statement in zip([None, *ordered], ordered):
        if previous is None or statement.section != previous.section:
            printed.append(f"# {statement.section}")
        if previous and statement.section == "parameters" and _are_one_layer(previous.name, statement.name):
            printed[-1] = f"{previous.name}, {statement.name} = {previous.expression}, {statement.expression}"
        else:
            printed.append(f"{statement.name} = {statement.expression}")
    return printed


def _are_one_layer(weights: str, biases: str) -> bool:
    return weights.endswith("_w") and biases == weights[:-1] + "b"
