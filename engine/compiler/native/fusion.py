"""Joins operations into expressions, so that numbers which nothing else needs stay in registers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.primitives import Primitive
from ..ir.program import ROW, Arguments, Matrix, Program, as_array
from .formulas import Formula, Line, LineKind, SmallPower, Source
from .vector_powers import SMALL_POWERS

_MOST_OPERATIONS = 16
_MOST_FORMULAS = 32  # each costs LLVM a millisecond or more
_UNUSED, _STORED = -1, -2
_SAMPLE = 1000
_POW = Primitive.POW
_OWN, _SHARED, _ZERO = ((source, ()) for source in Source)
# Of one number, the two cost little more than either.
_TWIN_OF = {Primitive.SECH_SQUARED: Primitive.TANH, Primitive.COS: Primitive.SIN}


@dataclass
class Family:
    """The expressions that have one formula: for each, its results' positions and then its leaves'."""

    formula: Formula
    per_row: bool
    tables: list[Arguments]
    result_count: int = 1


def expressions(program: Program) -> list[Family]:
    """The expressions that compute every operation on one, two or three numbers."""
    twins = _twins(program)
    taken = {position for family in twins for table in family.tables for position in table[: family.result_count]}
    taken.update(find_reductions(program), *map(program.by_kind.__getitem__, Matrix))
    return twins + _fused(program, _clusters(program, taken))


def _twins(program: Program) -> list[Family]:
    """Functions that are computed along with their slopes. In one formula, LLVM does their common work once."""
    operations, tables = program.operations, defaultdict(list)
    for kind, twin_kind in _TWIN_OF.items():
        twins = {operations[position].arguments: position for position in program.by_kind[twin_kind]}
        for position in program.by_kind[kind]:
            if (arguments := operations[position].arguments) in twins:
                tables[kind, operations[position].stage].append((twins[arguments], position, *arguments))
    return [
        Family((_OWN if stage is ROW else _SHARED, (_TWIN_OF[kind], (0,)), (kind, (0,))), stage is ROW, pairs, 2)
        for (kind, stage), pairs in tables.items()
    ]


def _fused(program: Program, clusters: dict[int, list[int]]) -> list[Family]:
    stages = program.stages
    tables: defaultdict[tuple[Formula, bool], list[Arguments]] = defaultdict(list)
    for root, members in clusters.items():
        formula, table = _expression(program, members)
        tables[formula, stages[root] is ROW].append(table)
        if len(tables) > _SAMPLE:
            break  # nothing repeats, so the rest would be in vain
    families = [Family(*key, found) for key, found in tables.items()]
    if len(families) <= _MOST_FORMULAS:
        return families

    # An irregular program has too many formulas. The rare ones go back to being single operations.
    least = max(len(clusters) // 200, 4)
    families.sort(key=lambda family: -len(family.tables))
    common = [family for family in families[:_MOST_FORMULAS] if len(family.tables) >= least]
    for family in common:
        for root, *_ in family.tables:
            del clusters[root]
    return common + _singles(program, [member for members in clusters.values() for member in members])


def find_reductions(program: Program) -> Iterator[int]:
    """The operations that need a loop over their arguments, and so cannot be part of an expression."""
    for kind in Primitive.SUM, Primitive.DOT, Primitive.PICK:
        yield from program.by_kind[kind]
    for position in program.by_kind[Primitive.MAX] + program.by_kind[Primitive.MIN]:
        if len(program.operations[position].arguments) != 2:
            yield position


def _clusters(program: Program, taken: set[int]) -> dict[int, list[int]]:
    """For each operation whose result must be stored, itself and those that serve it alone, last first.

    The operations that are `taken` have other kernels.
    """
    operations, stages = program.operations, program.stages
    clusters: dict[int, list[int]] = {}
    serves = [_UNUSED] * len(operations)  # the root of the one cluster that uses each number
    members = [position for position in program.order if operations[position].arguments and position not in taken]
    # Any other use is an output's or another kernel's. Counting those would mean a step for each weight.
    own_uses = as_array([argument for position in members for argument in operations[position].arguments])
    is_stored = (program.uses > np.bincount(own_uses, minlength=len(operations))).data
    for position in reversed(members):
        arguments = operations[position].arguments
        root = serves[position]
        if (
            is_stored[position]
            or root < 0
            or stages[root] is not stages[position]
            or len(clusters[root]) == _MOST_OPERATIONS
        ):
            root = position
            clusters[root] = [root]
        else:
            clusters[root].append(position)
        for argument in arguments:
            if serves[argument] != root:
                serves[argument] = root if serves[argument] == _UNUSED else _STORED
    return clusters


def _lowered(program: Program, position: int) -> tuple[LineKind, Arguments]:
    """The operation there, as a formula has it."""
    operation = program.operations[position]
    if operation.kind is _POW:
        base, exponent = operation.arguments
        if program.constants.get(exponent) in SMALL_POWERS:
            return SmallPower(program.constants[exponent]), (base,)
    return operation.kind, operation.arguments  # type: ignore[return-value]


def _expression(program: Program, members: list[int]) -> tuple[Formula, Arguments]:
    """A cluster's formula and its table."""
    operations, zero = program.operations, program.zero
    lines: list[Line] = []
    line_of: dict[int, int] = {}
    table = members[:1]
    for member in reversed(members):
        operation = operations[member]
        kind, arguments = _lowered(program, member) if operation.kind is _POW else (operation.kind, operation.arguments)
        earlier: Arguments = ()
        for argument in arguments:
            if argument not in line_of:
                line_of[argument] = len(lines)
                lines.append(_ZERO if argument == zero else _OWN if operations[argument].stage is ROW else _SHARED)
                if argument != zero:
                    table.append(argument)
            earlier += (line_of[argument],)
        line_of[member] = len(lines)
        lines.append((kind, earlier))  # type: ignore[arg-type]
    return tuple(lines), tuple(table)


def _singles(program: Program, positions: list[int]) -> list[Family]:
    """One operation to an expression, with no special case for its arguments, so that there are few formulas."""
    is_per_row = [stage is ROW for stage in program.stages].__getitem__
    tables: defaultdict[tuple[LineKind, *tuple[bool, ...]], list[Arguments]] = defaultdict(list)
    for position in positions:
        kind, arguments = _lowered(program, position)
        tables[kind, *map(is_per_row, arguments)].append((position, *arguments))
    families = []
    for key, found in tables.items():
        kind, per_row = key[0], key[1:]
        leaves = (_OWN if is_own else _SHARED for is_own in per_row)
        families.append(Family((*leaves, (kind, tuple(range(len(per_row))))), any(per_row), found))
    return families
