"""Finds the matrix products that a program of single numbers adds up to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .program import Matrix, Program, as_array, pairs


class MatrixProduct(NamedTuple):
    """outputs = weights @ inputs + biases, for each row."""

    outputs: list[int]
    weights: list[tuple[int, ...]]
    inputs: tuple[int, ...]
    biases: list[int]


class OuterProduct(NamedTuple):
    """The mean over the rows of lefts[i] × rights[j] is a term of targets[i][j]. This is a weight's gradient."""

    lefts: tuple[int, ...]
    rights: tuple[int, ...]
    targets: np.ndarray

    def transposed(self) -> "OuterProduct":
        """The same terms with the two sides swapped."""
        return OuterProduct(self.rights, self.lefts, self.targets.T)


def matrix_products(program: Program) -> list[MatrixProduct]:
    """Group the affine operations that have the same inputs."""
    products: dict[tuple[int, ...], MatrixProduct] = {}
    for position in program.by_kind[Matrix.AFFINE]:
        arguments = program.operations[position].arguments
        width = len(arguments) // 2
        inputs = arguments[width:-1]
        product = products.setdefault(inputs, MatrixProduct([], [], inputs, []))
        product.outputs.append(position)
        product.weights.append(arguments[:width])
        product.biases.append(arguments[-1])
    return list(products.values())


def outer_products(program: Program) -> tuple[list[OuterProduct], list[tuple[int, int]]]:
    """Sort the terms of all the means into outer products, and (target, number) for a number on its own."""
    alone = []
    partners: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for position in program.by_kind[Matrix.MEAN]:
        arguments = program.operations[position].arguments
        for left, right in (arguments,) if len(arguments) == 2 else pairs(arguments):
            if right == program.one:
                alone.append((position, left))
            else:
                partners[left].append((right, position))

    sharers = Counter(right for terms in partners.values() for right, _ in terms)
    rows: defaultdict[tuple[int, ...], list[tuple[int, Sequence[int]]]] = defaultdict(list)
    for left, terms in partners.items():
        # A partner that is this left's alone would make its row differ from its neighbours'.
        shared = [term for term in terms if sharers[term[0]] > 1]
        own = [term for term in terms if sharers[term[0]] == 1] if len(shared) < len(terms) else []
        for part in filter(None, (shared, own)):
            rights, targets = zip(*part)
            rows[rights].append((left, targets))
    for block in program.by_kind[Matrix.MEANS]:
        for left, rights in program.rows_of(block):
            rows[rights].append((left, range(block, block + len(rights))))
    products = []
    for rights, found in rows.items():
        lefts, targets = zip(*found)
        products.append(OuterProduct(lefts, rights, np.array(list(map(as_array, targets)))))
    return products, alone
