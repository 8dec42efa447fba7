"""Kernel fusion: joins elementwise operations into expressions, so that intermediate results stay in registers.

An operation joins the expression that uses it, if nothing else does. In

    %3 = mul %0 %2      %4 = add %3 %1      %5 = exp %4      %6 = mul %5 %5

all four are one expression with the leaves %0, %2 and %1. If %4 had another use it would have to be stored, and there
would be two. Expressions with the same formula form a family, which needs only one kernel.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...core.primitives import Primitive
from ..ir.program import ROW, Arguments, Program, as_array
from .formulas import Formula, Line, SmallPower, Source
from .vector_powers import SMALL_POWERS

_MOST_OPERATIONS = 16  # in one expression
_MOST_FORMULAS = 32  # each costs LLVM a millisecond or more
_HOPELESSLY_MANY_FORMULAS = 1000
_NO_USER, _SEVERAL_USERS = -1, -2
_POW = Primitive.POW  # looking up an Enum's member is slow
_LOCAL, _SHARED, _ZERO = ((source, ()) for source in Source)
# A function and its derivative share most of their work. In one formula, LLVM finds the common subexpressions.
_PAIRED_FUNCTIONS = (Primitive.TANH, Primitive.SECH_SQUARED), (Primitive.SIN, Primitive.COS)

Cluster = list[int]  # the positions of one expression's operations, last first


class Family(NamedTuple):
    """The expressions that have one formula. Each one's table lists its leaves and then its results."""

    formula: Formula
    per_row: bool
    tables: list[Arguments]
    result_count: int  # the results are the formula's last lines


def expressions(program: Program) -> list[Family]:
    """The expressions that between them compute every elementwise operation."""
    pairs = list(_function_pairs(program))
    others = [at for kind, found in program.by_kind.items() if type(kind) is not Primitive for at in found]
    taken = set(chain(*pairs, find_reductions(program), others))
    clusters = _clusters(program, taken)
    families = _families(program, clusters.values())
    if len(families) > _MOST_FORMULAS:
        # An irregular program has too many formulas, so the rare ones go back to being single operations.
        least = max(len(clusters) // 200, 4)
        families.sort(key=lambda family: -len(family.tables))
        families = [family for family in families[:_MOST_FORMULAS] if len(family.tables) >= least]
        for family in families:
            for table in family.tables:
                del clusters[table[-1]]
        families += _families(program, ([member] for cluster in clusters.values() for member in cluster))
    return families + _families(program, pairs, result_count=2)


def find_reductions(program: Program) -> Iterator[int]:
    """The operations that need a loop over their arguments, and so cannot be part of an expression."""
    for kind in Primitive.SUM, Primitive.DOT, Primitive.PICK:
        yield from program.by_kind[kind]
    for position in program.by_kind[Primitive.MAX] + program.by_kind[Primitive.MIN]:
        if len(program.operations[position].arguments) != 2:
            yield position


def _function_pairs(program: Program) -> Iterator[Cluster]:
    """Each of the paired functions that is computed along with its derivative, of the same argument."""
    for function, derivative in _PAIRED_FUNCTIONS:
        calls = {program.operations[position].arguments: position for position in program.by_kind[function]}
        for position in program.by_kind[derivative]:
            arguments = program.operations[position].arguments
            if arguments in calls:
                yield [position, calls[arguments]]


def _clusters(program: Program, taken: set[int]) -> dict[int, Cluster]:
    """The cluster of each *root*, which is an operation whose result is stored. Those `taken` have other kernels."""
    operations, stages = program.operations, program.stages
    members = [position for position in program.order if operations[position].arguments and position not in taken]
    # A number must be stored if an output or another kernel uses it. Subtracting finds those with no visit to a weight.
    uses_here = as_array([argument for position in members for argument in operations[position].arguments])
    is_used_elsewhere = (program.uses > np.bincount(uses_here, minlength=len(operations))).data

    clusters: dict[int, Cluster] = {}
    user = [_NO_USER] * len(operations)  # the root of the one cluster that uses each number
    for position in reversed(members):
        root = user[position]
        if (
            is_used_elsewhere[position]
            or root < 0
            or stages[root] is not stages[position]
            or len(clusters[root]) == _MOST_OPERATIONS
        ):
            root = position
            clusters[root] = []
        clusters[root].append(position)
        for argument in operations[position].arguments:
            if user[argument] != root:
                user[argument] = root if user[argument] == _NO_USER else _SEVERAL_USERS
    return clusters


def _families(program: Program, clusters: Iterable[Cluster], result_count: int = 1) -> list[Family]:
    """The clusters, grouped by formula. It stops early if hardly any formula repeats."""
    tables: defaultdict[tuple[Formula, bool], list[Arguments]] = defaultdict(list)
    for cluster in clusters:
        formula, table = _formula_of(program, cluster)
        table += cluster[result_count - 1 :: -1]
        tables[formula, program.operations[cluster[0]].stage is ROW].append(tuple(table))
        if len(tables) > _HOPELESSLY_MANY_FORMULAS:
            break
    return [Family(*key, found, result_count) for key, found in tables.items()]


def _formula_of(program: Program, cluster: Cluster) -> tuple[Formula, list[int]]:
    """A cluster's formula, and the positions of its leaves."""
    operations, zero = program.operations, program.zero
    lines: list[Line] = []
    line_of: dict[int, int] = {}
    leaves = []
    for member in reversed(cluster):
        operation = operations[member]
        kind: object = operation.kind
        arguments = operation.arguments
        if kind is _POW and program.constants.get(arguments[1]) in SMALL_POWERS:
            kind, arguments = SmallPower(program.constants[arguments[1]]), arguments[:1]
        earlier: Arguments = ()
        for argument in arguments:
            if argument not in line_of:
                line_of[argument] = len(lines)
                if argument == zero:
                    lines.append(_ZERO)
                else:
                    lines.append(_LOCAL if operations[argument].stage is ROW else _SHARED)
                    leaves.append(argument)
            earlier += (line_of[argument],)
        line_of[member] = len(lines)
        lines.append((kind, earlier))  # type: ignore[arg-type]
    return tuple(lines), leaves
