"""The optimisation passes. Each takes a program and gives a faster one that computes the same numbers.

Their aim is to find the matrix products in scalar code. For a neuron written as `sum(w * x for ...) + b`:

    as recorded          add(add(add(0, mul(w0, x0)), mul(w1, x1)), b)
    after form_dots      dot(w0 w1 b, x0 x1 1)
    after split_affine   affine(w0 w1, x0 x1, b)

A dot product can have thousands of terms, so these passes go through them with `map` and `compress`, not with loops.
Common subexpressions need no pass, because the recording never holds the same operation twice.
"""

from collections import Counter
from dataclasses import replace
from itertools import chain, compress
from operator import gt, itemgetter, lt, not_

from ...core.primitives import Primitive
from .loops import lay_out_loops, needed_by_later_steps
from .program import BEFORE, ROW, Arguments, Matrix, Operation, Program, halves, pairs, unpair

ADD, MUL, SUM, DOT = Primitive.ADD, Primitive.MUL, Primitive.SUM, Primitive.DOT
_ADDITIONS = frozenset({ADD, SUM, DOT})


def drop_dead_code(program: Program) -> Program:
    """Keep only what the outputs depend on."""
    operations, blocks = program.operations, program.blocks
    needed = bytearray(len(operations))
    # Later passes may use 0 and 1.
    for position in *program.outputs.all, *needed_by_later_steps(program), program.zero, program.one:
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

    def can_absorb(argument: int, user: int) -> bool:
        return uses[argument] == 1 and operations[argument].stage is operations[user].stage

    def follow_chain(last: int) -> tuple[list[int], Arguments, list[int]]:
        """The additions that serve only `last`, the arguments of the dot that they start from, and what they add."""
        links, addends = [last], list[int]()
        while True:
            operation = operations[links[-1]]
            arguments = operation.arguments
            if operation.kind is DOT:
                return links, arguments, addends[::-1]
            # a + b is exactly b + a, so a chain may continue on either side of an add.
            for index in range(2 if operation.kind is ADD else 1):
                link = arguments[index]
                if operations[link].kind in _ADDITIONS and can_absorb(link, last):
                    addends += reversed(arguments[:index] + arguments[index + 1 :])
                    links.append(link)
                    break
            else:
                return links, (), [*arguments, *reversed(addends)]

    for position in reversed(program.order):
        operation = operations[position]
        if operation.kind not in _ADDITIONS or position in examined:
            continue
        if operation.kind is ADD:  # most are no part of a chain, and this finds that out quickly
            a, b = operation.arguments
            first, second = operations[a].kind, operations[b].kind
            if first not in _ADDITIONS and second not in _ADDITIONS and not first is second is MUL:
                continue
        links, first_dot, addends = follow_chain(position)
        examined.update(links)
        terms = [(addend, one) for addend in addends]
        if one in first_dot:  # it has plain addends too, so its terms need the same treatment
            first_dot, terms = (), [*pairs(first_dot), *terms]

        products, weighted_count = [], 0
        for index, (a, b) in enumerate(terms):
            if b == one and operations[a].kind is MUL and can_absorb(a, position):
                left, right = operations[a].arguments
                terms[index] = left, right
                products.append(a)
                if operation.stage is ROW and BEFORE in (operations[left].stage, operations[right].stage):
                    weighted_count += 1

        # A short chain is faster as it is, unless it may become part of a matrix product.
        if operations[links[-1]].kind is DOT or len(terms) > 3 or weighted_count > 1:
            nonzero = [term for term in terms if term != (program.zero, one)]
            if nonzero or first_dot:
                terms = nonzero
            lefts, rights = halves(first_dot)
            lefts += tuple(a for a, _ in terms)
            rights += tuple(b for _, b in terms)
            if rights.count(one) == len(rights):
                operations[position] = Operation(SUM, lefts, operation.stage)
            else:
                operations[position] = Operation(DOT, lefts + rights, operation.stage)
            absorbed.update(links[1:], products)

    order = [position for position in program.order if position not in absorbed]
    return replace(program, operations=operations, order=order)


def _weights_first(program: Program, arguments: Arguments) -> tuple[Arguments, Arguments, list[bool]]:
    """A dot's left and right factors, with each weight on the left, and which terms are a weight times an input.

    Here a weight is any number that is the same for all rows, and an input is one that is not.
    """
    lefts, rights = halves(arguments)
    left_stages, right_stages = halves(itemgetter(*arguments)(program.stages))
    if ROW in left_stages:
        is_swapped = list(map(gt, left_stages, right_stages))
        if all(is_swapped):
            return _weights_first(program, rights + lefts)
        if any(is_swapped):
            terms = [(b, a) if swaps else (a, b) for a, b, swaps in zip(lefts, rights, is_swapped)]
            return _weights_first(program, unpair(terms))
    is_weighted = list(map(lt, left_stages, right_stages))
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
        """The dot as an affine operation of the taken terms, plus any others that depend on the row."""
        others = list(compress(zip(lefts, rights), map(not_, is_taken)))
        invariant = [(a, b) for a, b in others if stages[b] is not ROW]
        rest = [(a, b) for a, b in others if stages[b] is ROW]
        match invariant:
            case []:
                bias = program.zero
            case [(bias, factor)] if factor == one:
                pass
            case _:
                bias = insert(Operation(DOT, unpair(invariant), BEFORE))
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
    """The program after all the passes, which need its loops to be laid out."""
    program = lay_out_loops(program)
    for improve in PASSES:
        program = improve(program)
    return program
