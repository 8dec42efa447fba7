"""What every program must satisfy, and what the back ends therefore rely on. The tests check it after each pass."""

from ...core.primitives import MANY, Primitive
from .program import AFTER, BEFORE, ROW, Leaf, Matrix, Program, pairs


class UnsoundProgram(Exception):
    """A fault in the compiler, and not in the function that it was given."""


def verify(program: Program) -> None:
    """Raise UnsoundProgram, naming the operation, unless `program` is sound."""
    computed = {*range(program.parameter_count), *program.captured}
    for position in program.order:
        if position in computed:
            raise UnsoundProgram(f"%{position} is computed twice")
        if not computed.issuperset(program.operations[position].arguments):
            raise UnsoundProgram(f"%{position} comes before one of its arguments")
        if fault := _fault(program, position):
            raise UnsoundProgram(f"%{position} ({program.operations[position].kind.name.lower()}) {fault}")
        computed.update(range(position, position + program.blocks.get(position, 1)))

    outputs = program.outputs
    if not computed.issuperset([*outputs.all, program.zero, program.one]):
        raise UnsoundProgram("an output, or the constant 0 or 1, is never computed")
    if any(program.stages[total] is ROW for total in outputs.totals):
        raise UnsoundProgram("a total differs from row to row")
    if any(program.stages[result] is AFTER for result in outputs.per_row):
        raise UnsoundProgram("a row's result is not known until after the rows")
    if (program.constants.get(program.zero), program.constants.get(program.one)) != (0, 1):
        raise UnsoundProgram("`zero` and `one` are not the constants 0 and 1")


def _fault(program: Program, position: int) -> str:
    operation = program.operations[position]
    kind, count = operation.kind, len(operation.arguments)
    stages = {program.stages[argument] for argument in operation.arguments}
    if isinstance(kind, Leaf):
        is_listed = {
            Leaf.PARAMETER: False,
            Leaf.CAPTURED: False,
            Leaf.CONSTANT: position in program.constants,
            Leaf.COLUMN: position in program.columns,
        }.get(kind, True)
        fits, stage = count == 0 and is_listed, ROW if kind in (Leaf.COLUMN, Leaf.PRESENT) else BEFORE
    elif kind is Matrix.MEAN:
        fits, stage = count % 2 == 0 and ROW in stages, AFTER
    elif kind is Matrix.MEANS:
        fits, stage = count % (1 + program.blocks.get(position, count)) == 0 and stages == {ROW}, AFTER
    elif kind is Matrix.AFFINE:
        terms = {(program.stages[weight], program.stages[x]) for weight, x in pairs(operation.arguments)}
        fits = count % 2 == 1 and terms == {(BEFORE, ROW)} and program.stages[operation.arguments[-1]] is BEFORE
        stage = ROW
    else:
        fits = count > 0 and kind.operand_count in (MANY, count) and not (kind is Primitive.DOT and count % 2)
        stage = max(stages, default=BEFORE)

    if not fits:
        return "has the wrong arguments"
    if {ROW, AFTER} <= stages:
        return "needs a row's number after the rows are done"
    return "" if operation.stage is stage else f"belongs to the stage {stage.name}, not {operation.stage.name}"
