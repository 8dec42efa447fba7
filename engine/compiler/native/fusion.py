"""Joins operations into expressions, so that numbers which nothing else needs stay in registers."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ..program import ROW, Program
from .kernels import OWN, SHARED, ZERO, Formula
from .vector_math import SMALL_POWERS

_MOST_OPERATIONS = 16
_MOST_FORMULAS = 32  # each costs LLVM a millisecond or more
_REDUCTIONS = frozenset({"sum", "dot", "pick", "max", "min"})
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
    return twins + _fused(program, _clusters(program, taken))


def _twins(program: Program) -> list[Family]:
    """Functions that are computed along with their slopes. In one formula, LLVM does their common work once."""
    kinds, operations = {*_TWIN_OF, *_TWIN_OF.values()}, program.operations
    found = {operations[position]: position for position in program.order if operations[position][0] in kinds}
    tables = defaultdict(list)
    for (kind, arguments), position in found.items():
        if kind in _TWIN_OF and (twin := found.get((_TWIN_OF[kind], arguments))) is not None:
            tables[kind, program.stages[position] == ROW].append((twin, position, *arguments))
    return [
        Family((OWN if per_row else SHARED, (_TWIN_OF[kind], 0), (kind, 0)), per_row, pairs, 2)
        for (kind, per_row), pairs in tables.items()
    ]


def _fused(program: Program, clusters: dict[int, list[int]]) -> list[Family]:
    stages = program.stages
    families: dict[tuple[Formula, bool], Family] = {}
    for root, members in clusters.items():
        formula, leaves = _expression(program, members[::-1])
        key = formula, stages[root] == ROW
        families.setdefault(key, Family(*key, [])).tables.append((root, *leaves))
        if len(families) > _SAMPLE:
            break  # nothing repeats, so the rest would be in vain
    if len(families) <= _MOST_FORMULAS:
        return list(families.values())

    # An irregular program has too many formulas. The rare ones go back to being single operations.
    least = max(len(clusters) // 200, 4)
    counts = Counter({key: len(family.tables) for key, family in families.items()})
    common = [families[key] for key, count in counts.most_common(_MOST_FORMULAS) if count >= least]
    for family in common:
        for table in family.tables:
            del clusters[table[0]]
    return common + _singles(program, [member for members in clusters.values() for member in members])


def is_reduction(kind: str, arguments: tuple[int, ...]) -> bool:
    """Whether the operation needs a loop over its arguments, and so cannot be part of an expression."""
    return kind in _REDUCTIONS and not (kind in ("max", "min") and len(arguments) == 2)


def _clusters(program: Program, taken: set[int]) -> dict[int, list[int]]:
    """For each operation whose result must be stored, itself and those that serve it alone, last first."""
    operations, stages = program.operations, program.stages
    clusters: dict[int, list[int]] = {}
    serves = dict.fromkeys(program.per_row + program.totals, -1)  # -1: several, or something else
    for position in reversed(program.order):
        kind, arguments = operations[position]
        is_loop = kind in ("mean", "affine") or (kind in _REDUCTIONS and is_reduction(kind, arguments))
        if is_loop or not arguments or position in taken:
            serves.update(dict.fromkeys(arguments, -1))
            continue
        root = serves[position]
        if root < 0 or stages[root] != stages[position] or len(clusters[root]) == _MOST_OPERATIONS:
            root = position
            clusters[root] = [root]
        else:
            clusters[root].append(position)
        for argument in arguments:
            if serves.setdefault(argument, root) != root:
                serves[argument] = -1
    return clusters


def _operation(program: Program, position: int) -> tuple[str, tuple[int, ...]]:
    kind, arguments = operation = program.operations[position]
    if kind == "pow" and (exponent := program.details.get(arguments[1])) in SMALL_POWERS:
        return f"pow {exponent}", arguments[:1]
    return operation


def _expression(program: Program, members: list[int]) -> tuple[Formula, tuple[int, ...]]:
    lines: list[tuple] = []
    line_of: dict[int, int] = {}
    leaves = []
    for member in members:
        kind, arguments = _operation(program, member)
        for argument in arguments:
            if argument not in line_of:
                line_of[argument] = len(lines)
                lines.append(ZERO if argument == program.zero else OWN if program.stages[argument] == ROW else SHARED)
                if argument != program.zero:
                    leaves.append(argument)
        line_of[member] = len(lines)
        lines.append((kind, *map(line_of.__getitem__, arguments)))
    return tuple(lines), tuple(leaves)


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
