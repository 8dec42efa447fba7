"""Gathers the single numbers of a program into arrays.

Operations go together when they are of one kind and take their arguments from the same arrays. So the 16
relus that follow a matrix product are one array, whether a `Layer` made them or a loop written by hand.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from ..matrices import OuterProduct, matrix_products, outer_products
from ..program import AFTER, ROW, Program, pairs


@dataclass(eq=False)
class Group:
    """The numbers of one array. A group of one is a scalar for each row, and not a vector of one."""

    kind: str
    stage: int
    members: list[int] = field(default_factory=list)
    outer: OuterProduct | None = None  # if it is a matrix of means, stored row by row
    is_backward: bool = True


def one_term_to_a_mean(program: Program) -> Program:
    """Split each mean of several terms into a sum of means, so that each can join a different matrix."""
    operations, stages, order = program.operations[:], program.stages[:], list[int]()
    for position in program.order:
        kind, arguments = operations[position]
        if kind == "mean" and len(arguments) > 2:
            terms = range(len(operations), len(operations) + len(arguments) // 2)
            operations += [("mean", term) for term in pairs(arguments)]
            stages += [AFTER] * len(terms)
            order += terms
            operations[position] = "sum", tuple(terms)
        order.append(position)
    return replace(program, operations=operations, stages=stages, order=order)


def find_groups(program: Program) -> list[Group]:
    """The groups of the computed numbers, each after those that it reads."""
    operations, stages = program.operations, program.stages
    keys: dict[int, Any] = {}
    for product in matrix_products(program):
        keys.update(dict.fromkeys(product.outputs, ("affine", product.outputs[0])))
    outers = [product for product in outer_products(program)[0] if len(product.lefts) * len(product.rights) > 1]
    for index, outer in enumerate(outers):
        keys.update((mean, ("outer", index)) for row in outer.targets for mean in row)

    groups: dict[Any, Group] = {}
    source: dict[int, Any] = {}  # the array that each number is read from
    for position in sorted(program.order, key=lambda position: bool(operations[position][1])):  # leaves first
        kind, arguments = operations[position]
        if not arguments:
            source[position] = (kind, program.details[position][0]) if kind == "column" else kind  # type: ignore[index]
            continue
        key = keys.get(position) or (kind, *map(source.__getitem__, arguments))
        if kind == "pick":
            key += (arguments[0],)  # one index for the group, so that it reads a row of a table
        if key not in groups:
            groups[key] = Group(kind, stages[position], outer=outers[key[1]] if key[0] == "outer" else None)
        groups[key].members.append(position)
        # What follows the means is done to the whole gradient at once, so they count as one array.
        source[position] = "means" if kind == "mean" else groups[key]

    group_of = {member: group for group in groups.values() for member in group.members}
    forward = [*program.per_row, *program.totals[:2]]
    for position in forward:
        if (group := group_of.get(position)) and group.is_backward:
            group.is_backward = False
            forward += {argument for member in group.members for argument in operations[member][1]}

    ordered = sorted(groups.values(), key=lambda group: (group.is_backward, group.stage, group.kind != "mean"))
    _line_up(program, ordered)
    return ordered


def _line_up(program: Program, groups: list[Group]) -> None:
    """Order each group's members as its arguments are ordered, so that most arguments are whole arrays."""
    operations = program.operations
    rank: defaultdict[int, Any] = defaultdict(int)
    for position in program.order:
        kind = operations[position][0]
        if kind in ("parameter", "column", "captured"):
            rank[position] = position

    for group in groups:
        if outer := group.outer:
            rows = sorted(range(len(outer.lefts)), key=lambda row: rank[outer.lefts[row]])
            columns = sorted(range(len(outer.rights)), key=lambda column: rank[outer.rights[column]])
            group.outer = OuterProduct(
                tuple(outer.lefts[row] for row in rows),
                tuple(outer.rights[column] for column in columns),
                tuple(tuple(outer.targets[row][column] for column in columns) for row in rows),
            )
            group.members = [mean for row in group.outer.targets for mean in row]
        elif group.stage == ROW or group.kind == "mean":
            group.members.sort(key=lambda member: [rank[argument] for argument in operations[member][1]])
        start = len(operations) + len(rank)
        rank.update((member, start + index) for index, member in enumerate(group.members))
