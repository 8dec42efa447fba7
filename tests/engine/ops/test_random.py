"""Draws are fresh for each row and call, and the same eagerly and compiled."""

import numpy as np
import pytest
from scipy import stats

import cleargrad as cg
from cleargrad import Value

w = Value(2.0)


def noisy(x):
    return (w * x + cg.normal()) ** 2 * (cg.uniform() < 0.7)


@pytest.mark.parametrize("draw, law", [(cg.uniform, "uniform"), (cg.normal, "norm")])
def test_the_distribution(draw, law):
    cg.seed(0)
    fast = cg.compile(lambda x: [draw(), draw()])
    first, second = fast(np.zeros(5000)), fast(np.zeros(5000))
    assert stats.kstest(first.ravel(), law).pvalue > 0.01
    assert abs(np.corrcoef([*first.T, *second.T]) - np.eye(4)).max() < 0.05


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 2}, {"backend": "numpy"}])
def test_compiled_code_draws_what_eager_code_does(options):
    x, fast = np.linspace(0, 1, 50), cg.compile(noisy, [w], **options)
    cg.seed(5)
    rows, following = [noisy(entry) for entry in x], cg.uniform()
    w.grad = 0
    cg.mean(rows).backward()
    for run, expected in [
        (lambda: fast(x), cg.data(rows)),
        (lambda: fast.value_and_grad([2], x)[1][0], w.grad),
        (lambda: fast.jacobian([2], x).mean(), w.grad),
    ]:
        cg.seed(5)
        assert run() == pytest.approx(expected) and cg.uniform() == following


def test_threads_change_no_bit():
    results = []
    for threads in 1, 2:
        cg.seed(1)
        results.append(cg.compile(noisy, [w], threads=threads).value_and_grad([2], np.ones(100_000)))
    assert results[0] == results[1]


def test_without_rows():
    cg.seed(2)
    expected = [cg.uniform() for _ in range(4)]
    cg.seed(2)
    fast, slope = cg.compile(cg.uniform), cg.grad(lambda x, a: x * cg.uniform() * a, compiled=True)
    assert [fast(), fast(), slope(1.0, 1.0), slope(1.0, 1.0)] == expected


def test_a_fault_is_explained_with_the_draw_that_caused_it():
    cg.seed(3)
    row = next(index for index in range(999) if cg.uniform() < 0.05)
    cg.seed(3)
    with pytest.raises(FloatingPointError, match=f"row {row}:.*log"):
        cg.compile(lambda x: cg.log(w * (cg.uniform() - 0.05)), [w]).backward(np.ones(999))


def test_printed_source_takes_the_draws_as_data():
    exec(cg.compile(lambda x: w * x * cg.uniform(), [w]).source([1.0]), module := {})
    assert module["value_and_grad"](np.array([2.0]), np.array([3.0]), np.array([[0.25]])) == (1.5, 0.75)


def test_a_function_that_seeds_itself():
    def seeded(x):
        cg.seed(1)
        return x + cg.normal()

    fast = cg.compile(seeded)
    assert [*fast([0, 0]), *fast([0])] == [seeded(0)] * 3
