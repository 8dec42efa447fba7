"""Random programs on vectors, with tied, shuffled and constant weights: what the matrix passes must survive."""

import random

import numpy as np
import pytest

import cleargrad as cg


def random_row_loss(seed, parameters, others):
    def row_loss(x, index):
        draws, vectors = random.Random(seed), [list(x)]

        def weights(count):
            if draws.random() < 0.6 and count <= len(parameters):
                start = draws.randrange(len(parameters) - count + 1)
                return list(parameters[start : start + count])
            pool = [*draws.choices(parameters, k=6), *others, 0.0, 1.0, -1.0, parameters[0] * parameters[1]]
            return draws.choices(pool, k=count)

        def there_and_back(a, b, width):
            matrix = [weights(len(a)) for _ in range(width)]
            code = [cg.tanh(cg.dot(row, a)) for row in matrix]
            return [cg.dot(column, code) + entry for column, entry in zip(zip(*matrix), a)]

        moves = [
            lambda a, b, width: [cg.dot(weights(len(a)), a) + weights(1)[0] for _ in range(width)],
            lambda a, b, width: [sum(w * entry for w, entry in zip(weights(len(a)), a)) for _ in range(width)],
            lambda a, b, width: [cg.relu(entry + 0.013) for entry in a],
            lambda a, b, width: [p * q + p for p, q in zip(a, reversed(b))],
            lambda a, b, width: cg.softmax(a),
            lambda a, b, width: a[::2] + b[1:4] + weights(2),
            lambda a, b, width: [cg.dot(a, a) / len(a) * entry for entry in b],
            lambda a, b, width: cg.pick([weights(width) for _ in range(3)], index),
            lambda a, b, width: cg.pick([a, a[::-1], weights(len(a))], index),
            lambda a, b, width: [cg.where(p > 0.11, cg.log(p), q) for p, q in zip(a, b)],
            lambda a, b, width: [cg.dot([p, q, p > 0.2, index == 1], [q, p, q, p]) for p, q in zip(a, b)],
            there_and_back,
        ]
        for move in draws.choices(moves, k=6):
            vectors.append(move(vectors[-1], draws.choice(vectors), draws.choice([1, 2, 3, 8, 11])))
        return cg.tanh(cg.mean(vectors[-1])) + cg.atan(cg.sum(draws.choice(vectors))) * parameters[0]

    return row_loss


@pytest.mark.parametrize("seed", range(30))
def test_every_back_end_agrees_with_the_eager_engine(seed, check_everywhere):
    draws = np.random.default_rng(seed)
    parameters, others = cg.array(draws.uniform(-1, 1, draws.choice([3, 20, 150]))), cg.array([0.3, -0.6])
    X, indices = draws.uniform(-1, 1, (5, draws.choice([1, 2, 9, 17]))), draws.integers(3, size=5)
    check_everywhere(random_row_loss(seed, parameters, others), parameters, X, indices)
