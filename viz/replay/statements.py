"""Reads a source file once, to learn what each statement may do. The recorder then notes only what may have changed.

After `p.data -= rate * p.grad` it has to look at p alone, and after `optimizer.step()` at every weight.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_LOOPS = ast.For, ast.While
_DECLARATIONS = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


@dataclass(eq=False, slots=True)
class Statement:
    """One statement, or the head of a compound one. Statements that share a line count as one."""

    file: str
    line: int
    last_line: int
    loop: "Statement | None" = None  # the head of the innermost loop that it is in
    names: set[str] = field(default_factory=set)  # all the variables that it mentions
    changed_names: list[str] = field(default_factory=list)  # those that it may bind, or whose contents it may change
    bound_names: set[str] = field(default_factory=set)  # those that it assigns to
    attributes_read: set[str] = field(default_factory=set)
    attributes_set: set[str] = field(default_factory=set)
    may_change_any_node: bool = False  # it sets the .data or .grad of something that is not a plain variable
    overwrites_data: bool = False  # as `x.data = row[0]` does, which feeds an input and is no step downhill
    reads_data_of_a_result: bool = False  # as in `model(x).data`
    replaced_weight: str = ""  # the p of `p -= rate * p.grad`
    has_call: bool = False
    is_loop: bool = False
    is_declaration: bool = False  # an import, a def, a class or a docstring
    keeps_a_result: bool = False  # it assigns or returns


class Source:
    """One file: its `lines` of text, and the `statements` by line number."""

    def __init__(self, file: str, text: str) -> None:
        self.lines = re.split(r"\r\n|\r|\n", text.rstrip())  # splitlines would also split at a form feed
        self.statements: dict[int, Statement] = {}
        self.engine_lines: set[int] = set()  # those of a learner's own Value class, where an op is one step
        self._file = file
        try:
            self._read_body(ast.parse(text), None)
        except (SyntaxError, ValueError):  # running it will say so
            self.statements.clear()

    def _read_body(self, parent: ast.AST, loop: Statement | None) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.stmt | ast.ExceptHandler):
                statement = self._read(node, parent, loop)
                if isinstance(node, ast.ClassDef) and {"data", "grad"} <= _attributes_of_self(node):
                    self.engine_lines.update(range(node.lineno, (node.end_lineno or 0) + 1))
                outer_loop = None if isinstance(node, _DECLARATIONS) else loop
                self._read_body(node, statement if isinstance(node, _LOOPS) else outer_loop)
            elif isinstance(node, ast.match_case):
                self._read_body(node, loop)

    def _read(self, node: ast.stmt | ast.ExceptHandler, parent: ast.AST, loop: Statement | None) -> Statement:
        parts = list(_own_parts(node))
        ends = [getattr(part, "end_lineno", 0) for part in parts] if hasattr(node, "body") else [node.end_lineno or 0]
        last_line = max([node.lineno, *ends])
        statement = self.statements.get(node.lineno) or Statement(self._file, node.lineno, last_line, loop)
        self.statements.update(dict.fromkeys(range(node.lineno, last_line + 1), statement))

        names = [part for part in parts if isinstance(part, ast.Name)]
        attributes = [part for part in parts if isinstance(part, ast.Attribute)]
        stores = [part for part in attributes if isinstance(part.ctx, ast.Store)]
        loads = [part for part in attributes if isinstance(part.ctx, ast.Load)]
        statement.names.update(name.id for name in names)
        if isinstance(node, ast.Assign):
            targets = (target for target in node.targets if isinstance(target, ast.Name))
            statement.bound_names.update(target.id for target in targets)
        statement.attributes_set.update(part.attr for part in stores)
        statement.attributes_read.update(part.attr for part in loads)
        statement.is_loop |= isinstance(node, _LOOPS)
        statement.has_call |= not isinstance(node, _LOOPS) and any(isinstance(part, ast.Call) for part in parts)
        statement.keeps_a_result |= isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return)
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        statement.is_declaration = isinstance(node, _DECLARATIONS) or is_docstring

        numbers_set = [part for part in stores if part.attr in ("data", "grad")]
        statement.may_change_any_node |= any(not isinstance(part.value, ast.Name) for part in numbers_set)
        if isinstance(node, ast.Assign) and "data" in statement.attributes_set:
            statement.overwrites_data = statement.attributes_read.isdisjoint({"data", "grad"})
        statement.reads_data_of_a_result |= any(
            part.attr == "data" and isinstance(part.value, ast.Call | ast.BinOp) for part in loads
        )
        statement.replaced_weight = statement.replaced_weight or _replaced_weight(node, parent, loads)

        changed = [name.id for name in names if statement.has_call or not isinstance(name.ctx, ast.Load)]
        for part in parts:
            if isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load):
                changed += [name.id for name in ast.walk(part.value) if isinstance(name, ast.Name)]
            elif isinstance(part, ast.alias):
                changed.append(part.asname or part.name)
        statement.changed_names = list(dict.fromkeys(statement.changed_names + changed))
        return statement


def _own_parts(node: ast.AST) -> Iterator[ast.AST]:
    """Everything in a statement, except for the statements in its body."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from ast.walk(child)


def _attributes_of_self(definition: ast.ClassDef) -> set[str]:
    """The attributes that a class sets on its own instances, or declares as a dataclass does."""
    declared = [part.target for part in definition.body if isinstance(part, ast.AnnAssign)]
    found = {target.id for target in declared if isinstance(target, ast.Name)}
    for part in ast.walk(definition):
        if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store) and ast.unparse(part.value) == "self":
            found.add(part.attr)
    return found


def _replaced_weight(node: ast.AST, parent: ast.AST, loads: list[ast.Attribute]) -> str:
    """The p of `p -= ...` or `p = p - ...`, if that is meant as a step downhill. Otherwise it is empty.

    It is meant so if it uses `p.grad`, or if p is a loop's variable and the new p is thrown away at once.
    """
    if isinstance(node, ast.AugAssign):
        target, operator = ast.unparse(node.target), node.op
    elif isinstance(node, ast.Assign) and isinstance(node.value, ast.BinOp):
        target, operator = ast.unparse(node.targets[0]), node.value.op
        if ast.unparse(node.value.left) != target:
            return ""
    else:
        return ""
    uses_its_gradient = any(part.attr == "grad" and ast.unparse(part.value) == target for part in loads)
    is_thrown_away = (
        isinstance(parent, ast.For)
        and parent.body[-1] is node
        and any(isinstance(name, ast.Name) and name.id == target for name in ast.walk(parent.target))
    )
    return target if isinstance(operator, ast.Add | ast.Sub) and (uses_its_gradient or is_thrown_away) else ""
