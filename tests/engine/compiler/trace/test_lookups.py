"""Picks from a tall table, which are compiled as a gather and a scatter-add."""

import importlib
import importlib.util

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.compiler.ir.program import Gather

HEIGHT = 37
TOKENS = np.random.default_rng(0).integers(HEIGHT, size=(45, 3))
TOKENS[:5] = 0, 0, HEIGHT - 1  # the same row twice in one row of data, and in neighbouring lanes


def numbers(*shape):
    return np.random.default_rng(1).normal(size=shape)


PLAIN = numbers(HEIGHT, 5)


def pooled(table, tokens):
    rows = [cg.array(cg.pick(table, token)) * (1 + place) for place, token in enumerate(tokens)]
    return cg.sum(cg.tanh(sum(rows)))


def gathers(fast, *arrays):
    program = fast.program(*arrays)
    return sum(type(program.operations[position].kind) is Gather for position in program.order)


@pytest.mark.parametrize("shape", [(1,), (3,), (8,), (11,), (2, 2)])
def test_rows_of_any_width(shape, check_everywhere):
    table = cg.array(numbers(HEIGHT, *shape))
    check_everywhere(lambda tokens: pooled(table, tokens), list(table.flat), TOKENS)


def as_lists(table, w):
    lists = table.tolist()
    return lambda t: pooled(lists, t)


def changed_between_picks(table, w):
    def row_loss(t):
        rows = table.tolist()
        first = list(cg.pick(rows, t[0]))
        rows[0][1] = w
        return cg.dot(first, cg.pick(rows, t[1]))

    return row_loss


def set_between_picks(table, w):
    def row_loss(t):
        own = [Value(number) for number in PLAIN[:, 0]]
        first = cg.pick(own, t[0]) * w
        own[TOKENS[9, 1]].data = 5.0
        return first + cg.pick(own, t[1]) * w

    return row_loss


def with_constants(table, w):
    padded = [[0.0] * 9, *([*row[:8], 2.5] for row in table[1:])]
    return lambda t: pooled(padded, t)


def in_a_scan(table, w):
    def step(h, token):
        return cg.tanh(h * w + cg.pick(table, token)), None

    return lambda t: cg.sum(cg.scan(step, np.zeros(9), t)[0])


def in_and_around_a_scan(table, w):
    def row_loss(t):
        def step(h, token):
            h = cg.tanh(h * cg.pick(table, t[1]) + cg.pick(table * w, token))
            return h, h[0]

        last, outputs = cg.scan(step, cg.pick(table, t[0]), t)
        return cg.dot(last, cg.pick(table, t[2])) + cg.sum(outputs)

    return row_loss


def in_nested_scans(table, w):
    def row_loss(t):
        def outer(h, first):
            return cg.scan(lambda h, token: (cg.tanh(h + cg.pick(table, token) * first / 9), None), h, t)[0], None

        return cg.sum(cg.scan(outer, np.zeros(9), t)[0])

    return row_loss


USES = {
    "a list of lists": as_lists,
    "a list of numbers": lambda table, w: lambda t: cg.pick(table[:, 2].tolist(), t[0]) ** 2 * w,
    "one column of a row": lambda table, w: lambda t: cg.pick(table, t[0])[4] * cg.pick(table, t[1])[8],
    "the same index twice": lambda table, w: lambda t: cg.dot(cg.pick(table, t[0]), cg.pick(table, t[0])),
    "a constant gradient": lambda table, w: lambda t: cg.sum(cg.pick(table, t[0])),
    "tied weights": lambda table, w: lambda t: nn.cross_entropy(table @ cg.tanh(cg.pick(table, t[0])), t[1]),
    "a penalty": lambda table, w: lambda t: pooled(table, t) + 0.1 * cg.sum(table * table),
    "computed entries": lambda table, w: lambda t: pooled(cg.tanh(table * w), t),
    "rows in another order": lambda table, w: lambda t: pooled(table[::-1], t),
    "a row that is in it twice": lambda table, w: lambda t: pooled([*table[:-1], table[0]], t),
    "two tables": lambda table, w: lambda t: pooled(table[:, :4], t) * pooled(table[:, 4:8], t[::-1]),
    "a padding row, and a column of constants": with_constants,
    "plain numbers": lambda table, w: lambda t: cg.sum(cg.tanh(w * cg.pick(PLAIN, t[0]))),
    "a list of plain arrays": lambda table, w: lambda t: cg.sum(cg.tanh(w * cg.pick(list(PLAIN), t[0]))),
    "a number set between picks": set_between_picks,
    "masked padding": lambda table, w: lambda t: cg.where(t[0] > 0, pooled(table, t), 0.0),
    "a computed index": lambda table, w: lambda t: pooled(table, [cg.where(w * t[0] > 5, t[1], 3), t[2] > 9]),
    "an index from a table": lambda table, w: lambda t: pooled(table, [cg.pick(range(HEIGHT)[::-1], t[0])]),
    "a change between picks": changed_between_picks,
    "in a scan": in_a_scan,
    "in and around a scan": in_and_around_a_scan,
    "in nested scans": in_nested_scans,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_table_in_any_use(use, check_everywhere, verify):
    table, w = cg.array(numbers(HEIGHT, 9)), Value(0.7)
    row_loss, parameters = use(table, w), [w, *table.flat]
    check_everywhere(row_loss, parameters, TOKENS)
    fast = cg.compile(row_loss, parameters)
    assert gathers(fast, TOKENS)
    verify(fast.program(TOKENS))


def test_a_table_that_depends_on_the_row(check_everywhere):
    table = cg.array(numbers(HEIGHT, 2))
    check_everywhere(lambda t: pooled(table * (t[0] / 9), t), list(table.flat), TOKENS)


def test_tied_weights_that_are_wide_enough_to_bundle(check_everywhere):
    table = cg.array(numbers(HEIGHT, 32) / 4)
    check_everywhere(USES["tied weights"](table, None), list(table.flat), TOKENS[:9])


def test_captured_entries_are_read_at_each_call(back_ends):
    table = cg.array(numbers(HEIGHT, 5))
    for options in back_ends:
        fast = cg.compile(lambda token: cg.pick(table, token), **options)
        for _ in range(2):
            table[0, 1].data += 1
            np.testing.assert_array_equal(fast(TOKENS[:, 0]), cg.data(table)[TOKENS[:, 0]])


def test_the_work_of_a_row_does_not_depend_on_the_height():
    def length(height):
        table = cg.array(numbers(height, 4))
        program = cg.compile(lambda t: pooled(table, t), list(table.flat)).program(TOKENS)
        return sum(len(program.operations[position].arguments) for position in program.order) - table.size

    assert length(HEIGHT) == length(900)


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("index", [-1, HEIGHT, 1.5, 1e300, np.nan])
def test_a_bad_index_is_named(index, backend, printed):
    table, tokens = cg.array(numbers(HEIGHT, 8)), TOKENS.astype(float)
    tokens[40, 1] = index
    fast = cg.compile(lambda t: pooled(table, t), list(table.flat), backend=backend)
    with pytest.raises((IndexError, ValueError), match=f"row 40: cannot pick index .* of {HEIGHT} options"):
        fast.backward(tokens)
    assert np.isnan(printed(fast, TOKENS)(cg.data(table).ravel(), tokens)[0])


def test_rows_of_different_lengths_are_refused():
    rows = [[1.0, 2.0]] * HEIGHT + [[3.0]]
    with pytest.raises((TypeError, ValueError), match=r"rows of different lengths: \[1, 2\]"):
        cg.compile(lambda token: cg.pick(rows, token))([0])


@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_a_row_that_is_not_picked_may_be_at_a_pole(backend, eagerly, assert_close):
    table, tokens = cg.array(np.arange(float(HEIGHT))), np.array([3, 4, 4])

    def row_loss(token):
        return cg.pick(cg.sqrt(table), token)

    fast = cg.compile(row_loss, list(table), backend=backend)
    assert_close(fast.value_and_grad(cg.data(table), tokens), eagerly(row_loss, list(table), tokens))


def test_an_infinite_gradient_reaches_only_its_own_row():
    table = cg.array(np.arange(float(HEIGHT)))
    fast = cg.compile(lambda token: cg.sqrt(cg.pick(table, token)), list(table), strict=False)
    assert fast.value_and_grad(cg.data(table), [0, 4])[1].tolist() == [np.inf, 0, 0, 0, 0.125] + [0] * (HEIGHT - 5)


def test_large_tables_among_other_parameters(eagerly, assert_close):
    first, second, (a, b, c) = cg.array(numbers(4100, 8)), cg.array(-numbers(4100, 8)), cg.array([0.5, 2, 3])
    parameters, tokens = [a, *second.flat, b, *first.flat, c], TOKENS * 113

    def row_loss(t):
        return cg.tanh(a * cg.dot(cg.pick(first, t[0]), cg.pick(second, t[1])) + b) * c

    strided = cg.data(parameters).repeat(2)[::2]
    found = cg.compile(row_loss, parameters).value_and_grad(strided, tokens)
    assert_close(found, eagerly(row_loss, parameters, tokens))


@pytest.mark.parametrize("penalty", [0, 1])
def test_threads_do_not_change_the_sums(penalty):
    table, tokens = cg.array(numbers(300, 11)), np.random.default_rng(0).integers(290, size=(200_001, 2))

    def row_loss(t):
        product = cg.dot(cg.pick(table, t[0]), cg.pick(table, t[1]))
        return product + cg.sum(table * table) / 2 if penalty else product

    theta = cg.data(table)
    expected = penalty * theta
    np.add.at(expected, tokens, theta[tokens[:, ::-1]] / len(tokens))
    gradients = []
    for threads in 1, 3:
        fast = cg.compile(row_loss, list(table.flat), threads=threads)
        fast.value_and_grad(theta.ravel(), 299 - tokens)  # leaves other rows' sums behind
        gradients.append(fast.value_and_grad(theta.ravel(), tokens)[1])
    np.testing.assert_array_equal(*gradients)
    np.testing.assert_allclose(gradients[0], expected.ravel(), atol=1e-13)


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("is_in_a_scan", [False, True])
def test_jacobians_and_hessians(is_in_a_scan, backend, assert_close):
    def loss(theta, t):
        table = theta.reshape(-1, 2)
        if is_in_a_scan:
            return cg.scan(lambda h, token: (cg.tanh(h + cg.dot(cg.pick(table, token), [1, h])), None), 0.5, t)[0]
        return pooled(table, t)

    theta, tokens = numbers(2 * HEIGHT), TOKENS[3:6]
    values = cg.array(theta)
    fast = cg.compile(lambda t: loss(values, t), list(values), backend=backend)
    assert_close([fast.jacobian(theta, tokens)], [[cg.grad(loss)(theta, t) for t in tokens]])
    assert_close([fast.hessian(theta, tokens)], [np.mean([cg.hessian(loss)(theta, t) for t in tokens], axis=0)])


def test_forward_mode(assert_close):
    base, w = numbers(HEIGHT, 6), Value(0.3)
    fast = cg.compile(lambda token: np.cumsum(cg.pick(cg.sin(base * w), token)), [w])
    assert_close([fast.jacobian([0.3], TOKENS[:, 0])[..., 0]], [(base * np.cos(0.3 * base)).cumsum(1)[TOKENS[:, 0]]])


def test_fit_takes_the_steps_of_a_loop_by_hand(assert_close):
    class Bag(nn.Module):
        def __init__(self):
            self.table = cg.array(numbers(HEIGHT, 4))

        def __call__(self, tokens):
            return pooled(self.table, tokens)

    fitted, by_hand, y = Bag(), Bag(), numbers(len(TOKENS))
    nn.fit(fitted, TOKENS, y, nn.mse, epochs=3, batch_size=45, optimizer=nn.Adam(fitted.parameters()), progress=False)
    optimizer = nn.Adam(by_hand.parameters())
    for _ in range(3):
        optimizer.zero_grad()
        cg.mean([nn.mse(by_hand(tokens), target) for tokens, target in zip(TOKENS, y)]).backward()
        optimizer.step()
    assert_close([cg.data(fitted.table)], [cg.data(by_hand.table)], 1e-9)


@pytest.mark.parametrize("library", ["numpy", "jax.numpy", "torch"])
@pytest.mark.parametrize("use", ["a penalty", "in a scan"])
def test_printed_source_on_each_library(use, library, printed, eagerly, assert_close):
    if not importlib.util.find_spec(library.partition(".")[0]):
        pytest.skip(f"{library} is not installed")
    table, w = cg.array(numbers(HEIGHT, 9)), Value(0.7)
    row_loss, parameters = USES[use](table, w), [w, *table.flat]
    xp, function = importlib.import_module(library), printed(cg.compile(row_loss, parameters), TOKENS)
    found = function(xp.asarray(cg.data(parameters), dtype=xp.float32), xp.asarray(TOKENS))
    assert_close(found, eagerly(row_loss, parameters, TOKENS), 1e-4)
