"""Joins operations into expressions, so that numbers which nothing else needs stay in registers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..program import ROW, Program
from .kernels import OWN, SHARED, ZERO, Formula
from .vector_math import SMALL_POWERS

_MOST_OPERATIONS = 16
_MOST_FORMULAS = 32  # each costs LLVM a millisecond or more
_UNUSED, _STORED = -1, -2
_SAMPLE = 1000
_TWIN_OF = {"sech_squared": "tanh", "cos": "sin"}  # of one number, the two cost little more than either


@dataclass
class Family:
    """The expressions that have one formula: for each, its results' positions and then its leaves'."""

    formula: Formula
    per_row: bool
    tables: list[tuple[int, ...]]
    result_count: int = 1


def expressions(program: Program) -> list[Family]:
    """The expressions that compute every operation on one, two or three numbers."""
    twins = _twins(program)
    taken = {position for family in twins for table in family.tables for position in table[:2]}
    taken.update(find_reductions(program), program.by_kind["mean"], program.by_kind["affine"])
    return twins + _fused(program, _clusters(program, taken))


def _twins(program: Program) -> list[Family]:
    """Functions that are computed along with their slopes. In one formula, LLVM does their common work once."""
    operations, tables = program.operations, defaultdict(list)
    for kind, twin_kind in _TWIN_OF.items():
        twins = {operations[position][1]: position for position in program.by_kind[twin_kind]}
        for position in program.by_kind[kind]:
            if (arguments := operations[position][1]) in twins:
                tables[kind, program.stages[position] == ROW].append((twins[arguments], position, *arguments))
    return [
        Family((OWN if per_row else SHARED, (_TWIN_OF[kind], 0), (kind, 0)), per_row, pairs, 2)
        for (kind, per_row), pairs in tables.items()
    ]


def _fused(program: Program, clusters: dict[int, list[int]]) -> list[Family]:
    stages = program.stages
    tables: defaultdict[tuple[Formula, bool], list[tuple[int, ...]]] = defaultdict(list)
    for root, members in clusters.items():
        formula, table = _expression(program, members)
        tables[formula, stages[root] == ROW].append(table)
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
        for table in family.tables:
            del clusters[table[0]]
    return common + _singles(program, [member for members in clusters.values() for member in members])


def find_reductions(program: Program) -> Iterator[int]:
    """The operations that need a loop over their arguments, and so cannot be part of an expression."""
    for kind in "sum", "dot", "pick":
        yield from program.by_kind[kind]
    for position in program.by_kind["max"] + program.by_kind["min"]:
        if len(program.operations[position][1]) != 2:
            yield position


def _clusters(program: Program, taken: set[int]) -> dict[int, list[int]]:
    """For each operation whose result must be stored, itself and those that serve it alone, last first.

    The operations that are `taken` have other kernels.
    """
    operations, stages = program.operations, program.stages
    clusters: dict[int, list[int]] = {}
    serves = [_UNUSED] * len(operations)  # the root of the one cluster that uses each number
    for position in program.per_row + program.totals:
        serves[position] = _STORED
    for position in reversed(program.order):
        arguments = operations[position][1]
        if not arguments or position in taken:
            root = _STORED
        else:
            root = serves[position]
            if root < 0 or stages[root] != stages[position] or len(clusters[root]) == _MOST_OPERATIONS:
                root = position
                clusters[root] = [root]
            else:
                clusters[root].append(position)
        for argument in arguments:
            if serves[argument] != root:
                serves[argument] = root if serves[argument] == _UNUSED else _STORED
    return clusters


def _operation(program: Program, position: int) -> tuple[str, tuple[int, ...]]:
    kind, arguments = operation = program.operations[position]
    if kind == "pow" and (exponent := program.details.get(arguments[1])) in SMALL_POWERS:
        return f"pow {exponent}", arguments[:1]
    return operation


def _expression(program: Program, members: list[int]) -> tuple[Formula, tuple[int, ...]]:
    """A cluster's formula and its table."""
    operations, stages, zero = program.operations, program.stages, program.zero
    lines: list[tuple] = []
    line_of: dict[int, int] = {}
    table = members[:1]
    for member in reversed(members):
        kind, arguments = operations[member]
        if kind == "pow":
            kind, arguments = _operation(program, member)
        line: tuple = (kind,)
        for argument in arguments:
            if argument not in line_of:
                line_of[argument] = len(lines)
                lines.append(ZERO if argument == zero else OWN if stages[argument] == ROW else SHARED)
                if argument != zero:
                    table.append(argument)
            line += (line_of[argument],)
        line_of[member] = len(lines)
        lines.append(line)
    return tuple(lines), tuple(table)


def _singles(program: Program, positions: list[int]) -> list[Family]:
    """One operation to an expression, with no special case for its arguments, so that there are few formulas."""
    operations, stage_of = program.operations, program.stages.__getitem__
    tables = defaultdict(list)
    for position in positions:
        kind, arguments = operations[position]
        if kind == "pow":
            kind, arguments = _operation(program, position)
        tables[kind, *map(stage_of, arguments)].append((position, *arguments))
    return [
        Family(
            (*(OWN if stage == ROW else SHARED for stage in stages), (kind, *range(len(stages)))), ROW in stages, found
        )
        for (kind, *stages), found in tables.items()
    ]
