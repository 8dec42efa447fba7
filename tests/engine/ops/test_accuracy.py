"""Values and slopes over the whole range of floats, tails included."""

import math
import operator

import mpmath as mp
import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn

SLOPES = {
    "exp": mp.exp,
    "expm1": mp.exp,
    "log": lambda x: 1 / x,
    "log1p": lambda x: 1 / (1 + x),
    "tanh": lambda x: mp.sech(x) ** 2,
    "sigmoid": lambda x: mp.sech(x / 2) ** 2 / 4,
    "softplus": lambda x: 1 / (1 + mp.exp(-x)),
    "elu": lambda x: 1 if x > 0 else mp.exp(x),
    "silu": lambda x: 1 / (1 + mp.exp(-x)) + x * mp.sech(x / 2) ** 2 / 4,
    "gelu": lambda x: mp.ncdf(x) + x * mp.npdf(x),
}


def points_for(name):
    generator = np.random.default_rng(1)
    spread = np.concatenate([generator.uniform(-1, 1, 400) * size for size in (1, 5, 37, 700)])
    tiny = 10.0 ** generator.uniform(-300, 0, 200) * generator.choice([-1, 1], 200)
    if name in ("log", "log1p"):
        near_one = generator.uniform(0.5, 2, 600)
        wide = np.concatenate([10.0 ** generator.uniform(-307, 308, 600), near_one, 1 + tiny])
        return wide if name == "log" else np.concatenate([wide, near_one - 1.499, tiny])
    inputs = np.concatenate([spread, tiny])
    return inputs[abs(inputs) < 37] if name == "gelu" else inputs


def ulps(actual, expected):
    return max(float(abs(mp.mpf(float(a)) - e)) / math.ulp(float(e)) for a, e in zip(actual, expected))


@pytest.mark.parametrize("name", SLOPES)
def test_values_are_within_4_ulp(name, exact, native_back_ends):
    inputs, function = points_for(name), getattr(cg, name)
    expected = [getattr(exact, name)(mp.mpf(x)) for x in inputs.tolist()]
    assert ulps(function(inputs), expected) <= 4
    for options in native_back_ends:
        assert ulps(cg.compile(function, **options)(inputs), expected) <= 4


@pytest.mark.parametrize("name", SLOPES)
def test_slopes_keep_their_digits_in_the_tails(name):
    inputs, slope = points_for(name)[::4], cg.grad(getattr(cg, name))
    if name in ("silu", "gelu"):
        inputs = inputs[(inputs > -0.5) | (inputs < -1.6)]  # the slope crosses zero in between
    expected = np.array([SLOPES[name](mp.mpf(x)) for x in inputs.tolist()], dtype=float)
    np.testing.assert_allclose([slope(x) for x in inputs], expected, rtol=2e-15, atol=1e-320)
    np.testing.assert_allclose(cg.compile(lambda x: slope(x.data))(inputs), expected, rtol=2e-15, atol=1e-320)


def test_tanh_and_its_slope_together_are_within_4_ulp(native_back_ends):
    inputs = np.concatenate([points_for("tanh"), np.linspace(350, 380, 50)])  # the slope underflows in between
    for options in native_back_ends:
        values, slopes = cg.compile(lambda x: [cg.tanh(x), cg.grad(cg.tanh)(x)], **options)(inputs).T
        assert ulps(values, map(mp.tanh, inputs.tolist())) <= 4
        assert ulps(slopes, map(SLOPES["tanh"], inputs.tolist())) <= 4


SPECIAL = np.array(
    [math.nan, math.inf, -math.inf, 0.0, -0.0, 5e-324, -5e-324, 1e308, -1e308, 1, -1, -2, 709.7, 710, -745, -746]
)


@pytest.mark.parametrize(
    "name",
    [
        "exp",
        "expm1",
        "log",
        "log1p",
        "sqrt",
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "tanh",
        "sinh",
        "cosh",
        "atanh",
        "log2",
        "log10",
    ],
)
def test_special_numbers_behave_as_in_numpy(name, back_ends):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(SPECIAL)
    for actual in getattr(cg, name)(SPECIAL), *(cg.compile(getattr(cg, name), **o)(SPECIAL) for o in back_ends):
        np.testing.assert_allclose(actual, expected, rtol=1e-15)
        assert list(np.signbit(actual[3:5])) == list(np.signbit(expected[3:5]))


@pytest.mark.parametrize("exponent", [-3, -2, -1.5, -1, -0.5, 0, 0.5, 1.5, 2, 3, 4, 2.5])
def test_special_powers_behave_as_in_c(exponent):
    with np.errstate(all="ignore"):
        expected = np.power(SPECIAL, np.full(len(SPECIAL), float(exponent)))
    np.testing.assert_allclose([(Value(x) ** exponent).data for x in SPECIAL], expected, rtol=1e-15)
    np.testing.assert_allclose(cg.compile(lambda x: x**exponent)(SPECIAL), expected, rtol=1e-15, atol=1e-320)


@pytest.mark.parametrize(
    "name, at_minus_infinity, at_infinity",
    [
        ("sigmoid", 0, 1),
        ("softplus", 0, math.inf),
        ("relu", 0, math.inf),
        ("elu", -1, math.inf),
        ("gelu", 0, math.inf),
        ("silu", 0, math.inf),
    ],
)
def test_activations_at_infinity_and_nan(name, at_minus_infinity, at_infinity):
    inputs, function = [-math.inf, math.inf, math.nan], getattr(cg, name)
    for actual in function(inputs), cg.compile(function)(inputs):
        np.testing.assert_equal(actual, [at_minus_infinity, at_infinity, math.nan])


def test_a_confident_cross_entropy_keeps_its_digits():
    scores = cg.array([50.0, 0.0, 1.0])
    others = (mp.exp(0) + mp.exp(1)) / mp.exp(50)
    expected = np.array([mp.log1p(others), -others, mp.exp(-50), mp.exp(-49)], dtype=float)
    loss = nn.cross_entropy(scores, 0)
    loss.backward()
    np.testing.assert_allclose([loss.data, *cg.grads(scores)], expected, rtol=1e-14)
    value, gradient = cg.compile(lambda y: nn.cross_entropy(scores, y), scores).value_and_grad(cg.data(scores), [0])
    np.testing.assert_allclose([value, *gradient], expected, rtol=1e-14)


def test_softmax_takes_huge_and_masked_scores():
    assert cg.softmax([1000, 1000, -math.inf]) == [0.5, 0.5, 0]
    assert cg.logsumexp([-math.inf, -math.inf]) == -math.inf
    assert cg.logsumexp([1e308, 0]) == 1e308


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_norm_and_quotient_do_not_overflow_on_the_way(size):
    vector = cg.array([3 * size, 4 * size])
    length = cg.norm(vector)
    length.backward()
    assert [length.data / size, *cg.grads(vector)] == pytest.approx([5, 0.6, 0.8], rel=1e-15)
    assert cg.grad(lambda b: size / b)(size) == pytest.approx(-1 / size, rel=1e-15, abs=0)


def test_a_tiny_angle():
    assert cg.angle([1, 0], [1, 1e-10]) == pytest.approx(1e-10, rel=1e-14, abs=0)
    assert cg.angle([1, 0], [-2, 0]) == math.pi


def spread(generator, low, high, signs=(-1, 1)):
    return 10.0 ** generator.uniform(low, high, 1500) * generator.choice(signs, 1500)


def angles(generator):
    quarter_turns = np.pi / 2 * np.floor(spread(generator, 0, 6.5))
    return np.r_[generator.uniform(-10, 10, 1500), spread(generator, -20, 7), spread(generator, 5, 308), quarter_turns]


def below_one(generator):
    return np.r_[generator.uniform(-1, 1, 3000), spread(generator, -200, 0), 1 - spread(generator, -16, 0, [1])]


WHERE_TO_LOOK = {
    **dict.fromkeys(["sin", "cos", "tan", "atan"], angles),
    **dict.fromkeys(["asin", "acos", "atanh"], below_one),
    **dict.fromkeys(
        ["sinh", "cosh", "erf"], lambda g: np.r_[g.uniform(-6, 6, 3000), spread(g, -200, 2.85), 709.9, -710.4]
    ),
    **dict.fromkeys(["log2", "log10"], lambda g: np.r_[g.uniform(0.5, 2, 1500), spread(g, -320, 308, [1])]),
    **dict.fromkeys(["asinh", "cbrt"], lambda g: np.r_[g.uniform(-6, 6, 1500), spread(g, -320, 308)]),
    "acosh": lambda g: 1 + np.r_[g.uniform(0, 6, 1500), spread(g, -16, 1, [1]), spread(g, 0, 308, [1])],
    "lgamma": lambda g: np.r_[g.uniform(0, 15, 3000), spread(g, -200, 300, [1]), 1 + spread(g, -15, -1)],
}


@pytest.mark.parametrize("name", WHERE_TO_LOOK)
def test_vector_kernels_are_within_4_ulp(name, exact, native_back_ends, draws):
    inputs = WHERE_TO_LOOK[name](draws)
    expected = [getattr(exact, name)(mp.mpf(x)) for x in inputs.tolist()]
    for options in native_back_ends:
        assert ulps(cg.compile(getattr(cg, name), **options)(inputs), expected) <= (8 if name == "lgamma" else 4)


@pytest.mark.parametrize(
    "name, slope",
    [
        ("asinh", lambda x: 1 / mp.sqrt(x**2 + 1)),
        ("acosh", lambda x: 1 / mp.sqrt(x**2 - 1)),
        ("cbrt", lambda x: 1 / (3 * mp.cbrt(x**2))),
    ],
)
def test_inverse_functions_and_their_slopes_are_within_4_ulp(name, slope, exact, back_ends, draws):
    function, inputs = getattr(cg, name), WHERE_TO_LOOK[name](draws)[::5]
    points = list(map(mp.mpf, inputs.tolist()))
    for ours, reference in (function, getattr(exact, name)), (cg.grad(function), slope):
        expected = list(map(reference, points))
        assert ulps(np.array([ours(x) for x in inputs.tolist()]), expected) <= 4
        for options in back_ends:
            assert ulps(cg.compile(ours, **options)(inputs), expected) <= 4


@pytest.mark.parametrize("function", [np.cbrt, np.arcsinh, np.arccosh])
def test_inverse_functions_of_special_numbers_are_numpys(function, back_ends):
    with np.errstate(all="ignore"):
        expected = function(np.array(SPECIAL))
    for actual in cg.data(function(cg.array(SPECIAL))), *(cg.compile(function, **each)(SPECIAL) for each in back_ends):
        np.testing.assert_allclose(actual, expected, rtol=1e-15)
        assert list(np.signbit(actual[expected == 0])) == list(np.signbit(expected[expected == 0]))


def test_cube_roots_of_cubes_are_exact(back_ends):
    whole = np.arange(-3000.0, 3000)
    assert (cg.cbrt(whole**3) == whole).all()
    for options in back_ends:
        assert (cg.compile(cg.cbrt, **options)(whole**3) == whole).all()


def test_functions_of_two_numbers_are_within_4_ulp(native_back_ends, draws):
    bases = np.r_[spread(draws, -300, 300, [1]), 1 + spread(draws, -15, -0.3), -draws.uniform(0.5, 9, 500)]
    exponents = draws.uniform(-700, 700, len(bases)) / np.log(abs(bases))
    exponents[-500:] = np.round(exponents[-500:] / 100)
    points = [np.r_[draws.normal(size=3000), spread(draws, -150, 150)] for _ in "yx"]
    for function, reference, pair in (
        (operator.pow, mp.power, (bases, exponents)),
        (cg.atan2, mp.atan2, points),
        (cg.hypot, mp.hypot, points),
    ):
        expected = list(map(reference, *(side.tolist() for side in pair)))
        for options in native_back_ends:
            assert ulps(cg.compile(function, **options)(*pair), expected) <= 4


def test_special_pairs_behave_as_in_c(back_ends):
    a, b = (side.ravel() for side in np.meshgrid(SPECIAL, [*SPECIAL, 3, -3, 0.5]))
    for function in np.power, np.arctan2:
        with np.errstate(all="ignore"):
            expected = function(a, b)
        for options in back_ends:
            actual = cg.compile(lambda a, b, function=function: function(a, b), **options)(a, b)
            np.testing.assert_allclose(actual, expected, rtol=1e-15, atol=1e-323)
            assert list(np.signbit(actual[expected == 0])) == list(np.signbit(expected[expected == 0]))


def test_logarithms_of_exact_powers_are_exact(back_ends):
    for options in back_ends:
        assert cg.compile(cg.log10, **options)([float(10**n) for n in range(23)]).tolist() == list(range(23))
        assert cg.compile(cg.log2, **options)(2.0 ** np.arange(-1074, 1024)).tolist() == list(range(-1074, 1024))


def test_lgamma_and_its_slopes_below_zero_and_at_the_poles():
    derivative = cg.lgamma
    for order in range(4):
        derivative = cg.grad(derivative)
        for x in -7.3, -0.5001, 1e-5, 1.46, 33.0, 1e12:
            assert derivative(x) == pytest.approx(float(mp.psi(order, x)), rel=1e-12)
    assert cg.lgamma([0, -3, math.inf, 1, 2, -0.5]).tolist() == [
        *[math.inf] * 3,
        0,
        0,
        pytest.approx(math.lgamma(-0.5)),
    ]


@pytest.mark.parametrize("digits", [None, 0, 1, 2, 9, -1, -3])
def test_round_is_pythons(digits, back_ends, draws):
    inputs = np.r_[np.arange(-400, 400) * 0.005, np.arange(0, 4000, 25), draws.normal(size=100), 1e300, 2.675]
    expected = [round(x, digits) for x in inputs.tolist()]
    assert [round(Value(x), digits).data for x in inputs] == expected
    for options in back_ends:
        assert cg.compile(lambda x: round(x, digits), **options)(inputs).tolist() == expected
