"""Vectorises a program: gathers its scalars into the groups that will be printed as arrays.

Operations go together when they are of one kind and take their arguments from the same arrays. So the 16 relus that
follow a matrix product are one array, whether a `Layer` made them or a loop written by hand.
"""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from ...core.primitives import Primitive
from ..ir.matrices import OuterProduct, matrix_products, outer_products
from ..ir.program import (
    AFTER,
    ROW,
    Entry,
    Factors,
    Gather,
    Kind,
    Leaf,
    Loop,
    Looping,
    Matrix,
    Operation,
    Program,
    Stage,
    Table,
    pairs,
)

AVERAGES = Matrix.MEAN, Matrix.SCATTER  # the kinds that turn the rows' numbers into means


@dataclass(eq=False)
class Group:
    """The numbers of one array. A group of one is a scalar for each row, and not a vector of one."""

    kind: Kind
    stage: Stage
    members: list[int] = field(default_factory=list)
    outer: OuterProduct | None = None  # if it is a matrix of means, stored row by row
    is_backward: bool = True  # whether only the gradient needs it


def split_means(program: Program) -> Program:
    """Split each mean of several terms into a sum of means, so that each can join a different matrix."""
    operations, order = program.operations[:], list[int]()

    def add(position: int, terms: list[Factors]) -> None:
        if len(terms) == 1:
            operations[position] = Operation(Matrix.MEAN, terms[0], AFTER)
        else:
            places = range(len(operations), len(operations) + len(terms))
            operations.extend(Operation(Matrix.MEAN, term, AFTER) for term in terms)
            order.extend(places)
            operations[position] = Operation(Primitive.SUM, tuple(places), AFTER)
        order.append(position)

    for position in program.order:
        if operations[position].kind is Matrix.MEANS:
            lefts, rights = zip(*program.rows_of(position))
            for place, column in enumerate(zip(*rights), position):
                add(place, list(zip(lefts, column)))
        elif operations[position].kind is Matrix.MEAN:
            add(position, list(pairs(operations[position].arguments)))
        else:
            order.append(position)
    scatters = {position: program.blocks[position] for position in program.by_kind[Matrix.SCATTER]}
    return replace(program, operations=operations, order=order, blocks=scatters)


def find_groups(program: Program) -> list[Group]:
    """The groups of the computed numbers, each after those that it reads."""
    operations = program.operations
    group_of: dict[int, Group] = {}
    for product in matrix_products(program):
        group_of.update(dict.fromkeys(product.outputs, Group(Matrix.AFFINE, ROW)))
    for outer in outer_products(program)[0]:
        if outer.targets.size > 1:
            means = outer.targets.ravel().tolist()
            group_of.update(dict.fromkeys(means, Group(Matrix.MEAN, AFTER, outer=outer)))

    # The array that each number is read from. Leaves of one kind share one, except for the columns of the data.
    source: list[Hashable] = [operation.kind for operation in operations]
    for position, column in program.columns.items():
        source[position] = column.array
    for position in program.tables:
        source[position] = "table", position
    groups: dict[Hashable, Group] = {}
    for position in program.order:
        operation = operations[position]
        if type(operation.kind) is Entry:  # it is read where it lies
            group_of[position] = source[position] = group_of[operation.arguments[0]]
            continue
        if isinstance(operation.kind, Leaf):
            continue
        # The picks of a group have the same index, so that together they read one row of a table.
        index = operation.arguments[0] if operation.kind is Primitive.PICK else None
        sources = map(source.__getitem__, operation.arguments)
        key: Hashable = group_of.get(position) or (operation.kind, index, *sources)
        if type(operation.kind) is Gather:
            key = "gather", operation.arguments
        elif type(operation.kind) is Table or operation.kind is Matrix.SCATTER:
            key = position
        if program.has_loops and position not in group_of:
            key = _key_among_loops(program, position, key)
        if key not in groups:
            groups[key] = group_of.get(position) or Group(operation.kind, operation.stage)
        group = group_of[position] = groups[key]
        group.members.append(position)
        if operation.kind is Matrix.SCATTER:
            source[position] = Matrix.SCATTERED
        elif operation.kind is not Matrix.MEAN:  # what follows the means is done to the whole gradient at once
            source[position] = group

    forward = [*program.outputs.per_row, program.outputs.alarm, program.outputs.mean]
    for position in forward:  # the list grows as it is read
        if position in group_of and group_of[position].is_backward:
            group = group_of[position]
            group.is_backward = False
            forward += {argument for member in group.members for argument in operations[member].arguments}

    ordered = sorted(groups.values(), key=lambda group: (group.is_backward, group.stage, group.kind not in AVERAGES))
    if program.has_loops:
        ordered = _in_order_of_loops(program, list(groups.values()))
    _sort_members(program, ordered)
    return ordered


def _key_among_loops(program: Program, position: int, key: Hashable) -> Hashable:
    """No group reaches across the start or the end of a loop. A loop's states go together, and so do its stacks."""
    operation = program.operations[position]
    if operation.kind in (Looping.STATE, Looping.STACKED, Looping.FINAL):
        return operation.kind, program.segments[position]
    if operation.stage is AFTER and operation.kind not in AVERAGES:
        return key
    return key, program.segments[position]


def _in_order_of_loops(program: Program, groups: list[Group]) -> list[Group]:
    """Each group stays between the same two starts or ends. What follows the means comes last."""
    closing: list[Kind] = [*AVERAGES, Looping.STACKED, Looping.FINAL]

    def place(group: Group) -> tuple[float, int]:
        if group.stage is AFTER and group.kind not in AVERAGES:
            return math.inf, 0
        segment = program.segments[group.members[0]]
        if type(group.kind) is Loop or group.kind is Looping.END:
            return segment, -1
        return segment, AFTER + closing.index(group.kind) if group.kind in closing else group.stage

    return sorted(groups, key=place)


def _sort_members(program: Program, groups: list[Group]) -> None:
    """Order each group's members as its arguments are ordered, so that most arguments are whole arrays."""
    operations = program.operations
    given = *range(program.parameter_count), *program.by_kind[Leaf.COLUMN], *program.captured
    rank = defaultdict(int, {position: position for position in given})

    for group in groups:
        if outer := group.outer:
            rows, lefts = zip(*sorted(enumerate(outer.lefts), key=lambda pair: rank[pair[1]]))
            columns, rights = zip(*sorted(enumerate(outer.rights), key=lambda pair: rank[pair[1]]))
            group.outer = OuterProduct(lefts, rights, outer.targets[rows, :][:, columns])
            group.members = group.outer.targets.ravel().tolist()
        elif group.stage is ROW or group.kind is Matrix.MEAN:
            group.members.sort(key=lambda member: [rank[argument] for argument in operations[member].arguments])
        start = len(operations) + len(rank)
        rank.update((member, start + index) for index, member in enumerate(group.members))
