"""Finishes a logistic regression that has no penalty by Newton's method, or finds that it has no optimum.

A row's *doubt* is the probability that the model gives to the wrong classes. L-BFGS works on columns that are scaled
by all the rows alike. But near the optimum only the rows in doubt count, and one far-off row can make their part of the
gradient look like nothing. So each step here scales the columns with the rows weighted by their doubt.

Only differences between the classes' logits matter, so the first class stays fixed throughout.
"""

import numpy as np

from .problem import Problem

_MOST_STEPS = 200
_CERTAIN = 1e-10  # a row with less doubt than this counts as certain


def probabilities(logits: np.ndarray) -> np.ndarray:
    """The softmax of each row. A single logit is set against 0, which makes it the sigmoid."""
    if logits.shape[1] == 1:
        logits = np.column_stack([np.zeros(len(logits)), logits])
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def newtons_method(problem: Problem, classes: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> bool:
    """Move `weights` and `biases` to the optimum, in place. Returns whether they got there."""
    X, counts = problem.rows, problem.relative
    is_target = classes[:, None] == np.arange(max(len(weights), 2))
    moving = slice(1 if len(weights) > 1 else 0, None)  # with two classes, the first has no weights of its own
    for _ in range(_MOST_STEPS):
        predicted = probabilities(X @ weights.T + biases)
        doubts = np.where(is_target, 0.0, predicted).sum(axis=1)
        in_doubt = doubts > _CERTAIN
        if _has_a_flat_direction(X[in_doubt], predicted[in_doubt], problem.has_intercept):
            raise ValueError(
                "a line separates some of the classes perfectly, so with C=inf no finite optimum exists: "
                "the weights would grow for ever. Lower C, for instance to 1."
            )
        centre, A, to_weights = _scaled_by_doubt(problem, counts * doubts)
        Z = A @ to_weights
        downhill = np.where(is_target, doubts[:, None], -predicted)[:, 1:].T * counts @ Z
        hessian = _hessian(Z * np.sqrt(counts)[:, None], predicted)
        step = np.linalg.solve(hessian, downhill.ravel()).reshape(downhill.shape) @ to_weights.T
        # The Hessian holds while a logit changes by about 1. Rows that are far past certain can take more.
        allowed_changes = np.maximum(-np.log(np.maximum(doubts, 1e-300)) / 2, 1)
        largest = (abs(A @ step.T).max(axis=1) / allowed_changes)[doubts > 0].max()
        step /= max(largest, 1)
        weights[moving] += step[:, -problem.width :]
        if problem.has_intercept:
            biases[moving] += step[:, 0] - step[:, 1:] @ centre
        if largest < 1e-7:
            return True
    return False


def standard_errors(problem: Problem, predicted: np.ndarray) -> np.ndarray:
    """A row for each class but the first: the standard errors of its weights, then of its bias if it has one."""
    counts = problem.relative * (problem.total / len(predicted))
    doubts = 1 - predicted.max(axis=1) + _CERTAIN**2
    centre, A, to_weights = _scaled_by_doubt(problem, counts * doubts)
    covariance = np.linalg.inv(_hessian(A @ to_weights * np.sqrt(counts)[:, None], predicted))  # of the scaled weights
    if problem.has_intercept:  # the bias goes last, and is no longer at the centre
        to_weights = np.vstack([to_weights[1:], to_weights[0] - centre @ to_weights[1:]])
    size = len(to_weights)
    blocks = (covariance[at : at + size, at : at + size] for at in range(0, len(covariance), size))
    return np.sqrt([np.sum(to_weights @ block * to_weights, axis=1) for block in blocks])


def _scaled_by_doubt(problem: Problem, doubts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre of the rows in doubt, the design matrix around it, and a preconditioner for that matrix."""
    centre = np.average(problem.rows, axis=0, weights=doubts)
    A = _design(problem.rows, centre, problem.has_intercept)
    return centre, A, np.linalg.inv(np.linalg.qr(A * np.sqrt(doubts)[:, None], mode="r"))


def _design(X: np.ndarray, centre: np.ndarray | float, has_intercept: bool) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X - centre]) if has_intercept else X


def _hessian(Z: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The cross-entropy's, for the design matrix Z. The block for two classes is Zᵀ diag(p (δ − q)) Z."""
    blocks = []
    for i, p in enumerate(predicted.T[1:], 1):
        rest = np.delete(predicted, i, axis=1).sum(axis=1)  # 1 − p, without cancellation
        row_factors = (p * (rest if i == j else -q) for j, q in enumerate(predicted.T[1:], 1))
        blocks.append([Z.T @ (Z * factor[:, None]) for factor in row_factors])
    return np.block(blocks)


def _has_a_flat_direction(X: np.ndarray, predicted: np.ndarray, has_intercept: bool) -> bool:
    """Whether the weights can move without changing the loss of these rows, which are the ones in doubt.

    The other rows are certain already, and only become more so along that direction. So the loss has no minimum.
    """
    uncentred = _design(X, 0.0, has_intercept)
    if len(X) < uncentred.shape[1]:
        return True
    Q, R = np.linalg.qr(_design(X, X.mean(axis=0), has_intercept))
    is_dependent = (abs(np.diag(R)) <= 1e-13 * np.linalg.norm(uncentred, axis=0)).any()
    return bool(is_dependent or np.linalg.eigvalsh(_hessian(Q, predicted))[0] < _CERTAIN / 10)
