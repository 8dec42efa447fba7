"""Each pass takes a program and gives a better one that computes the same numbers."""

from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np

from .program import BEFORE, ROW, Program, pairs, unpair

_ADDITIONS = frozenset({"add", "sum", "dot"})


def optimize(program: Program) -> Program:
    """All the passes."""
    return split_affine(form_dots(drop_dead_code(program)))


def drop_dead_code(program: Program) -> Program:
    """Keep only what the results depend on."""
    operations = program.operations
    needed = bytearray(len(operations))
    for position in *program.per_row, *program.totals, program.zero, program.one:  # later passes may use 0 and 1
        needed[position] = True
    order = []
    for position in reversed(range(len(operations))):
        if needed[position]:
            order.append(position)
            for argument in operations[position][1]:
                needed[argument] = True
    return replace(program, order=order[::-1])


def _count_uses(program: Program) -> list[int]:
    """How often each number is an argument or a result."""
    operations = program.operations
    arguments = chain.from_iterable([operations[position][1] for position in program.order])
    used = np.fromiter(chain(arguments, program.per_row, program.totals), np.intp)
    return np.bincount(used, minlength=len(operations)).tolist()


def form_dots(program: Program) -> Program:
    """Turn chains such as `0 + w0*x0 + w1*x1 + b` into one dot each, with the terms in the same order."""
    operations, stages, one = program.operations[:], program.stages, program.one
    uses = _count_uses(program)
    absorbed: set[int] = set()
    examined: set[int] = set()

    for position in reversed(program.order):
        kind, arguments = operations[position]
        if kind not in _ADDITIONS or position in examined:
            continue
        if kind == "add":  # most are no part of a chain, and this finds that out quickly
            first, second = operations[arguments[0]][0], operations[arguments[1]][0]
            if first not in _ADDITIONS and second not in _ADDITIONS and not first == second == "mul":
                continue
        stage = stages[position]
        links, terms = _walk_chain(program, uses, position)
        examined.update(links)

        products = []
        for index, (a, b) in enumerate(terms):
            if b == one and operations[a][0] == "mul" and uses[a] == 1 and stages[a] == stage:
                terms[index] = operations[a][1]  # type: ignore[assignment]
                products.append(a)
        has_dot = operations[links[-1]][0] == "dot"
        weighted = sum(stage == ROW and BEFORE in map(stages.__getitem__, operations[a][1]) for a in products)
        if has_dot or len(terms) > 3 or weighted > 1:
            terms = [term for term in terms if term != (program.zero, one)] or terms
            is_plain_sum = all(b == one for _, b in terms)
            operations[position] = ("sum", tuple(a for a, _ in terms)) if is_plain_sum else ("dot", unpair(terms))
            absorbed.update(links[1:], products)

    order = [position for position in program.order if position not in absorbed]
    return replace(program, operations=operations, order=order)


def _walk_chain(program: Program, uses: list[int], last: int) -> tuple[list[int], list[tuple[int, int]]]:
    """The additions that lead up to `last` and serve nothing else, and their terms from first to last."""
    operations, stages, one = program.operations, program.stages, program.one
    links = [last]
    later_terms: list[tuple[int, int]] = []
    while True:
        kind, arguments = operations[links[-1]]
        if kind == "dot":
            return links, [*pairs(arguments), *reversed(later_terms)]
        # a + b is exactly b + a, so a chain may continue on either side of an add.
        for index in (0, 1) if kind == "add" else (0,):
            link = arguments[index]
            if operations[link][0] in _ADDITIONS and uses[link] == 1 and stages[link] == stages[last]:
                later_terms += [(term, one) for term in reversed(arguments[:index] + arguments[index + 1 :])]
                links.append(link)
                break
        else:
            return links, [*((term, one) for term in arguments), *reversed(later_terms)]


def split_affine(program: Program) -> Program:
    """Take the `weights · inputs + bias` part out of each row's dots. Those parts form matrix products."""
    operations, stages, one = program.operations[:], program.stages[:], program.one
    dots = {
        position: [
            (b, a) if stages[a] == ROW and stages[b] != ROW else (a, b) for a, b in pairs(operations[position][1])
        ]
        for position in program.order
        if operations[position][0] == "dot" and stages[position] == ROW
    }
    if not dots:
        return program
    readers = Counter(b for terms in dots.values() for a, b in terms if stages[a] != ROW and a != one)
    order: list[int] = []

    def insert(kind: str, arguments: tuple[int, ...], stage: int) -> int:
        order.append(len(operations))
        operations.append((kind, arguments))
        stages.append(stage)
        return order[-1]

    for position in program.order:
        if terms := dots.get(position):
            weighted = [(a, b) for a, b in terms if stages[b] == ROW and stages[a] != ROW and a != one]
            # An input that is this dot's alone would keep it from sharing a matrix with its neighbours.
            weighted = [term for term in weighted if readers[term[1]] > 1] or weighted
            if weighted:
                taken = set(weighted)
                rest = [term for term in terms if term not in taken] if len(weighted) < len(terms) else []
                fixed = [(a, b) for a, b in rest if stages[b] != ROW]
                rest = [(a, b) for a, b in rest if stages[b] == ROW]
                if len(fixed) == 1 and fixed[0][1] == one:
                    bias = fixed[0][0]
                else:
                    bias = insert("dot", unpair(fixed), BEFORE) if fixed else program.zero
                operations[position] = "affine", (*unpair(weighted), bias)
                if rest:
                    affine = insert(*operations[position], ROW)
                    is_one_addend = len(rest) == 1 and rest[0][0] == one
                    operations[position] = (
                        ("add", (affine, rest[0][1])) if is_one_addend else ("dot", unpair([(one, affine), *rest]))
                    )
        order.append(position)
    return replace(program, operations=operations, stages=stages, order=order)
