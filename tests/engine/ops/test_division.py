"""`%`, `//` and `divmod` give what Python gives for floats, to the bit."""

import math

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value

SIZES = [0.0, 5e-324, 3e-310, 1e-20, 0.1, 0.3, 1.0, 2.5, 3.0, 2.0**53, 2.0**53 + 2, 1e22, 1.7e308, math.inf, math.nan]


@pytest.fixture
def pairs(draws):
    special = np.reshape(np.meshgrid(*[np.r_[SIZES, np.negative(SIZES)]] * 2), (2, -1))
    divisors = draws.normal(size=2000)
    nearly_multiples = divisors * np.round(draws.normal(size=2000) * 10 ** draws.uniform(0, 18, 2000))
    return np.c_[
        special, draws.normal(size=(2, 500)) * 10 ** draws.uniform(-9, 9, (2, 500)), [nearly_multiples, divisors]
    ]


def pythons(a, b):
    if b:
        return divmod(a, b)
    return a * math.copysign(math.inf, b), math.nan


def assert_same_bits(actual, expected):
    assert list(map(repr, np.ravel(actual).tolist())) == list(map(repr, np.ravel(expected).tolist()))


def test_eagerly(pairs):
    expected = [pythons(a, b) for a, b in pairs.T.tolist()]
    assert_same_bits(cg.data([divmod(Value(a), b) for a, b in pairs.T.tolist()]), expected)
    assert_same_bits(cg.data([(a // Value(b), a % Value(b)) for a, b in pairs.T.tolist()]), expected)
    a, b = cg.array(pairs)
    for results in divmod(a, b), (a // pairs[1], pairs[0] % b), (np.floor_divide(a, b), np.mod(a, b)):
        assert_same_bits(cg.data(results).T, expected)


def test_compiled(pairs, back_ends):
    expected = [pythons(a, b) for a, b in pairs.T.tolist()]
    for options in back_ends:
        for function in divmod, lambda a, b: [a // b, a % b]:
            assert_same_bits(cg.compile(function, **options)(*pairs), expected)


def test_fmod_has_the_sign_of_the_dividend(pairs):
    with np.errstate(all="ignore"):
        expected = np.fmod(*pairs)
    np.testing.assert_array_equal(cg.data(np.fmod(*cg.array(pairs))), expected)
    np.testing.assert_array_equal(cg.compile(np.fmod)(*pairs), expected)


def test_derivatives():
    for compiled in False, True:
        assert cg.grad(lambda p: p[0] % p[1] + p[0] // p[1], compiled=compiled)([1, 0.1]).tolist() == [1, -9]
        assert cg.hessian(lambda p: (p[0] % p[1]) ** 2, compiled=compiled)([7, -2]).tolist() == [[2, 8], [8, 32]]


def test_a_rows_number_can_be_split_and_looked_up(back_ends):
    w = Value(2.0)

    def function(k):
        return cg.pick([10, 20, 30], k % 3) + w.data % 1.5 + 7 // (w * k).data + np.float64(9) % k

    for options in back_ends:
        assert cg.compile(function, [w], **options)([1, 5, -4]).tolist() == [23.5, 34.5, 26.5]


def test_an_except_sees_a_zero_divisor_in_the_row():
    def guarded(a, b):
        try:
            return a % b + a // (b - 1)
        except ZeroDivisionError:
            return -1.0

    assert cg.compile(guarded)([7, 7, 7, 7], [4, 0, 1, 3]).tolist() == [5, -1, -1, 4]


def test_other_uses_of_the_sign_are_as_before():
    assert "%s" % Value(2) == str(Value(2))  # noqa: UP031
    with pytest.raises(TypeError, match="unsupported operand"):
        Value(2) % "text"
    with pytest.raises(ValueError, match="unexpected '%'"):
        cg.derive("x % 2")


def test_in_words_and_on_paper():
    a, b = Value(7.5, label="a"), Value(-2, label="b")
    assert "a % b = 7.5 % (−2) = −0.5" in str(cg.explain(a % b))
    with pytest.raises(FloatingPointError, match=r"the remainder \(a = 7.5\) % \(0\) gave nan"):
        (a % 0).backward()
    assert "x − 3 floor(x / 3)" in str(cg.derive(lambda x: x % 3))
    assert str(cg.derive("acosh x")).endswith("1 / √(x² − 1)")
