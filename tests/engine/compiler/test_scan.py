"""A compiled scan stays a loop, and gives what the eager loop gives."""

import math
import random
import warnings

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.compiler.native import runtime

BACK_ENDS = ["native", "numpy"]


def pendulum(theta, length, pushes=None):
    def step(state, push):
        angle, speed = state
        speed = speed - 0.05 * (theta[2] * cg.sin(angle) + theta[3] * speed) + (0 if push is None else push)
        return (angle + 0.05 * speed, speed), angle * speed

    return cg.scan(step, (theta[0], theta[1]), pushes, length=length)


def energy(theta, length=9):
    (angle, speed), _ = pendulum(theta, length)
    return angle**2 + speed**2


def with_outputs(theta):
    (angle, _), outputs = pendulum(theta, 9, np.linspace(-0.1, 0.1, 9))
    return angle + cg.sum(outputs[2::3] ** 2)


def with_trained_xs(theta):
    (angle, _), outputs = pendulum(theta, 6, [theta[3], 0.5, theta[0] * theta[1], theta[3], -1, theta[2]])
    return angle * outputs[4]


def nested(theta):
    def outer(total, scale):
        (angle, _), outputs = pendulum([total, theta[1], theta[2] * scale, theta[3]], 5)
        return cg.tanh(angle + outputs[1]), angle

    total, angles = cg.scan(outer, theta[0], [0.5, 0.25, 1, 0.75, 0.1, 0.3])
    return total * angles[1]


def one_after_another(theta):
    (angle, _), outputs = pendulum(theta, 6)
    total, _ = cg.scan(lambda total, x: (cg.sin(total * angle + x), None), 0.0, outputs[::-1])
    return total


def swapping(theta):
    (a, b, c), _ = cg.scan(lambda s, _: ((s[1], s[2], s[0] * theta[3]), None), (theta[0], 2.0, theta[2]), length=7)
    return a + b * c


def with_a_force(theta):
    force = cg.grad(lambda x: -theta[2] * x**4 / 40)

    def leapfrog(state, _):
        position, speed = state
        speed = speed + 0.1 * force(position)
        return (position + 0.1 * speed, speed), None

    return cg.scan(leapfrog, (theta[0], theta[1]), length=6)[0][0] ** 2


def with_a_clock_and_a_flag(theta):
    def step(state, _):
        time, x, has_crossed = state
        x = cg.where(has_crossed, x, x - theta[3] * cg.cos(time) * (x * theta[2]).data / 10)
        return (time + 0.25, x, has_crossed | (x < 0.5)), time

    (time, x, _), times = cg.scan(step, (0.0, theta[0], False), length=8)
    return x**2 * time + times[3]


def bouncing(theta):
    def step(state, _):
        state += 0.1 * np.array([state[1], -theta[2]])
        if state[0] < 0:
            state[:] = -state[0], -theta[3] * state[1]
        return state, state

    return cg.sum(cg.scan(step, cg.array([theta[0], theta[1]]), length=9)[1][:, 0] ** 2)


def on_arrays(theta):
    matrix = cg.array([[theta[0], theta[1]], [theta[3], 0.5]])
    state, outputs = cg.scan(lambda h, x: (np.tanh(matrix @ h + x), h), np.zeros(2), np.arange(12).reshape(6, 2) / 9)
    return state @ outputs[3]


def without_a_state(theta):
    return cg.sum(cg.scan(lambda _, x: (None, cg.exp(theta[3] * x) * theta[0]), None, range(5))[1])


def with_a_guarded_root(theta):
    def step(x, shift):
        return cg.where(x + shift > 0, cg.sqrt(x + shift), theta[3] * x), None

    return cg.scan(step, theta[0], [1, -9, 2, -9, 3])[0]


def with_an_op_of_our_own(theta):
    cube = cg.op(lambda x: x**3, lambda x: 3 * x**2)
    return cg.scan(lambda x, _: (cube(x) * theta[3] + theta[1], None), theta[0], length=5)[0]


FUNCTIONS = [
    energy, with_outputs, with_trained_xs, nested, one_after_another, swapping, with_a_force, with_a_clock_and_a_flag,
    bouncing, on_arrays, without_a_state, with_a_guarded_root, with_an_op_of_our_own,
]  # fmt: skip
POINT = np.array([1.0, 0.3, 9.8, 0.2])


@pytest.mark.parametrize("backend", BACK_ENDS)
@pytest.mark.parametrize("f", FUNCTIONS)
def test_derivatives_with_no_rows(f, backend, assert_close, verify):
    theta = cg.array(POINT)
    fast = cg.compile(lambda: f(theta), theta, backend=backend)
    assert_close(fast.value_and_grad(POINT), cg.value_and_grad(f)(POINT))
    assert_close([fast.hessian(POINT)], [cg.hessian(f)(POINT)], 1e-10)
    assert "loop of" in str(fast.program())
    verify(fast.program())


@pytest.mark.parametrize("f", FUNCTIONS)
def test_derivatives_with_rows(f, check_everywhere, assert_close):
    theta, X = cg.array(POINT), np.random.default_rng(0).uniform(0.8, 1.2, (37, 4))
    check_everywhere(lambda x: f(theta * x), theta, X)
    for backend in BACK_ENDS:
        fast = cg.compile(lambda x: f(theta * x), theta, backend=backend)
        assert_close([fast.jacobian(POINT, X[:3])], [[cg.grad(f)(POINT * x) * x for x in X[:3]]])
        hessians = [cg.hessian(f)(POINT * x) * np.outer(x, x) for x in X[:3]]
        assert_close([fast.hessian(POINT, X[:3])], [np.mean(hessians, axis=0)], 1e-10)


@pytest.mark.parametrize("f", FUNCTIONS)
def test_parameters_that_all_rows_share(f, check_everywhere):
    theta = cg.array(POINT)
    check_everywhere(lambda x: f([x, theta[1], theta[2], theta[3]]), theta, np.linspace(0.8, 1.2, 35))


@pytest.mark.parametrize("backend", BACK_ENDS)
def test_the_jacobian_of_a_trajectory(backend, assert_close):
    theta = cg.array(POINT)
    expected = cg.jacobian(lambda theta: pendulum(theta, 12)[1])(POINT)
    assert_close([cg.compile(lambda: pendulum(theta, 12)[1], theta, backend=backend).jacobian(POINT)], [expected])
    with_rows = cg.compile(lambda x: x * pendulum(theta, 12)[1], theta, backend=backend)
    assert_close(with_rows.jacobian(POINT, [1, 2]), [expected, 2 * expected])


def test_derivatives_of_derivatives(assert_close):
    def size_of_the_jacobian(theta):
        return cg.sum(cg.jacobian(lambda theta: pendulum(theta, 6)[1])(theta) ** 2)

    assert_close([cg.grad(size_of_the_jacobian, compiled=True)(POINT)], [cg.grad(size_of_the_jacobian)(POINT)])


def test_a_long_loop_has_the_program_of_a_short_one_and_its_step_runs_only_a_few_times():
    theta = cg.array(POINT)
    short, long = (cg.compile(lambda n=n: energy(theta, n), theta) for n in (10, 100_000))
    assert str(long.program()) == str(short.program()).replace("of 10 steps", "of 100000 steps")
    assert long.source() == short.source().replace("range(10)", "range(100000)").replace("] * 10\n", "] * 100000\n")

    # x ← rx, a million times, is rⁿ. The eager engine would take many seconds.
    rate, n = Value(1 + 1e-6), 10**6
    fast = cg.compile(lambda: cg.scan(lambda x, _: (x * rate, None), 1.0, length=n)[0], [rate])
    assert fast.hessian([rate.data]).item() == pytest.approx(n * (n - 1) * rate.data ** (n - 2), rel=1e-8)


def test_merging_changes_no_bit():
    theta = cg.array(POINT)
    for fast, arrays in [
        (cg.compile(lambda: energy(theta, 50_000), theta), ()),
        (cg.compile(lambda x: energy(theta * x, 5_000), theta), (np.linspace(0.9, 1, 40),)),
    ]:
        answers = [fast.value_and_grad([1, 0.3, 9.8, 0.001], *arrays) for _ in range(12)]
        assert len({(mean, *gradient) for mean, gradient in answers}) == 1


class LSTM(nn.Module):
    def __init__(self, inputs, units, loop=cg.scan):
        self.gates = [
            nn.Layer(inputs + units, units, activation=name, seed=0) for name in ("sigmoid", "tanh", "sigmoid")
        ]
        self.head, self.loop = nn.Layer(units, 1, activation="linear", seed=1), loop

    def step(self, state, x):
        hidden, cell = state
        forget, new, show = (cg.array(gate([*x, *hidden])) for gate in self.gates)
        cell = forget * cell + (1 - forget) * new
        return (show * np.tanh(cell), cell), None

    def __call__(self, sequence):
        zeros = np.zeros(len(self.head.neurons[0].w))
        return self.head(self.loop(self.step, (zeros, zeros), sequence)[0][0])


def by_hand(step, state, xs):
    for x in xs:
        state, _ = step(state, x)
    return state, None


def test_a_recurrent_network_has_matrix_products(check_everywhere, draws):
    model, X, y = LSTM(3, 17), draws.normal(size=(35, 5, 3)), draws.normal(size=35)
    check_everywhere(lambda x, y: nn.mse(model(x), y), model.parameters(), X, y)
    assert (
        " @ " in cg.compile(lambda x, y: nn.mse(model(x), y), model.parameters()).source(X, y).partition("for step")[2]
    )


def test_a_few_rows_of_a_wide_recurrent_network(draws, assert_close, monkeypatch):
    monkeypatch.setattr(runtime, "_WORK_BEFORE_A_TAPE_FOR_FEW_ROWS", 0)
    model, X = LSTM(3, 30), draws.normal(size=(3, 6, 3))
    fast, expected = cg.compile(model), [model(x).data for x in X]
    assert_close([fast(X[:1]), fast(X)], [expected[:1], expected])


def test_fit_and_predict(draws, assert_close, loads):
    X, y = draws.normal(size=(70, 6, 2)), draws.normal(size=70)
    rolled, unrolled = LSTM(2, 4), LSTM(2, 4, by_hand)
    with warnings.catch_warnings(action="error"):
        for model in unrolled, rolled:
            nn.fit(model, X, y, epochs=3, batch_size=16, seed=0)
        count = len(loads)
        for model in rolled, rolled:
            model.losses = nn.fit(model, X, y, epochs=1, optimizer=nn.SGD(model.parameters(), 0)).loss
        assert len(loads) == count and loads[-1].has_loops  # a later fit compiles nothing
        assert_close([rolled.predict(X)], [unrolled.predict(X)], 1e-9)


@pytest.mark.parametrize("backend", BACK_ENDS)
def test_draws_come_in_the_eager_order(backend, assert_close):
    noise = Value(0.3)

    def walk(start):
        first = cg.uniform()
        end, _ = cg.scan(lambda x, _: (x * (1 + noise * cg.normal()) + cg.uniform(), None), start + first, length=7)
        return end * cg.uniform()

    cg.seed(1)
    expected = [walk(start).data for start in (1.0, 2.0, 3.0)]
    cg.seed(1)
    assert_close([cg.compile(walk, [noise], backend=backend)([1, 2, 3])], [expected])


@pytest.mark.parametrize("backend", BACK_ENDS)
def test_a_check_on_the_input_holds_at_every_step(backend):
    table = cg.array([1.0, 2.0, 3.0])
    fast = cg.compile(lambda xs: cg.scan(lambda s, x: (s + cg.pick(table, x), None), 0, xs)[0], table, backend=backend)
    assert fast([[0, 1, 2, 2, 0, 1]]).tolist() == [12]
    with pytest.raises(IndexError, match="row 1: cannot pick index 7"):
        fast([[0, 1, 2, 2, 0, 1], [0, 1, 2, 2, 7, 1]])


def counts_what_is_missing(p):
    return cg.scan(lambda s, y: (s + p * (1 if pd.isna(y) else 2), None), 0.0, np.array([1, 2, 3, 4, 5, np.nan, 7]))[0]


def counts_in_large_ints(p):
    def step(state, _):
        total, n = state
        return (total + p * (n % 10), n * 31 % (2**61 - 1)), None

    return cg.scan(step, (0.0, 7), length=20)[0][0]


def catches_errors(p):
    def step(total, x):
        try:
            return total + p * (x**-2 + 1 / (x + 1)), None
        except ZeroDivisionError:
            return total + p, None

    return cg.scan(step, 0.0, [1, 2, 3, 4, 5, 0, -1])[0]


def takes_bytes(p):
    return cg.scan(lambda s, t: (s + p * (t * 2), None), 0.0, np.array([1, 2, 3, 4, 200], np.uint8))[0]


def takes_a_logarithm_of_an_output(p):
    return p * math.log(cg.scan(lambda s, _: (2 * s, s), 1.0, length=3)[1][-1])


DOSES = np.arange(20.0)


def dose(index):
    return DOSES[index]


def looks_up_in_a_helper(p):
    return cg.scan(lambda s, index: (s + p * dose(index), None), 0.0, range(20))[0]


@pytest.mark.parametrize(
    "f",
    [
        counts_what_is_missing, counts_in_large_ints, catches_errors, takes_bytes, takes_a_logarithm_of_an_output,
        looks_up_in_a_helper,
    ],
)  # fmt: skip
def test_plain_numbers_act_as_they_do_eagerly_at_every_step(f):
    assert cg.value_and_grad(f, compiled=True)(0.5) == pytest.approx(cg.value_and_grad(f)(0.5))


def test_a_sum_of_numpys_conditions_is_refused():
    for f in (
        lambda x: cg.scan(lambda s, t: (s + x * ((t > 4) + (t > 5)), None), 0.0, np.arange(8.0))[0],
        lambda x: (np.sin(x) > 0) + (np.cos(x) > 0),
    ):
        with pytest.raises(TypeError, match="True \\+ True is True"):
            cg.compile(f)([2.0, 3.0])


@pytest.mark.parametrize("backend", BACK_ENDS)
def test_a_scan_on_the_side_that_is_not_taken_spoils_no_gradient(backend, eagerly, assert_close):
    w, X = Value(0.7), np.array([2.0, -1.0])

    def f(x):
        return cg.scan(lambda s, _: (cg.sqrt(s * x) * w, None), w, length=3)[0] if x > 0 else w * x

    assert_close(cg.compile(f, [w], backend=backend).value_and_grad([0.7], X), eagerly(f, [w], X))


def test_a_pole_gives_the_eager_error():
    def f(x):
        return cg.scan(lambda s, _: (cg.sqrt(s) ** 2, None), x, length=3)[0]

    with pytest.raises(FloatingPointError, match="0 × inf"):
        cg.grad(f, compiled=True)(0.0)


def test_what_a_step_reads_is_followed():
    settings, outside, xs = {"rate": 2.0}, Value(1.0), np.ones(5)
    fast = cg.compile(lambda x: cg.scan(lambda s, x: (s * settings["rate"] + outside * x, None), x, xs)[0])
    for settings["rate"], outside.data, xs[4], expected in [
        (2, 1, 1, 63),
        (3, 0, 1, 243),
        (0.0, 2, 5, 10),
        (0, 2, 6, 12),
    ]:
        assert fast([1.0]).item() == expected


def test_a_stopped_gradient_is_another_program():
    def f(x, is_stopped):
        return cg.scan(lambda s, _: (s * (s.data if is_stopped else s), None), x, length=2)[0]

    assert [cg.grad(f, compiled=True)(2.0, is_stopped) for is_stopped in (False, True)] == [32, 8]


def test_a_step_that_cannot_be_rolled_is_refused():
    def logging(x):
        log = []
        cg.scan(lambda s, _: (log.append(s) or s * 2, None), x, length=9)
        return len(log)

    with pytest.raises(TypeError, match="changes something outside itself"):
        cg.compile(logging)([1.0])
    with pytest.raises(TypeError, match="changes the shape of its state"):
        cg.compile(lambda x: cg.sum(cg.scan(lambda s, _: ([*s, x], None), [x], length=9)[0]))([1.0])
    with pytest.raises(TypeError, match="Write `if flag:`"):
        cg.compile(lambda x: cg.scan(lambda s, on: (s + (on is True), None), x, [False] * 5 + [True])[0])([1.0])
    with pytest.raises(ValueError, match="limit is 2 GB"):
        cg.grad(lambda x: cg.scan(lambda s, _: (cg.sin(s), None), x, length=10**9)[0], compiled=True)(1.0)


def random_scan(chance, depth=0):
    """A function from a list of numbers to another, which has a scan of a random shape in it."""
    length, width, has_xs = chance.randint(1, 7), chance.randint(1, 3), chance.random() < 0.6
    inner = random_scan(chance, depth + 1) if depth < 2 and chance.random() < 0.3 else None
    seed = chance.random()

    def run(known):
        picks = random.Random(seed)
        firsts = [picks.choice([*known, 0.5]) for _ in range(width)]
        xs = [picks.choice([*known, 0.25, -1]) for _ in range(length)] if has_xs else None
        step_seed = picks.random()

        def step(state, x):
            picks = random.Random(step_seed)
            numbers = [*known, *state, *state, *([x, x] if has_xs else [])]
            for _ in range(picks.randint(1, 6)):
                a, b, c = (picks.choice(numbers) for _ in range(3))
                numbers.append(picks.choice(OPERATIONS)(a, b, c))
            if inner:
                numbers += inner(numbers[-3:])
            return tuple(picks.choice(numbers[-5:]) for _ in state), picks.choice(numbers)

        state, outputs = cg.scan(step, tuple(firsts), xs, length=length)
        return [*state, outputs[picks.randrange(length)], outputs[-1]]

    return run


OPERATIONS = [
    lambda a, b, c: cg.tanh(a * b + c),
    lambda a, b, c: cg.sin(a) * cg.cos(b),
    lambda a, b, c: a / (2 + b * b),
    lambda a, b, c: cg.sigmoid(cg.dot([a, b, c, a], [c, a, b, 0.5])),
    lambda a, b, c: cg.where(a > 0.3, b, cg.tanh(c - a)),
    lambda a, b, c: cg.where(a > 0.2, cg.log(a), b),
    lambda a, b, c: (a - b) / 2,
]


@pytest.mark.parametrize("seed", range(20))
def test_random_scans_agree_with_the_eager_engine(seed, eagerly, assert_close, printed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(runtime, "_WORK_BEFORE_MERGING", 0)
    chance, draws = random.Random(seed), np.random.default_rng(seed)
    first, second = random_scan(chance), random_scan(chance)
    point, X = draws.normal(size=3), draws.normal(size=(3, 2))
    theta = cg.array(point)

    def f(theta, x):
        found = first([*theta, *x])
        return cg.sum([*found, *second(found)]) * theta[0]

    hessian = cg.hessian(f)(point, X[0])
    for backend in BACK_ENDS:
        fast = cg.compile(lambda x: f(theta, x), theta, backend=backend)
        assert_close(fast.value_and_grad(point, X), eagerly(lambda x: f(theta, x), theta, X), 1e-9)
        assert_close([fast.hessian(point, X[:1])], [hessian], 1e-8)
        alone = cg.compile(lambda: f(theta, X[0]), theta, backend=backend)
        assert_close([alone.jacobian(point), alone.hessian(point)], [cg.grad(f)(point, X[0]), hessian], 1e-8)


def scanned(step, state, xs):
    return lambda x: x * np.sum(cg.scan(step, state, xs)[0])


def halve_late(state, t):
    state[0] = state[0] * cg.where(t == 6, 0.5, 1.0)
    return state, None


def add_late_to_a_shared_array(state, t):
    total, now, before = state
    now += 1.0 * (t > 5)
    return (total + before, now, now), None


def clip_in_place(total, row):
    row[0] = min(row[0], 5)
    return total + row[0], None


TIES = [0, 0, 0, 0, 0, 0.15, 0.35]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (scanned(halve_late, np.array([999, 1]), range(9)), 500.5),
        (scanned(lambda s, t: (s + t, None), np.zeros(1, np.float32), [0.0] * 5 + [1e8, 1.0, -1e8]), 1),
        (scanned(add_late_to_a_shared_array, (np.zeros(1), np.zeros(1), np.zeros(1)), range(9)), 3 + 3 + 3),
        (scanned(clip_in_place, 0.0, np.arange(9.0)[:, None]), 30),
        (scanned(lambda s, t: (s + round(t, 1), None), 0.0, TIES), round(0.15, 1) + round(0.35, 1)),
        (scanned(lambda s, t: (s + round(t, 1), None), 0.0, np.array(TIES)), np.round(TIES, 1).sum()),
    ],
)
def test_what_shows_only_at_a_late_step_is_the_same_when_compiled(function, expected):
    assert function(1.0) == pytest.approx(expected)
    assert cg.compile(function)([1.0]) == pytest.approx([expected])


def test_an_array_like_an_item_of_integers_is_refused():
    def step(total, row):
        halves = np.zeros_like(row)
        halves[0] = row[0] / 2
        return total + halves[0], None

    with pytest.raises(TypeError, match="holds integers"):
        cg.compile(scanned(step, 0.0, np.array([[2]] * 6 + [[3]])))([1.0])


def test_text_of_a_number_may_be_printed_but_is_no_key(capsys):
    def printing(x):
        print(
            "x is",
            " ".join(f"{each:.1f}" for each in [x]),
        )
        return 2 * x

    def looking_up(x):
        print("looking")
        return {"at 0.7": 10.0}.get(f"at {x:.1f}", 0.0)

    assert cg.compile(printing)([0.5, 0.7]) == pytest.approx([1, 1.4])
    assert "x is" in capsys.readouterr().out
    with pytest.raises(TypeError, match="into text"):
        cg.compile(looking_up)([0.0, 0.7, 0.9])


def test_a_step_with_a_try_may_use_the_result_of_an_earlier_scan():
    def f(x):
        cube, _ = cg.scan(lambda s, _: (s * x, None), x, length=2)

        def step(total, _):
            try:
                return total + cube, None
            except KeyError:
                return total, None

        return cg.scan(step, 0.0, length=5)[0]

    assert cg.grad(f, compiled=True)(2.0) == 5 * 3 * 2**2
