"""A long simulation that fails gets the eager engine's error, and no work is done that cannot help."""

import re

import numpy as np
import pytest

import cleargrad as cg
from cleargrad.engine.compiler.trace import failing_scans
from cleargrad.engine.ops import loops

AT = np.array([1.0, 0.5])
SLOPES = {
    "overflow": lambda u, a, b: a * u * u + b,
    "root": lambda u, a, b: -a * cg.sqrt(u) - b,
    "log": lambda u, a, b: 0.01 * b * cg.log(u) - a,
    "sound": lambda u, a, b: b - a * cg.sin(u),
}


def unrolled(fault, start=lambda a: 1.0):
    def simulate(p):
        u = start(p[0])
        for _ in range(1500):
            u = u + 0.002 * SLOPES[fault](u, *p)
        return u

    return simulate


def error_of(call):
    with pytest.raises(FloatingPointError) as caught:
        call()
    return str(caught.value)


@pytest.mark.parametrize("fault", ["overflow", "root", "log"])
@pytest.mark.parametrize("derivative", [cg.grad, cg.jacobian, cg.hessian])
def test_a_result_that_is_not_finite_needs_no_program(fault, derivative, loads):
    simulate = unrolled(fault)
    assert error_of(lambda: derivative(simulate, compiled=True)(AT)) == error_of(lambda: cg.grad(simulate)(AT))
    assert not loads


def test_a_function_that_has_failed_works_at_another_point():
    gradient = cg.grad(unrolled("root"), compiled=True)
    error_of(lambda: gradient(AT))
    assert gradient(AT / 10) == pytest.approx(cg.grad(unrolled("root"))(AT / 10))


@pytest.mark.parametrize("derivative", [cg.grad, cg.jacobian])
def test_zero_times_inf_needs_no_guarded_program(derivative, loads):
    simulate = unrolled("sound", lambda a: cg.sqrt(a - 1) ** 2)
    assert error_of(lambda: derivative(simulate, compiled=True)(AT)) == error_of(lambda: cg.grad(simulate)(AT))
    assert len(loads) == 1


def test_with_rows_a_pole_is_named_and_a_cut_is_guarded(loads):
    p = cg.array(AT)

    def simulate(x, scale):
        return unrolled("sound", lambda a: scale * cg.sqrt(a - x) ** 2)(p)

    fast, x = cg.compile(simulate, p), np.where(np.isin(np.arange(100), [37, 80]), 1.0, 0.5)
    assert re.match(r"row 37: .*sqrt\(0\) has slope inf", error_of(lambda: fast.backward(x, np.ones(100))))
    assert len(loads) == 1
    simulate(1.0, 0.0).backward()
    assert fast.value_and_grad(AT, [1.0], [0.0])[1] == pytest.approx(cg.grads(p))


# ---- Scans ----


class Steps:
    """Counts the eager steps, in a way that the compiler does not take for a side effect of the step."""

    def __init__(self, monkeypatch):
        self.count, checked = 0, loops.checked_pair

        def counting(pair):
            self.count += 1
            return checked(pair)

        for module in loops, failing_scans:
            monkeypatch.setattr(module, "checked_pair", counting)


def draining(p, level, finish=lambda last, levels: last, length=2000):
    """The level falls by exactly 1 a step, so rounding cannot change where its root fails."""

    def step(state, _):
        level, total = state
        return (level - p[0], total + p[1] * cg.sqrt(level)), cg.log(level + 20)

    (_, total), logs = cg.scan(step, (level, 0.0), length=length)
    return finish(total, logs)


@pytest.mark.parametrize("level", [6.5, 1900.5])
@pytest.mark.parametrize("derivative", [cg.grad, cg.jacobian, cg.hessian])
def test_a_scan_names_the_op_and_the_step(level, derivative, monkeypatch):
    expected, steps = error_of(lambda: cg.grad(draining)(AT, level)), Steps(monkeypatch)
    found = error_of(lambda: derivative(draining, compiled=True)(AT, level))
    assert found == f"step {level + 0.5:.0f} of the scan: {expected}" and steps.count < 20


@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_a_scan_with_rows(backend, monkeypatch):
    p, steps = cg.array(AT), Steps(monkeypatch)
    fast = cg.compile(lambda level: draining(p, level), p, backend=backend)
    found = error_of(lambda: fast.backward([3000, 3000, 1500.5, 9.5]))
    assert found == "row 2: step 1501 of the scan: cannot go backward from nan: sqrt(-0.5) gave nan"
    assert steps.count < 20


@pytest.mark.parametrize(
    "level, finish",
    [
        (1000.5, lambda total, logs: cg.sum(logs)),  # the state fails first, but the result does not use it
        (1000.5, lambda total, logs: logs[-1]),
        (1000.5, lambda total, logs: cg.sqrt(cg.floor(-logs[5]))),  # no fault of the scan's matters
        (3000.5, lambda total, logs: cg.log(cg.floor(-total))),  # the scan has none
    ],
)
def test_a_scan_is_not_blamed_for_a_harmless_nan(level, finish):
    found = error_of(lambda: cg.grad(draining, compiled=True)(AT, level, finish))
    assert re.sub(r"step \d+ of the scan: ", "", found) == error_of(lambda: cg.grad(draining)(AT, level, finish))


def test_a_scan_whose_output_is_the_state_before_the_step(monkeypatch):
    def trajectory(p):
        return cg.sum(cg.scan(lambda u, _: (u - p[0] + 0 * cg.sqrt(u), u), 1500.5, length=3000)[1][::10])

    expected, steps = error_of(lambda: cg.grad(trajectory)(AT)), Steps(monkeypatch)
    assert error_of(lambda: cg.grad(trajectory, compiled=True)(AT)) == f"step 1501 of the scan: {expected}"
    assert steps.count < 20


def test_a_scan_that_overflows_and_ends_as_nan(monkeypatch):
    def growing(p):
        return cg.scan(lambda s, _: ((s[0] * (p[0] + 1), s[1] + (s[0] - s[0])), None), (1.0, 0.0), length=5000)[0][1]

    expected, steps = error_of(lambda: cg.grad(growing)(AT)), Steps(monkeypatch)
    assert error_of(lambda: cg.grad(growing, compiled=True)(AT)) == f"step 1023 of the scan: {expected}"
    assert steps.count < 20


def test_a_scan_that_draws_is_replayed_with_its_own_draws():
    def noisy(p):
        return cg.scan(lambda total, _: (total + cg.log(p[0] * (cg.uniform() - 0.002)), None), 0.0, length=3000)[0]

    errors = []
    for compiled in False, True:
        cg.seed(0)
        errors.append(error_of(lambda: cg.grad(noisy, compiled=compiled)(AT)))  # noqa: B023
    step = np.argmax(np.random.default_rng(0).random(3000) < 0.002)
    assert errors[1] == f"step {step} of the scan: {errors[0]}"
