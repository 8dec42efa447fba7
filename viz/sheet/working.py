"""A derivative as the key shows it. This imports SymPy, so only a command that writes a sheet imports this."""

from ...engine.paper import derive
from ...engine.paper.algebra import from_sympy
from ...engine.paper.typesetting import MathML

Working = list[tuple[str, str]]  # each row's formula and reason, in MathML; the first row is the question


def working(formula: str, variable: str) -> Working:
    """The rows of `cg.derive`. It ends on the shortest form, such as x(9x + 4), where a class would write 9x² + 4x.

    So a polynomial is multiplied out, unless it came from the chain rule, whose answer is left as a power.
    """
    derivation = derive(formula, variable)
    rows, rules = derivation.in_mathml(), [step.rule for step in derivation.steps]
    if "chain rule" not in rules and rules[-1] == "simplify" and derivation.result.is_polynomial():
        mathml = MathML()
        expanded = mathml.write(from_sympy(derivation.result.expand(), in_decimals=False))
        _, reason = rows.pop()
        rows.append((f'<math displaystyle="true">{mathml.EQUALS % expanded}</math>', reason))
    return rows
