"""Each pass takes a program and gives a better one that computes the same numbers."""

from collections import Counter
from dataclasses import replace
from itertools import chain, compress
from operator import gt, itemgetter, lt, not_

from ...core.primitives import Primitive
from .program import BEFORE, ROW, Arguments, Matrix, Operation, Program, Term, pairs, unpair

ADD, MUL, SUM, DOT = Primitive.ADD, Primitive.MUL, Primitive.SUM, Primitive.DOT
_ADDITIONS = frozenset({ADD, SUM, DOT})
_Sides = tuple[Arguments, Arguments]


def drop_dead_code(program: Program) -> Program:
    """Keep only what the outputs depend on."""
    operations, blocks = program.operations, program.blocks
    needed = bytearray(len(operations))
    for position in *program.outputs.all, program.zero, program.one:  # later passes may use 0 and 1
        needed[position] = True
    order = []
    for position in reversed(program.order):
        if needed[position] or (position in blocks and any(needed[position : position + blocks[position]])):
            order.append(position)
            for argument in operations[position].arguments:
                needed[argument] = True
    return replace(program, order=order[::-1])


def form_dots(program: Program) -> Program:
    """Turn chains such as `0 + w0*x0 + w1*x1 + b` into one dot each, with the terms in the same order."""
    operations, one = program.operations[:], program.one
    uses = program.uses.data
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
        links, (lefts, rights), terms = _walk_chain(program, uses, position)
        examined.update(links)

        products, weighted = [], 0
        for index, (a, b) in enumerate(terms):
            if b == one and operations[a].kind is MUL and uses[a] == 1 and operations[a].stage is stage:
                left, right = operations[a].arguments
                terms[index] = left, right
                products.append(a)
                weighted += stage is ROW and (operations[left].stage is BEFORE or operations[right].stage is BEFORE)
        if operations[links[-1]].kind is DOT or len(terms) > 3 or weighted > 1:
            terms = [term for term in terms if term != (program.zero, one)] or ([] if lefts else terms)
            if not lefts and all(b == one for _, b in terms):
                operations[position] = Operation(SUM, tuple(a for a, _ in terms), stage)
            else:
                later_lefts, later_rights = zip(*terms) if terms else ((), ())
                operations[position] = Operation(DOT, lefts + later_lefts + rights + later_rights, stage)
            absorbed.update(links[1:], products)

    order = [position for position in program.order if position not in absorbed]
    return replace(program, operations=operations, order=order)


def _walk_chain(program: Program, uses: memoryview, last: int) -> tuple[list[int], _Sides, list[Term]]:
    """The additions that lead up to `last` and serve nothing else, and their terms from first to last.

    A dot at the start is given as its two sides, unless one of its terms is a single number.
    """
    operations, one, stage = program.operations, program.one, program.operations[last].stage
    links = [last]
    later_terms: list[Term] = []
    while True:
        operation = operations[links[-1]]
        arguments = operation.arguments
        if operation.kind is DOT:
            if one in arguments:
                return links, ((), ()), [*pairs(arguments), *reversed(later_terms)]
            return links, _halves(arguments), later_terms[::-1]
        # a + b is exactly b + a, so a chain may continue on either side of an add.
        for index in (0, 1) if operation.kind is ADD else (0,):
            link = arguments[index]
            if operations[link].kind in _ADDITIONS and uses[link] == 1 and operations[link].stage is stage:
                later_terms += [(term, one) for term in reversed(arguments[:index] + arguments[index + 1 :])]
                links.append(link)
                break
        else:
            return links, ((), ()), [*((term, one) for term in arguments), *reversed(later_terms)]


def _halves(arguments: Arguments) -> _Sides:
    return arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]


def _weights_first(program: Program, arguments: Arguments) -> tuple[Arguments, Arguments, list[bool]]:
    """A dot's sides, with each weight on the left, and which terms are a weight times a row's number."""
    lefts, rights = _halves(arguments)
    left_stages, right_stages = _halves(itemgetter(*arguments)(program.stages))
    is_weighted = list(map(lt, left_stages, right_stages))
    if ROW in left_stages and any(is_swapped := list(map(gt, left_stages, right_stages))):
        if all(is_swapped):
            return _weights_first(program, rights + lefts)
        terms = [(b, a) if swaps else (a, b) for a, b, swaps in zip(lefts, rights, is_swapped)]
        return _weights_first(program, unpair(terms))
    if program.one in lefts:
        is_weighted = [weighted and a != program.one for a, weighted in zip(lefts, is_weighted)]
    return lefts, rights, is_weighted


def split_affine(program: Program) -> Program:
    """Take the `weights · inputs + bias` part out of each row's dots. Those parts form matrix products."""
    operations, stages, one = program.operations[:], program.stages, program.one
    dots = {at: _weights_first(program, operations[at].arguments) for at in program.by_kind[DOT] if stages[at] is ROW}
    if not dots:
        return program
    inputs_of = {position: tuple(compress(rights, weighted)) for position, (_, rights, weighted) in dots.items()}
    # The dots of a layer have the same inputs, and counting those twice is enough to tell that they are shared.
    readers = Counter(chain.from_iterable(inputs * min(n, 2) for inputs, n in Counter(inputs_of.values()).items()))
    unshared = {position for position, count in readers.items() if count == 1}
    order: list[int] = []

    def insert(operation: Operation) -> int:
        order.append(len(operations))
        operations.append(operation)
        return order[-1]

    def split(lefts: Arguments, rights: Arguments, is_taken: list[bool]) -> Operation:
        others = list(compress(zip(lefts, rights), map(not_, is_taken)))
        fixed = [(a, b) for a, b in others if stages[b] is not ROW]
        rest = [(a, b) for a, b in others if stages[b] is ROW]
        match fixed:
            case []:
                bias = program.zero
            case [(bias, factor)] if factor == one:
                pass
            case _:
                bias = insert(Operation(DOT, unpair(fixed), BEFORE))
        affine = Operation(Matrix.AFFINE, (*compress(lefts, is_taken), *compress(rights, is_taken), bias), ROW)
        match rest:
            case []:
                return affine
            case [(factor, addend)] if factor == one:
                return Operation(ADD, (insert(affine), addend), ROW)
        return Operation(DOT, unpair([(one, insert(affine)), *rest]), ROW)

    for position in program.order:
        if inputs := inputs_of.get(position):
            lefts, rights, is_taken = dots[position]
            # An input that is this dot's alone would keep it from sharing a matrix with its neighbours.
            if unshared and not (unshared.isdisjoint(inputs) or unshared.issuperset(inputs)):
                is_taken = [weighted and b not in unshared for b, weighted in zip(rights, is_taken)]
            operations[position] = split(lefts, rights, is_taken)
        order.append(position)
    return replace(program, operations=operations, order=order)


PASSES = drop_dead_code, form_dots, split_affine


def optimize(program: Program) -> Program:
    """All the passes, in their order."""
    for improve in PASSES:
        program = improve(program)
    return program
