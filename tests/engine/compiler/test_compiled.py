import copy
import math
import random
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.compiler import backends
from cleargrad.engine.compiler.ir.matrices import matrix_products


@pytest.fixture
def line():
    """Least squares, whose gradient NumPy can state in closed form."""
    w = cg.array([0.5, -1.0, 2.0])

    def expected(X, y):
        errors = np.asarray(X, float) @ cg.data(w) - np.asarray(y, float)
        return (errors**2).mean(), 2 * errors @ np.asarray(X, float) / len(errors)

    return cg.compile(lambda x, y: (x @ w - y) ** 2, w), w, expected


@pytest.mark.parametrize(
    "sizes", [[1, 1, 2], [2, 16, 16, 2], [13, 37, 5, 3], [9, 1, 7], [300, 70, 4], [5, 140, 130, 2]]
)
def test_networks_of_many_shapes(sizes, check_everywhere, draws):
    model = nn.MLP(sizes[0], sizes[1:], activation="tanh" if sizes[0] % 2 else "relu", seed=0)
    count = 35 if len(model.parameters()) < 5000 else 5
    X, y = draws.normal(size=(count, sizes[0])), draws.integers(sizes[-1], size=count)
    check_everywhere(lambda x, y: nn.cross_entropy(model(x), y), model.parameters(), X, y)


def test_a_function_and_its_derivative_in_either_order(check_everywhere, draws):
    w = cg.array([0.3, -0.7])

    def row_loss(x):
        a, b = w[0] * x[0], w[1] * x[1]
        return cg.cos(a) * cg.sin(a) + cg.sin(b) * cg.cos(b) * b + cg.grad(cg.tanh)(a) * cg.tanh(a) + cg.cos(w[0])

    check_everywhere(row_loss, w, draws.normal(size=(40, 2)))


def test_tied_masked_and_shuffled_weights_with_a_penalty(check_everywhere, draws):
    W, gain = cg.array(draws.normal(size=(6, 11))), cg.array(draws.normal(size=11))
    mask = draws.random((6, 11)) > 0.3
    parameters = [*W.flat, *gain]
    random.Random(0).shuffle(parameters)

    def row_loss(x):
        code = cg.tanh(W @ x) + (W * mask) @ (x * gain)
        return nn.mse(W.T @ code + x, x * x) + 0.01 * cg.norm(W)

    check_everywhere(row_loss, parameters, draws.normal(size=(9, 11)))


def test_a_convolution_on_rows_that_are_images(check_everywhere, draws):
    filters = cg.array(draws.normal(size=(5, 3, 3)))
    head = nn.Layer(5, 1, activation="linear", seed=0)

    def row_loss(image, y):
        patches = [image[i : i + 3, j : j + 3].ravel() for i in range(3) for j in range(2)]
        return nn.mse(head([cg.max([cg.dot(f.ravel(), patch) for patch in patches]) for f in filters]), y)

    check_everywhere(row_loss, [*filters.flat, *head.parameters()], draws.normal(size=(7, 5, 4)), draws.normal(size=7))


def test_a_long_irregular_graph(assert_close, eagerly, draws):
    parameters = cg.array(draws.uniform(-1, 1, 5))

    def row_loss(x):
        choose, nodes = random.Random(0), [*parameters, *x]
        for _ in range(6000):
            a, b = nodes[-1], choose.choice(nodes)
            nodes.append(
                choose.choice([lambda a, b: (a + b) / 2, lambda a, b: a * b, lambda a, b: cg.cos(a - b)])(a, b)
            )
        return cg.mean(nodes)

    X = draws.uniform(-1, 1, (3, 2))
    fast = cg.compile(row_loss, parameters)
    assert_close(fast.value_and_grad(cg.data(parameters), X), eagerly(row_loss, parameters, X), 1e-10)


def test_a_model_written_by_hand_becomes_matrix_products(draws):
    W, v = cg.array(draws.normal(size=(8, 4))), cg.array(draws.normal(size=8))

    def by_hand(x):
        hidden = [sum(w * xi for w, xi in zip(row, x)).relu() for row in W]
        return sum(a * h for a, h in zip(v, hidden))

    products = matrix_products(cg.compile(by_hand, [*W.flat, *v]).program(np.ones((1, 4))))
    assert [(len(product.outputs), len(product.inputs)) for product in products] == [(8, 4), (1, 8)]


@pytest.mark.parametrize("count", [1, 31, 32, 33, 100_003, 400_001])
def test_any_number_of_rows(line, count, assert_close, draws):
    fast, w, expected = line
    X, y = draws.normal(size=(count, 3)), draws.normal(size=count)
    assert_close(fast.value_and_grad(cg.data(w), X, y), expected(X, y), 1e-11)
    assert_close([fast(X, y)], [(X @ cg.data(w) - y) ** 2])


def read_only(array):
    array = array.astype(float)
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"x" + array.astype(float).tobytes(), offset=1).reshape(array.shape)


FORMS = {
    "int": lambda a: a,
    "bool": lambda a: a.astype(bool),
    "float32": lambda a: a.astype(np.float32),
    "big-endian": lambda a: a.astype(">f8"),
    "fortran": lambda a: np.asfortranarray(a, float),
    "strided": lambda a: np.repeat(a, 2, axis=0).astype(float)[::2],
    "reversed": lambda a: a[::-1].astype(float)[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "list": lambda a: a.tolist(),
    "values": cg.array,
    "pandas": lambda a: pd.DataFrame(a, dtype="Int64") if a.ndim == 2 else pd.Series(a),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_data_in_any_form(line, form, assert_close, draws):
    fast, w, expected = line
    X, y = draws.integers(2, size=(37, 3)), draws.integers(2, size=37)
    assert_close((fast.backward(form(X), form(y)), cg.grads(w)), expected(X, y))


def test_value_and_grad_changes_no_value():
    w = Value(2)
    value, gradient = cg.compile(lambda: w**3, [w]).value_and_grad([3])
    assert (value, gradient.tolist(), w.data, w.grad) == (27, [27], 2, 0)


w = Value(1)


def test_bad_sizes_are_errors_with_both_numbers(line):
    fast, _, _ = line
    with pytest.raises(ValueError, match="0 rows, and at least 1"):
        fast(np.ones((0, 3)), [])
    with pytest.raises(ValueError, match="x has 4 and y has 5"):
        fast(np.ones((4, 3)), np.ones(5))
    with pytest.raises(ValueError, match="2 numbers, but there are 3"):
        fast.value_and_grad([1, 2], np.ones((4, 3)), np.ones(4))
    with pytest.raises(ValueError, match=r"row 0 has shape \(3,\) and row 1 has shape \(2,\)"):
        fast([[1, 2, 3], [1, 2]], [1, 2])
    with pytest.raises(ValueError, match="one number for each row.* gives 2"):
        cg.compile(lambda x: [w, x], [w]).backward([1])
    with pytest.raises(ValueError, match="parameters 0 and 1 are the same"):
        cg.compile(lambda: w, [w, w])


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("index", [3, -1, 1e18, 0.5, math.nan, math.inf])
def test_a_bad_index_names_its_row(backend, index):
    table = cg.array([1, 2, 3])
    fast = cg.compile(lambda i: cg.pick(table, i), table, backend=backend)
    for call in fast, fast.backward:
        with pytest.raises((IndexError, ValueError), match="row 70: cannot pick index .* of 3 options"):
            call([0] * 70 + [index, 1, 5])
    assert cg.grads(table).tolist() == [0, 0, 0]


@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_inf_and_nan_name_the_row_and_the_op(backend):
    a = Value(1, label="a")
    X = np.r_[np.full(40, 2.0), 1, 0, 1]
    with pytest.raises(FloatingPointError, match=r"row 41: .*division \(a = 1\) / \(x = 0\) gave inf"):
        cg.compile(lambda x: a / x, [a], backend=backend).backward(X)
    with pytest.raises(FloatingPointError, match=r"row 40: the gradient of a = 1 is NaN: sqrt"):
        cg.compile(lambda x: ((a - x) ** 2).sqrt(), [a], backend=backend).backward(X)
    with pytest.raises(FloatingPointError, match=r"log\(a = -3\)"):
        cg.compile(a.log, [a], backend=backend).value_and_grad([-3])
    assert (a.data, a.grad) == (1, 0)


def test_missing_data_behind_a_where_leaks_no_nan(check_everywhere, draws):
    model = nn.MLP(8, [8, 1], seed=0)
    X = draws.normal(size=(33, 8))
    X[[3, 32], 0] = math.nan
    check_everywhere(lambda x: cg.where(x[0] == x[0], model(x) ** 2, 1.0), model.parameters(), X)


def test_kinks_and_cut_paths_as_eagerly(check_everywhere):
    p = cg.array([0.0, 2.0, 2.0, -1.0])

    def row_loss(x):
        return (
            (p[0] * x).relu() + abs(p[0]) + cg.max(p[1], p[2], x) + cg.norm([p[0], p[0] * x]) + (p[3] * x).relu().sqrt()
        )

    check_everywhere(row_loss, p, np.array([1.0, 2.0, 3.0]))


def test_results_keep_their_shape():
    fast = cg.compile(lambda x: [[x, 1], [w, x > 1]], [w])
    assert fast([1, 2]).tolist() == [[[1, 1], [1, 0]], [[2, 1], [1, 1]]]
    assert cg.compile(lambda: [w, 2 * w], [w])().tolist() == [1, 2]
    assert cg.compile(lambda x: 7.0)([1, 2]).tolist() == [7, 7]


def test_working_memory_does_not_grow_with_the_rows(line):
    fast, w, _ = line
    peaks = []
    for count in 300_000, 3_000_000:
        X, y = np.ones((count, 3), np.float32), np.ones(count, int)
        tracemalloc.start()
        fast.value_and_grad(cg.data(w), X, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_copy_compiles_again():
    model = nn.MLP(2, [3, 1], seed=0)
    fast = cg.compile(model, model.parameters())
    assert fast([[1, 2]]) == copy.deepcopy(fast)([[1, 2]])


def test_without_llvmlite_numpy_takes_over(monkeypatch):
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    monkeypatch.setattr(backends, "NativeBackend", None)
    model = nn.Neuron(1, nonlin=False, seed=0)
    nn.fit(
        model, [0, 1, 2, 3], [1, 3, 5, 7], epochs=600, batch_size=3, optimizer=nn.Adam(model.parameters(), 0.05), seed=0
    )
    assert model.predict([10]) == pytest.approx([21], abs=0.01)
