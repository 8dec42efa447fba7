"""Finds the matrix products among a program's scalar operations.

In the forward pass of a layer, each neuron is an affine operation on the same inputs, so together they are one
`MatrixProduct`. In the backward pass, the gradient of the weight w[i][j] is the mean over the rows of d[i] × x[j],
where d is the gradient of the layer's outputs. Together those means are one `OuterProduct` of d and x.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .program import Matrix, Program, as_array, halves, pairs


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
    """Group the affine operations that have the same inputs, and no start or end of a loop between them."""
    products: dict[object, MatrixProduct] = {}
    for position in program.by_kind[Matrix.AFFINE]:
        arguments = program.operations[position].arguments
        weights, inputs = halves(arguments)
        product = products.setdefault((inputs, program.segments.get(position)), MatrixProduct([], [], inputs, []))
        product.outputs.append(position)
        product.weights.append(weights)
        product.biases.append(arguments[-1])
    return list(products.values())


def outer_products(program: Program) -> tuple[list[OuterProduct], list[tuple[int, int]]]:
    """Group the terms of all the means into outer products.

    A term that is one number and not a product is in the second list, as the mean's position and the number's.
    """
    single_numbers = []
    segment_of = program.segments.get
    terms_by_left: defaultdict[tuple[int, int | None], list[tuple[int, int]]] = defaultdict(list)
    for mean in program.by_kind[Matrix.MEAN]:
        for left, right in pairs(program.operations[mean].arguments):
            if right == program.one:
                single_numbers.append((mean, left))
            else:
                terms_by_left[left, segment_of(mean)].append((right, mean))

    # Left factors that meet the same right factors are the rows of one matrix.
    uses = Counter(right for terms in terms_by_left.values() for right, _ in terms)
    rows: defaultdict[tuple[tuple[int, ...], int | None], list[tuple[int, Sequence[int]]]] = defaultdict(list)
    for (left, segment), terms in terms_by_left.items():
        # A right factor that no other row has would make this row differ from its neighbours, so it goes apart.
        shared = [term for term in terms if uses[term[0]] > 1]
        unshared = [term for term in terms if uses[term[0]] == 1]
        for part in filter(None, (shared, unshared)):
            rights, targets = zip(*part)
            rows[rights, segment].append((left, targets))
    for block in program.by_kind[Matrix.MEANS]:
        for left, rights in program.rows_of(block):
            rows[rights, segment_of(block)].append((left, range(block, block + len(rights))))
    products = []
    for (rights, _), found in rows.items():
        lefts, targets = zip(*found)
        products.append(OuterProduct(lefts, rights, np.array(list(map(as_array, targets)))))
    return products, single_numbers
