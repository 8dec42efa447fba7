"""Finds the activations, and their slopes, that a matrix kernel can apply before it stores its sums."""

from dataclasses import replace
from typing import NamedTuple

from ...numbers.primitives import Primitive
from ..ir.matrices import MatrixProduct
from ..ir.program import ROW, Matrix, Program
from .formulas import Formula, Source, cost
from .steps import Step

_DEAREST = 12  # a longer formula needs the registers that hold the sums, and gains little


class Finish(NamedTuple):
    """A formula whose `leaf`-th leaf is the sum. For each output, where its result goes and its other leaves are."""

    formula: Formula
    leaf: int
    tables: list[tuple[int, ...]]


def with_masks_from_results(program: Program) -> Program:
    """`z > 0` as `relu(z) > 0`, so that nothing but the relu needs z."""
    operations, zero, relu_of = program.operations, program.zero, dict[tuple[int, ...], int]()
    for position in program.by_kind[Primitive.WHERE] if program.by_kind[Matrix.AFFINE] else ():
        condition, if_true, z = operations[position].arguments
        test = operations[condition]
        if (test.kind, test.arguments, if_true, operations[z].kind) == (Primitive.LE, (z, zero), zero, Matrix.AFFINE):
            relu_of[zero, z] = position
    if not relu_of:
        return program
    operations = operations[:]
    for position in program.by_kind[Primitive.LT]:
        if (relu := relu_of.get(operations[position].arguments, position)) < position:
            operations[position] = replace(operations[position], arguments=(zero, relu))
    changed = replace(program, operations=operations)
    vars(changed).update(by_kind=program.by_kind, stages=program.stages)  # these still hold
    return changed


def finishes(program: Program, products: list[MatrixProduct], expressions: dict[int, Step]) -> dict[int, Finish]:
    """For the first output of each product that has one. The steps that they replace leave `expressions`."""
    outputs = {output for product in products if len(product.outputs) > 1 for output in product.outputs}
    if not outputs:
        return {}
    readers = {leaf: at for at, (_, _, _, reads) in expressions.items() for leaf in outputs.intersection(reads)}
    stages, uses, found = program.stages, program.uses.data, {}
    rank = {position: index for index, position in enumerate(program.order) if stages[position] is ROW}
    for product in products:
        if not all(output in readers and readers[output] in expressions for output in product.outputs):
            continue
        steps = [expressions[readers[output]] for output in product.outputs]
        kernel, _, writes, reads = steps[0]
        formula: Formula = kernel.settings[1]  # type: ignore[assignment]
        leaf = reads.index(product.outputs[0])
        line = [index for index, (kind, _) in enumerate(formula) if kind in (Source.OWN, Source.SHARED)][leaf]
        own_uses = sum(earlier.count(line) for _, earlier in formula)
        tables = [(table[0], *reads[:leaf], *reads[leaf + 1 :]) for _, table, _, reads in steps]
        if (
            len(writes) == 1
            and cost(formula) <= _DEAREST
            and all(s[0] == kernel and s[3][leaf] == z and uses[z] == own_uses for s, z in zip(steps, product.outputs))
            and all(rank.get(other, -1) < rank[product.outputs[0]] for table in tables for other in table[1:])
        ):
            found[product.outputs[0]] = Finish(formula, leaf, tables)
            for table in tables:
                del expressions[table[0]]
    return found
