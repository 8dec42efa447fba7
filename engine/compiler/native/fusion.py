"""Joins operations into expressions, so that numbers used only once stay in registers."""

from collections import Counter

from ..passes import count_uses
from ..program import ROW, Program
from .kernels import OWN, SHARED, ZERO
from .vector_math import SMALL_POWERS

Expression = tuple[tuple[str, ...], tuple[int, ...]]  # a formula in postfix order, and its leaves' positions

_LONGEST_FORMULA = 24
_MOST_FORMULAS = 32  # each costs LLVM a millisecond or more
_NOT_EXPRESSIONS = frozenset({"sum", "dot", "mean", "affine", "pick"})


def expressions(program: Program) -> dict[int, Expression | None]:
    """The expression for each operation that is one, or None for one that became part of another's."""
    uses = count_uses(program)
    fused = _fuse(program, program.order, uses)
    counts = Counter(expression[0] for expression in fused.values() if expression)
    if len(counts) <= _MOST_FORMULAS:
        return fused

    # An irregular program has too many formulas. The rare ones go back to being single operations.
    common = {formula for formula, count in counts.most_common(_MOST_FORMULAS) if count * 200 > len(fused) or count > 7}
    undone = [position for position, expression in fused.items() if expression and expression[0] not in common]
    for position in undone:
        undone += [argument for argument in program.operations[position][1] if fused.get(argument, ()) is None]
    return fused | _fuse(program, undone, Counter())


def _fuse(program: Program, positions: list[int], uses: Counter[int]) -> dict[int, Expression | None]:
    operations, stages, zero = program.operations, program.stages, program.zero
    fused: dict[int, Expression | None] = {}
    for position in positions:
        kind, arguments = operations[position]
        if not arguments or kind in _NOT_EXPRESSIONS or (len(arguments) != 2 and kind in ("max", "min")):
            continue
        if kind == "pow" and (exponent := program.details.get(arguments[1])) in SMALL_POWERS:
            kind, arguments = f"pow {exponent}", arguments[:1]
        stage = stages[position]
        formula: tuple[str, ...] = ()
        leaves: tuple[int, ...] = ()
        for argument in arguments:
            inner = fused.get(argument)
            if inner and uses[argument] == 1 and stages[argument] == stage and len(formula + inner[0]) < _LONGEST_FORMULA:
                formula += inner[0]
                leaves += inner[1]
                fused[argument] = None
            elif argument == zero:
                formula += (ZERO,)
            else:
                formula += (OWN if stages[argument] == ROW else SHARED,)
                leaves += (argument,)
        fused[position] = formula + (kind,), leaves
    return fused
