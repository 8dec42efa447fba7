import copy
import gc
import math
import multiprocessing
import random
import sys
import threading
import traceback
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from catalogue import printed
from test_agreement import BACK_ENDS, assert_close, on_strict_arrays

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.compiler import symbols
from cleargrad.engine.compiler.matrices import matrix_products
from cleargrad.engine.compiler.native import runtime
from cleargrad.engine.compiler.native.jit import find_target

draws = np.random.default_rng(0)


def eagerly(row_loss, parameters, *arrays):
    for parameter in parameters:
        parameter.grad = 0.0
    loss = cg.mean([row_loss(*row) for row in zip(*arrays)])
    loss.backward()
    return loss.data, cg.grads(parameters)


def check_everywhere(row_loss, parameters, *arrays):
    expected, theta = eagerly(row_loss, parameters, *arrays), cg.data(parameters)
    for options in BACK_ENDS:
        fast = cg.compile(row_loss, parameters, **options)
        assert_close(fast.value_and_grad(theta, *arrays), expected)
        assert_close([fast(*arrays).mean()], expected[:1])
    assert_close(on_strict_arrays(printed(fast, *arrays), theta, *arrays), expected)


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
def test_networks_of_many_shapes(sizes):
    model = nn.MLP(sizes[0], sizes[1:], activation="tanh" if sizes[0] % 2 else "relu", seed=0)
    count = 35 if len(model.parameters()) < 5000 else 5
    X, y = draws.normal(size=(count, sizes[0])), draws.integers(sizes[-1], size=count)
    check_everywhere(lambda x, y: nn.cross_entropy(model(x), y), model.parameters(), X, y)


def test_the_layout_for_512_bit_vectors_on_any_processor(monkeypatch):
    # LLVM splits vectors that are wider than the processor's, so the tiles and tables are those of AVX-512.
    monkeypatch.setattr(runtime, "find_target", lambda _: find_target()._replace(lanes=8, registers=32))
    model = nn.MLP(13, [37, 21, 3], activation=["tanh", "relu"], seed=0)
    X, y = draws.normal(size=(45, 13)), draws.integers(3, size=45)

    def row_loss(x, y):
        return nn.cross_entropy(model(x), y)

    expected = eagerly(row_loss, model.parameters(), X, y)
    assert_close(cg.compile(row_loss, model.parameters()).value_and_grad(cg.data(model.parameters()), X, y), expected)


def test_a_function_and_its_slope_in_either_order():
    w = cg.array([0.3, -0.7])

    def row_loss(x):
        a, b = w[0] * x[0], w[1] * x[1]
        return cg.cos(a) * cg.sin(a) + cg.sin(b) * cg.cos(b) * b + cg.grad(cg.tanh)(a) * cg.tanh(a) + cg.cos(w[0])

    check_everywhere(row_loss, w, draws.normal(size=(40, 2)))


def test_tied_masked_and_shuffled_weights_with_a_penalty():
    W, gain = cg.array(draws.normal(size=(6, 11))), cg.array(draws.normal(size=11))
    mask = draws.random((6, 11)) > 0.3
    parameters = [*W.flat, *gain]
    random.Random(0).shuffle(parameters)

    def row_loss(x):
        code = cg.tanh(W @ x) + (W * mask) @ (x * gain)
        return nn.mse(W.T @ code + x, x * x) + 0.01 * cg.norm(W)

    check_everywhere(row_loss, parameters, draws.normal(size=(9, 11)))


def test_a_convolution_on_rows_that_are_images():
    filters = cg.array(draws.normal(size=(5, 3, 3)))
    head = nn.Layer(5, 1, activation="linear", seed=0)

    def row_loss(image, y):
        patches = [image[i : i + 3, j : j + 3].ravel() for i in range(3) for j in range(2)]
        return nn.mse(head([cg.max([cg.dot(f.ravel(), patch) for patch in patches]) for f in filters]), y)

    check_everywhere(row_loss, [*filters.flat, *head.parameters()], draws.normal(size=(7, 5, 4)), draws.normal(size=7))


def test_a_long_irregular_graph():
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


def test_a_model_written_by_hand_becomes_matrix_products():
    W, v = cg.array(draws.normal(size=(8, 4))), cg.array(draws.normal(size=8))

    def by_hand(x):
        hidden = [sum(w * xi for w, xi in zip(row, x)).relu() for row in W]
        return sum(a * h for a, h in zip(v, hidden))

    products = matrix_products(cg.compile(by_hand, [*W.flat, *v]).program(np.ones((1, 4))))
    assert [(len(product.outputs), len(product.inputs)) for product in products] == [(8, 4), (1, 8)]


@pytest.mark.parametrize("count", [1, 31, 32, 33, 100_003, 400_001])
def test_any_number_of_rows(line, count):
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
def test_data_in_any_form(line, form):
    fast, w, expected = line
    X, y = draws.integers(2, size=(37, 3)), draws.integers(2, size=37)
    assert_close((fast.backward(form(X), form(y)), cg.grads(w)), expected(X, y))


def test_calls_see_changes_without_tracing_again():
    w, scale, calls = Value(2), Value(10), []
    fast = cg.compile(lambda x: calls.append(1) or w * x * scale.exp().log() + scale.data, [w])
    X = np.array([1.0, 2.0])
    assert fast(X) == pytest.approx([30, 50])
    w.data, scale.data, X[0] = 3, 1, 5
    assert fast(X) == pytest.approx([16, 7]) and fast([1, 2, 3]) == pytest.approx([4, 7, 10])
    fast.backward(X)
    fast.backward(X)
    assert (w.grad, scale.grad, len(calls)) == (pytest.approx(7), 0, 1)


def test_value_and_grad_changes_no_value():
    w = Value(2)
    value, gradient = cg.compile(lambda: w**3, [w]).value_and_grad([3])
    assert (value, gradient.tolist(), w.data, w.grad) == (27, [27], 2, 0)


def test_a_branch_on_a_closed_over_value_follows_that_value():
    switch = Value(1)
    fast = cg.compile(lambda x: x * math.exp(switch.data) if switch > 0 else -x)
    assert fast([2]) == 2 * math.e
    switch.data = -1
    assert fast([2]) == -2


def test_a_value_computed_from_a_parameter_beforehand_follows_the_parameter():
    w = Value(2)
    penalty = w * w
    value, gradient = cg.compile(lambda x: x + penalty, [w]).value_and_grad([5], [1])
    assert (value, gradient.tolist()) == (26, [10])


def test_data_cuts_the_gradient_as_it_does_eagerly():
    w = Value(3)
    assert cg.compile(lambda x: w * Value(w.data) * x.data, [w]).value_and_grad([3], [2])[1] == 6


w = Value(1)


@pytest.mark.parametrize(
    "function, advice",
    [
        (lambda x: x[0] if x[0] > 0 else x[1], "cg.where"),
        (lambda x: x[0] if w > 0 else x[1], "cg.where"),
        (lambda x: x[0] if x[0] else x[1], "cg.where"),
        (lambda x: max(x[0], x[1]), "cg.max"),
        (lambda x: np.maximum(x, 0), "cg.max"),
        (lambda x: math.exp(w.data), "cg.exp"),
        (lambda x: math.exp(x[0]), "cg.exp"),
        (lambda x: [1, 2][int(x[0].data)], "cg.pick"),
        (lambda x: [1, 2][int(x[0])], "cg.pick"),
        (lambda x: x[x[0]], "cg.pick"),
    ],
)
def test_what_would_freeze_a_row_is_refused_at_the_users_line(function, advice):
    with pytest.raises(TypeError, match=advice) as caught:
        cg.compile(function, [w])([[1, 0]])
    assert function.__code__.co_firstlineno in [frame.lineno for frame in traceback.extract_tb(caught.tb)]
    assert (type(w.data), w.data, w.grad, (w * 2).data) == (float, 1, 0, 2)


def test_a_function_may_not_assign_to_a_value_outside_it():
    def assigns(x):
        w.data = x.data

    with pytest.raises(TypeError, match="assigns"):
        cg.compile(assigns)([1])
    assert w.data == 1


def test_other_threads_see_plain_numbers_during_a_trace():
    seen = []

    def row_loss(x):
        thread = threading.Thread(target=lambda: seen.append((w * 2).data))
        thread.start()
        thread.join()
        return w * x

    assert cg.compile(row_loss, [w])([3]) == 3 and seen == [2]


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


def test_missing_data_behind_a_where_leaks_no_nan():
    model = nn.MLP(8, [8, 1], seed=0)
    X = draws.normal(size=(33, 8))
    X[[3, 32], 0] = math.nan
    check_everywhere(lambda x: cg.where(x[0] == x[0], model(x) ** 2, 1.0), model.parameters(), X)


def test_kinks_and_cut_paths_as_eagerly():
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


@pytest.fixture(scope="module")
def wide_job():
    model = nn.MLP(4, [16, 16, 1], activation="tanh", seed=0)
    return (
        lambda x, y: nn.mse(model(x), y),
        model.parameters(),
        draws.normal(size=(30_000, 4)),
        draws.normal(size=30_000),
    )


def bits(result):
    return result[0], result[1].tobytes()


def test_thread_counts_do_not_change_a_bit(wide_job):
    row_loss, parameters, X, y = wide_job
    runs = [cg.compile(row_loss, parameters, threads=count) for count in (1, 2, 5)]
    assert len({bits(fast.value_and_grad(cg.data(parameters), X, y)) for fast in runs * 5}) == 1


def test_calls_from_several_threads_at_once(wide_job):
    row_loss, parameters, X, y = wide_job
    jobs = [(cg.data(parameters) * (1 + i / 10), X[: 10 + 900 * i], y[: 10 + 900 * i]) for i in range(30)]
    alone, together = cg.compile(row_loss, parameters), cg.compile(row_loss, parameters)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda job: bits(together.value_and_grad(*job)), jobs))
    assert results == [bits(alone.value_and_grad(*job)) for job in jobs]


@pytest.mark.skipif(sys.platform != "linux", reason="fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_fork(wide_job):
    row_loss, parameters, X, y = wide_job
    fast = cg.compile(row_loss, parameters, threads=2)
    expected = fast.backward(X, y)
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put((fast.backward(X, y), cg.compile(cg.sin)([0.0]).item())))
    child.start()
    assert queue.get(timeout=60) == (expected, 0)
    child.join()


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


def test_machine_code_is_freed_once_it_is_old_and_unused():
    from cleargrad.engine.compiler.native import jit

    def compile_one(number):
        def chain(x):
            for digit in f"{number:09b}":
                x = x * x if digit == "1" else -x
            return x

        cg.compile(chain)([1.0])

    compile_one(0)
    newest = weakref.ref(next(code.owner for key, code in reversed(jit._recent.items()) if "neg" in str(key)))
    jit._recent.clear()
    for number in range(1, 150):
        compile_one(number)
    gc.collect()
    assert newest() is None and len(jit._recent) <= 128


def test_past_the_size_limit_it_refuses(monkeypatch):
    monkeypatch.setattr(symbols, "MOST_OPERANDS", 2000)

    def endless(x):
        while True:
            x = x * w

    with pytest.raises(ValueError, match="too large to compile.*1,000 operations"):
        cg.compile(endless, [w])([1])


def test_a_copy_compiles_again():
    model = nn.MLP(2, [3, 1], seed=0)
    fast = cg.compile(model, model.parameters())
    assert fast([[1, 2]]) == copy.deepcopy(fast)([[1, 2]])


def test_without_llvmlite_numpy_takes_over(monkeypatch):
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    monkeypatch.setitem(sys.modules, "cleargrad.engine.compiler.native.runtime", None)
    model = nn.Neuron(1, nonlin=False, seed=0)
    nn.fit(
        model, [0, 1, 2, 3], [1, 3, 5, 7], epochs=600, batch_size=3, optimizer=nn.Adam(model.parameters(), 0.05), seed=0
    )
    assert model.predict([10]) == pytest.approx([21], abs=0.01)


def test_a_row_takes_numpys_functions_and_comparisons():
    gains = cg.array([0.5, 2.0, -1.0])

    def row_loss(x):
        scaled = x * gains
        scaled -= scaled.mean()
        return cg.sum(cg.where((scaled > 0) ^ (x < 0.5), scaled / np.std(scaled), np.tanh(x))) + (x @ gains) ** 2

    check_everywhere(row_loss, gains, draws.normal(size=(5, 3)))


def test_a_derivative_at_a_plain_number_is_trained_through():
    value, gradient = cg.compile(lambda x: x * cg.grad(lambda t: w * t * t)(1.0), [w]).value_and_grad([3], [1])
    assert (value, gradient.tolist()) == (6, [2])


def test_a_value_kept_from_a_trace_cannot_be_used():
    kept = []
    cg.compile(lambda x: kept.append(x * 2) or x)([1])
    for use in lambda: kept[0] + 1, lambda: cg.compile(lambda x: x + kept[0])([1]):
        with pytest.raises(TypeError, match="must not keep Values"):
            use()
