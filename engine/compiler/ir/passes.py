"""Each pass takes a program and gives a better one that computes the same numbers."""

from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np

from ...numbers.primitives import Primitive
from .program import BEFORE, ROW, Matrix, Operation, Program, Term, pairs, unpair

ADD, MUL, SUM, DOT = Primitive.ADD, Primitive.MUL, Primitive.SUM, Primitive.DOT
_ADDITIONS = frozenset({ADD, SUM, DOT})


def drop_dead_code(program: Program) -> Program:
    """Keep only what the outputs depend on."""
    operations = program.operations
    needed = bytearray(len(operations))
    for position in *program.outputs.all, program.zero, program.one:  # later passes may use 0 and 1
        needed[position] = True
    order = []
    for position in reversed(program.order):
        if needed[position]:
            order.append(position)
            for argument in operations[position].arguments:
                needed[argument] = True
    return replace(program, order=order[::-1])


def count_uses(program: Program) -> list[int]:
    """How often each number is an argument or an output."""
    operations = program.operations
    arguments = chain.from_iterable([operations[position].arguments for position in program.order])
    used = np.fromiter(chain(arguments, program.outputs.all), np.intp)
    return np.bincount(used, minlength=len(operations)).tolist()


def form_dots(program: Program) -> Program:
    """Turn chains such as `0 + w0*x0 + w1*x1 + b` into one dot each, with the terms in the same order."""
    operations, one = program.operations[:], program.one
    uses = count_uses(program)
    absorbed: set[int] = set()
    examined: set[int] = set()

    for position in reversed(program.order):
        operation = operations[position]
        if operation.kind not in _ADDITIONS or position in examined:
            continue
        if operation.kind is ADD:  # most are no part of a chain, and this finds that out quickly
            a, b = operation.arguments
            first, second = operations[a].kind, operations[b].kind
            if first not in _ADDITIONS and second not in _ADDITIONS and not first is second is MUL:
                continue
        stage = operation.stage
        links, terms = _walk_chain(program, uses, position)
        examined.update(links)

        products, weighted = [], 0
        for index, (a, b) in enumerate(terms):
            if b == one and operations[a].kind is MUL and uses[a] == 1 and operations[a].stage is stage:
                left, right = operations[a].arguments
                terms[index] = left, right
                products.append(a)
                weighted += stage is ROW and (operations[left].stage is BEFORE or operations[right].stage is BEFORE)
        if operations[links[-1]].kind is DOT or len(terms) > 3 or weighted > 1:
            terms = [term for term in terms if term != (program.zero, one)] or terms
            if all(b == one for _, b in terms):
                operations[position] = Operation(SUM, tuple(a for a, _ in terms), stage)
            else:
                operations[position] = Operation(DOT, unpair(terms), stage)
            absorbed.update(links[1:], products)

    order = [position for position in program.order if position not in absorbed]
    return replace(program, operations=operations, order=order)


def _walk_chain(program: Program, uses: list[int], last: int) -> tuple[list[int], list[Term]]:
    """The additions that lead up to `last` and serve nothing else, and their terms from first to last."""
    operations, one, stage = program.operations, program.one, program.operations[last].stage
    links = [last]
    later_terms: list[Term] = []
    while True:
        operation = operations[links[-1]]
        arguments = operation.arguments
        if operation.kind is DOT:
            return links, [*pairs(arguments), *reversed(later_terms)]
        # a + b is exactly b + a, so a chain may continue on either side of an add.
        for index in (0, 1) if operation.kind is ADD else (0,):
            link = arguments[index]
            if operations[link].kind in _ADDITIONS and uses[link] == 1 and operations[link].stage is stage:
                later_terms += [(term, one) for term in reversed(arguments[:index] + arguments[index + 1 :])]
                links.append(link)
                break
        else:
            return links, [*((term, one) for term in arguments), *reversed(later_terms)]


def split_affine(program: Program) -> Program:
    """Take the `weights · inputs + bias` part out of each row's dots. Those parts form matrix products."""
    operations, stages, one = program.operations[:], program.stages, program.one
    dots = {  # each term with its weight first
        position: [
            (b, a) if stages[a] is ROW and stages[b] is not ROW else (a, b)
            for a, b in pairs(operations[position].arguments)
        ]
        for position in program.order
        if operations[position].kind is DOT and stages[position] is ROW
    }
    if not dots:
        return program
    readers = Counter(b for terms in dots.values() for a, b in terms if stages[a] is not ROW and a != one)
    order: list[int] = []

    def insert(operation: Operation) -> int:
        order.append(len(operations))
        operations.append(operation)
        return order[-1]

    def split(terms: list[Term], weighted: list[Term]) -> Operation:
        taken = set(weighted)
        others = [term for term in terms if term not in taken] if len(weighted) < len(terms) else []
        fixed = [(a, b) for a, b in others if stages[b] is not ROW]
        rest = [(a, b) for a, b in others if stages[b] is ROW]
        match fixed:
            case []:
                bias = program.zero
            case [(bias, factor)] if factor == one:
                pass
            case _:
                bias = insert(Operation(DOT, unpair(fixed), BEFORE))
        affine = Operation(Matrix.AFFINE, (*unpair(weighted), bias), ROW)
        match rest:
            case []:
                return affine
            case [(factor, addend)] if factor == one:
                return Operation(ADD, (insert(affine), addend), ROW)
        return Operation(DOT, unpair([(one, insert(affine)), *rest]), ROW)

    for position in program.order:
        if terms := dots.get(position):
            weighted = [(a, b) for a, b in terms if stages[b] is ROW and stages[a] is not ROW and a != one]
            # An input that is this dot's alone would keep it from sharing a matrix with its neighbours.
            if weighted := [term for term in weighted if readers[term[1]] > 1] or weighted:
                operations[position] = split(terms, weighted)
        order.append(position)
    return replace(program, operations=operations, order=order)


PASSES = drop_dead_code, form_dots, split_affine


def optimize(program: Program) -> Program:
    """All the passes, in their order."""
    for improve in PASSES:
        program = improve(program)
    return program
