"""Random programs with branches and scans mean the same compiled as they do eagerly."""

import numpy as np
import pytest

import cleargrad as cg


@pytest.mark.parametrize("seed", range(40))
def test_results_and_gradients_agree_everywhere(seed, random_program, eagerly, assert_close, printed):
    source, row_loss, w, rows = random_program(seed)
    print(source)
    X, theta = np.array(rows), cg.data(w)
    expected = eagerly(row_loss, w, X)
    for backend in "native", "numpy":
        fast = cg.compile(row_loss, w, backend=backend)
        assert_close([fast(X)], [[row_loss(x).data for x in X]], 1e-10)
        assert_close(fast.value_and_grad(theta, X), expected, 1e-10)
    with np.errstate(all="ignore"):
        assert_close(printed(fast, X)(theta, X), expected, 1e-10)


@pytest.mark.parametrize("seed", range(40, 52))
def test_jacobians_and_hessians_agree(seed, random_program, assert_close):
    source, row_loss, w, rows = random_program(seed)
    print(source)
    X, theta, module = np.array(rows), cg.data(w), row_loss.__globals__
    fast = cg.compile(row_loss, w, backend=("native", "numpy")[seed % 2])
    found = fast.jacobian(theta, X), fast.hessian(theta, X)

    def losses(point):
        module["w"] = point
        return [row_loss(x) for x in X]

    assert_close(found, [cg.jacobian(losses)(theta), cg.hessian(lambda point: cg.mean(losses(point)))(theta)], 1e-9)
