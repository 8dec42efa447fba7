"""mpmath, the eager engine, both back ends and the printed source all give one answer."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cleargrad as cg


def test_eager(expression, points, ours, exact_value_and_gradient, assert_close):
    for point in points:
        values = cg.array(point)
        result = expression(ours, *values)
        result.backward()
        assert_close((result.data, cg.grads(values)), exact_value_and_gradient(expression, point))


def test_compiled_without_rows(
    expression, points, ours, exact_value_and_gradient, assert_close, printed, on_strict_arrays
):
    values = cg.array(points[0])
    for backend in "native", "numpy":
        fast = cg.compile(lambda: expression(ours, *values), values, backend=backend)
        source = printed(fast)
        for point in points:
            expected = exact_value_and_gradient(expression, point)
            assert_close(fast.value_and_grad(point), expected)
            assert_close([fast.evaluate(point)], expected[:1])
            assert_close(on_strict_arrays(source, point), expected)


@pytest.fixture
def check_with_rows(points, ours, exact_value_and_gradient, assert_close, printed, on_strict_arrays):
    def check(expression, back_ends, tolerance=1e-12):
        """Each of the three numbers is a parameter plus a column; then only the last is a parameter."""
        for is_data in np.array([1, 1, 1]), np.array([1, 1, 0]):
            values = cg.array([0.0, 0.0, 0.7])
            theta, X = cg.data(values), points * 0.6

            def row_loss(x, is_data=is_data, values=values):
                return expression(ours, *(x[i] + values[i] if is_data[i] else values[i] for i in range(3)))

            rows, gradients = zip(*(exact_value_and_gradient(expression, theta + is_data * x) for x in X))
            expected = np.mean(rows), np.mean(gradients, axis=0)
            for options in back_ends:
                fast = cg.compile(row_loss, values, **options)
                assert_close([fast(X)], [rows], tolerance)
                assert_close(fast.value_and_grad(theta, X), expected, tolerance)
            assert_close(on_strict_arrays(printed(fast, X), theta, X), expected, tolerance)

    return check


def test_compiled_with_rows(expression, back_ends, check_with_rows):
    check_with_rows(expression, back_ends)


def test_second_derivatives_eager_and_compiled(expression, points, exact, ours, assert_close):
    def f(x):
        return expression(ours, *x)

    compiled = cg.compile(lambda x: cg.hessian(f)(x))(points[:2])
    for point, compiled_hessian in zip(points, compiled):
        at, unit = [mp.mpf(number) for number in point.tolist()], np.eye(3, dtype=int)
        second = [[mp.diff(lambda *x: mp.re(expression(exact, *x)), at, (i + j).tolist()) for i in unit] for j in unit]
        assert_close([cg.hessian(f)(point), compiled_hessian], [np.array(second, dtype=float)] * 2, 1e-10)


MOVES = [
    lambda m, a, b, c: a + b,
    lambda m, a, b, c: a - b,
    lambda m, a, b, c: m.tanh(a * b),
    lambda m, a, b, c: a / (1 + b * b),
    lambda m, a, b, c: 0.5 * a - 0.25 * b + 0.75 * c,
    lambda m, a, b, c: m.sin(m.dot([a, b, c], [c, 0.3, a])),
    lambda m, a, b, c: m.mean([a, b, c, a, 0.1]),
    lambda m, a, b, c: m.relu(a + 0.01),
    lambda m, a, b, c: m.sigmoid(a),
    lambda m, a, b, c: m.softplus(-a),
    lambda m, a, b, c: m.max(a, b + 0.02),
    lambda m, a, b, c: m.logsumexp([a, b, c]),
    lambda m, a, b, c: m.where(a > 0.03, m.sqrt(a), b),
    lambda m, a, b, c: m.softmax([a, b, c])[1],
]
position = st.integers(0, 40)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(moves=st.lists(st.tuples(st.integers(0, len(MOVES) - 1), position, position, position), min_size=3, max_size=40))
def test_random_graphs(moves, points, ours, exact_value_and_gradient, assert_close, check_with_rows):
    def expression(m, *nodes):
        nodes = list(nodes)
        for move, *operands in moves:
            nodes.append(MOVES[move](m, *(nodes[-1 - index % len(nodes)] for index in operands)))
        return m.sum(nodes[::-3])

    values = cg.array(points[0])
    result = expression(ours, *values)
    result.backward()
    expected = exact_value_and_gradient(expression, points[0])
    assert_close((result.data, cg.grads(values)), expected, 1e-9)
    assert_close(cg.compile(lambda: expression(ours, *values), values).value_and_grad(points[0]), expected, 1e-9)
    check_with_rows(expression, [{}], 1e-9)
