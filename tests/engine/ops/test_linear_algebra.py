import numpy as np
import pytest

import cleargrad as cg


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7])
def test_the_numbers_are_numpys_for_stacks_too(size, draws):
    A, b = draws.normal(size=(2, size, size)), draws.normal(size=size)
    for function in (
        *(np.linalg.inv, np.linalg.det, lambda A: np.stack(np.linalg.slogdet(A)), lambda A: np.linalg.solve(A, b)),
        lambda A: np.linalg.solve(A[0], A),
        lambda A: np.linalg.cholesky(A @ A.swapaxes(1, 2), upper=size % 2),
    ):
        np.testing.assert_allclose(cg.data(function(cg.array(A))), function(A), rtol=1e-9, atol=1e-12)
        np.testing.assert_allclose(
            cg.compile(lambda A, f=function: f(A))([A, -A]), [function(A), function(-A)], rtol=1e-9, atol=1e-12
        )


def test_the_normal_equations_can_be_differentiated(draws):
    X, y = draws.normal(size=(9, 3)), draws.normal(size=9)
    slopes = cg.jacobian(lambda y: np.linalg.solve(X.T @ X, X.T @ y))(y)
    np.testing.assert_allclose(slopes, np.linalg.pinv(X), atol=1e-13)
    assert cg.gradcheck(lambda X: np.linalg.solve(X.T @ X, X.T @ y), X)


def test_singular_matrices():
    singular = np.array([[1.0, 2.0], [2.0, 4.0]])
    assert cg.grad(np.linalg.det)(singular).tolist() == [[4, -2], [-2, 1]]
    assert np.linalg.slogdet(cg.array(singular)) == (0, -np.inf) and np.linalg.det(cg.array(np.zeros((5, 5)))) == 0
    with pytest.raises(FloatingPointError, match="singular"):
        cg.grad(np.linalg.det)(np.diag([0.0, 1, 1, 1]))
    for function, message in (np.linalg.inv, "Singular"), (np.linalg.cholesky, "not positive definite"):
        with pytest.raises(np.linalg.LinAlgError, match=message):
            function(cg.array(singular))
        with pytest.raises(np.linalg.LinAlgError, match=f"row 1: .*{message}"):
            cg.compile(lambda A, function=function: function(A))([np.eye(2), singular])
    with pytest.raises(np.linalg.LinAlgError, match=r"square matrix.*\(1, 2\)"):
        np.linalg.det(cg.array([[1, 2]]))
