"""The ways to write each op. An engine has a method for each, and any one of them can be wrong or missing."""

from typing import NamedTuple


class Form(NamedTuple):
    """One way to write an op. In the `expression`, a and b are Values."""

    op: str
    expression: str
    method: str
    if_missing: str  # what the report calls it, or "" if an engine is not expected to have it


def _operator(op: str, name: str) -> list[Form]:
    return [
        Form(op, f"a {op} b", f"__{name}__", op),
        Form(op, f"a {op} 3", f"__{name}__", f"Value {op} number"),
        Form(op, f"a {op} 2.5", f"__{name}__", f"Value {op} number"),
        Form(op, f"3 {op} a", f"__r{name}__", f"number {op} Value"),
    ]


FORMS = [
    *_operator("+", "add"),
    *_operator("*", "mul"),
    *(Form("**", f"a ** {exponent}", "__pow__", "**") for exponent in (3, -1, 0.5)),
    Form("**", "a ** b", "__pow__", ""),
    Form("**", "3 ** a", "__rpow__", ""),
    Form("neg", "-a", "__neg__", "neg"),
    *_operator("-", "sub"),
    *_operator("/", "truediv"),
    *(Form(name, f"a.{name}()", name, name) for name in ("exp", "log", "tanh", "relu")),
    *(Form(name, f"a.{name}()", name, "") for name in ("sigmoid", "sqrt", "sin", "cos")),
    Form("abs", "abs(a)", "__abs__", ""),
]
