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
