import pytest

import cleargrad as cg


def test_gradcheck_passes_right_rules(expression, points, ours):
    for point in points:
        report = cg.gradcheck(lambda x: expression(ours, *x), point)
        assert report, str(report)


@pytest.mark.parametrize(
    "f, at",
    [
        (cg.log, 1e-20),
        (cg.exp, 300),
        (cg.sin, 1e9),
        (cg.relu, 1e-9),
        (lambda x: x**3, 0),
        (lambda x: cg.sin(1e3 * x), 1),
        (cg.softmax, [1, 2]),
    ],
)
def test_gradcheck_finds_the_right_step_size(f, at):
    assert cg.gradcheck(f, at)


@pytest.mark.parametrize("at", [[1e-3, 2], [1, -3], [1e4, 1e-2]])
def test_gradcheck_catches_a_rule_that_is_off_by_a_twentieth_of_a_percent(at):
    product = cg.op(lambda a, b: a * b * b, lambda a, b: (b * b, 2.001 * a * b))
    report = cg.gradcheck(lambda x: product(*x), at)
    assert not report and [check.verdict for check in report.checks] == ["ok", "wrong"]
    assert "x[1]" in str(report) and "0.05% off" in str(report)


def test_gradcheck_recognises_kinks_and_jumps():
    assert "not differentiable here, with slopes 0 and 1" in str(cg.gradcheck(cg.relu, 0.0))
    for f, at in (abs, 0), (cg.max, [1, 1]), (lambda x: cg.where(x > 1, x + 1, x), 1), (cg.sqrt, 0):
        assert {check.verdict for check in cg.gradcheck(f, at).checks} == {"not differentiable"}


@pytest.mark.parametrize("slope, is_right", [(3, True), (2, False)])
def test_a_function_that_uses_the_points_own_values(slope, is_right):
    cube = cg.op(lambda x: x**3, lambda x: slope * x**2, name="cube")
    model = cg.nn.MLP(2, [2, 1], activation=cube, seed=0)
    before = cg.data(model.parameters()).tolist()
    report = cg.gradcheck(lambda _: cg.nn.mse(model([1, 2]), 1), model.parameters())
    assert bool(report) is is_right and ("the op 'cube' is at fault" in str(report)) is not is_right
    assert all(check.by_rules for check in report.checks)
    assert cg.data(model.parameters()).tolist() == before and not cg.grads(model.parameters()).any()
