"""Finishes a logistic regression that has no penalty, by Newton's method, or finds that it has no optimum.

Descent works on columns scaled by all the rows. But at the optimum only the rows that are still in doubt count, and
one far-off row can make their part of the gradient look like nothing. So each step here scales by the doubt.
"""

import numpy as np

_MOST_STEPS = 200
_CERTAIN = 1e-10  # a row that leaves less than this to the other classes


def probabilities(scores: np.ndarray) -> np.ndarray:
    """The softmax of each row. A single score is set against 0, which makes it the sigmoid."""
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def settle(
    X: np.ndarray, classes: np.ndarray, counts: np.ndarray, weights: np.ndarray, biases: np.ndarray, has_bias: bool
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The weights and biases at the optimum, from these, and whether it was reached. `counts` weighs the rows."""
    weights, biases = weights.copy(), biases.copy()
    is_target = classes[:, None] == np.arange(max(len(weights), 2))
    moving = slice(len(weights) > 1, None)  # only differences from the first class matter
    for _ in range(_MOST_STEPS):
        chances = probabilities(X @ weights.T + biases)
        doubts = np.where(is_target, 0.0, chances).sum(axis=1)
        if _is_flat_somewhere(X[doubts > _CERTAIN], chances[doubts > _CERTAIN], has_bias):
            raise ValueError(
                "a line separates some of the classes perfectly, so with C=inf no finite optimum exists: "
                "the weights would grow for ever. Lower C, for instance to 1."
            )
        centre, A, to_weights = _scaled_by_doubt(X, counts * doubts, has_bias)
        Z = A @ to_weights
        downhill = np.where(is_target, doubts[:, None], -chances)[:, 1:].T * counts @ Z
        curvature = _curvature(Z * np.sqrt(counts)[:, None], chances)
        step = np.linalg.solve(curvature, downhill.ravel()).reshape(downhill.shape) @ to_weights.T
        # Within a change of 1 in a score, the curvature holds. Rows that are far past certain can take more.
        changes = abs(A @ step.T).max(axis=1) / np.maximum(-np.log(np.maximum(doubts, 1e-300)) / 2, 1)
        largest = changes[doubts > 0].max()
        step /= max(largest, 1)
        weights[moving] += step[:, has_bias:]
        biases[moving] += step[:, 0] - step[:, 1:] @ centre if has_bias else 0.0
        if largest < 1e-7:
            return weights, biases, True
    return weights, biases, False


def standard_errors(X: np.ndarray, chances: np.ndarray, counts: np.ndarray, has_bias: bool) -> np.ndarray:
    """For each class against the first: those of its weights, then of its bias if it has one."""
    doubts = 1 - chances.max(axis=1) + _CERTAIN**2
    centre, A, to_weights = _scaled_by_doubt(X, counts * doubts, has_bias)
    covariance = np.linalg.inv(_curvature(A @ to_weights * np.sqrt(counts)[:, None], chances))  # of the scaled weights
    back = np.vstack([to_weights[1:], to_weights[0] - centre @ to_weights[1:]]) if has_bias else to_weights
    blocks = (covariance[at : at + len(back), at : at + len(back)] for at in range(0, len(covariance), len(back)))
    return np.sqrt([np.sum(back @ block * back, axis=1) for block in blocks])


def _scaled_by_doubt(X: np.ndarray, doubts: np.ndarray, has_bias: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre of the rows in doubt, the design around it, and the matrix that makes that design round."""
    centre = np.average(X, axis=0, weights=doubts) if has_bias else np.zeros(X.shape[1])
    A = _design(X, centre, has_bias)
    return centre, A, np.linalg.inv(np.linalg.qr(A * np.sqrt(doubts)[:, None], mode="r"))


def _design(X: np.ndarray, centre: np.ndarray, has_bias: bool) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X - centre]) if has_bias else X


def _curvature(Z: np.ndarray, chances: np.ndarray) -> np.ndarray:
    others = chances[:, 1:].T
    rest = [np.delete(chances, index, axis=1).sum(axis=1) for index in range(1, chances.shape[1])]  # 1 − p, exactly
    return np.block(
        [
            [Z.T @ (Z * (p * (rest[i] if i == j else -q))[:, None]) for j, q in enumerate(others)]
            for i, p in enumerate(others)
        ]
    )


def _is_flat_somewhere(X: np.ndarray, chances: np.ndarray, has_bias: bool) -> bool:
    """Whether these rows leave a direction free. The other rows are certain already, and only gain along it."""
    if len(X) < X.shape[1] + has_bias:
        return True
    A = _design(X, X.mean(axis=0), has_bias)
    Q, R = np.linalg.qr(A)
    sizes = np.linalg.norm(_design(X, np.zeros(X.shape[1]), has_bias), axis=0)
    return bool(
        (abs(np.diag(R)) <= 1e-13 * sizes).any() or np.linalg.eigvalsh(_curvature(Q, chances))[0] < _CERTAIN / 10
    )
