"""Draws are fresh for each row and call, and the same eagerly and compiled."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.compiler import executable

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


# ---- Many rows are drawn for a chunk at a time ----


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(executable, "_MOST_DRAWS_AT_ONCE", 1)
    monkeypatch.setattr(executable, "_LEAST_ROWS_AT_ONCE", 16)


class Noisy(nn.Module):
    """It overwrites an attribute, so its first rows and its last are run eagerly."""

    def __init__(self):
        self.w = Value(2.0)

    def __call__(self, x):
        self.last = self.w * cg.sqrt(x) + cg.normal()
        return self.last


def test_memory_does_not_grow_with_rows_times_draws():
    fast, peaks = cg.compile(lambda x: w * x * cg.sum([cg.uniform() for _ in range(200)]), [w]), []
    fast.backward([1.0])
    for rows in 20_000, 100_000:
        tracemalloc.start()
        fast.backward(np.ones(rows))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 80_000 * 200 * 8 / 20


@pytest.mark.parametrize("options", [{"threads": 2}, {"backend": "numpy"}])
def test_chunks_draw_what_eager_code_does(options, small_chunks):
    test_compiled_code_draws_what_eager_code_does(options)
    x = np.linspace(0, 1, 50)
    cg.seed(5)
    expected = np.mean([2 * entry**2 * (cg.normal() * 0 + (cg.uniform() < 0.7)) for entry in x])
    cg.seed(5)
    assert cg.compile(noisy, [w], **options).hessian([2], x).item() == pytest.approx(expected)


def test_fit_and_predict_in_chunks(small_chunks):
    x, model, by_hand = np.linspace(1, 2, 50), Noisy(), Noisy()
    cg.seed(1)
    nn.fit(model, x, x, epochs=1, optimizer=nn.SGD(model.parameters(), lr=0.1))
    found = [*model.predict(x), model.last.data, cg.uniform()]
    cg.seed(1)
    cg.mean([(by_hand(entry) - entry) ** 2 for entry in x]).backward()
    by_hand.w.data -= 0.1 * by_hand.w.grad
    assert found == pytest.approx([*(by_hand(entry).data for entry in x), by_hand.last.data, cg.uniform()])


@pytest.mark.parametrize("batch_size", [None, 40])
def test_a_fault_names_the_row_of_the_data(batch_size, small_chunks):
    x = np.where(np.arange(100) == 77, -1.0, 1.0)
    with pytest.raises(FloatingPointError, match="row 77:.*sqrt"):
        nn.fit(Noisy(), x, x, batch_size=batch_size, seed=0)


def test_infinite_gradients_of_different_chunks_do_not_cancel_in_silence(small_chunks):
    fast = cg.compile(lambda x: x * cg.sqrt(w) * (1 + cg.uniform()), [w])
    with pytest.raises(FloatingPointError, match="no single row"):
        fast.value_and_grad([0], [1] * 16 + [-1] * 16)
