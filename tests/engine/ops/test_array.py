import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn

TABLES = {
    "no axes": np.array(2.5),
    "vector": np.array([1, -2.5, 1e-3]),
    "matrix": np.array([[2.0, -1.5], [30, 4]]),
    "three axes": np.arange(24.0).reshape(2, 3, 4) / 7,
    "not finite": np.array([np.inf, np.nan, -0.0]),
    "large": np.arange(2500.0).reshape(50, 50) / 3,
}


@pytest.mark.parametrize("options", [{}, {"precision": 2, "suppress": True, "threshold": 5, "linewidth": 30}])
@pytest.mark.parametrize("numbers", TABLES.values(), ids=TABLES)
def test_an_array_prints_as_numpy_prints_its_numbers(numbers, options):
    values = cg.array(numbers)
    with np.printoptions(**options):
        assert str(values) == f"{values}" == str(numbers)
        assert repr(values) == "A" + repr(numbers)[1:]
        assert np.array2string(values, separator=";") == np.array2string(numbers, separator=";")


def test_slices_results_and_plain_numbers_print_as_numbers():
    A = cg.array([[2, 1], [0, 3]])
    assert [str(A[:, 1]), str(A.T[::-1]), str(A @ [3, 4])] == ["[1. 3.]", "[[1. 3.]\n [2. 0.]]", "[10. 12.]"]
    A[0] = 7, np.float32(0.5)
    assert repr(A[0]) == "Array([7. , 0.5])"
    assert (str(A[:0]), f"{A[:0]:.2f}", repr(A[0, :0])) == ("[]", "[]", "Array([], dtype=object)")


def test_what_is_not_a_number_is_not_printed_as_one():
    A = cg.array([1, 2, 3])
    A[:2] = None, "4"
    assert str(A) == "[None '4' Value(data=3.0, grad=0.0)]"


def test_a_format_applies_to_each_entry_and_the_columns_line_up():
    A = cg.array([[2, -1.5], [300, 4]])
    assert f"{A:.2f}" == "[[  2.00  -1.50]\n [300.00   4.00]]"
    assert f"{A[0] / 4:+.0%}" == "[+50% -38%]" and f"{cg.array(2):.1f}" == "2.0"
    assert f"{cg.array(np.ones(2000)):.1f}" == "[1.0 1.0 1.0 ... 1.0 1.0 1.0]"
    with pytest.raises(ValueError, match="Unknown format code 'q'"):
        format(A, "q")


@pytest.mark.parametrize("as_text", [str, repr, "{:.2f}".format])
def test_while_compiling_an_array_makes_up_no_numbers(as_text, capsys):
    A = cg.array([[2, 1], [0, 3]])

    def total(x):
        print(as_text(A @ x))
        return (A @ x).sum()

    assert cg.compile(total)([[3, 4]]).tolist() == [22]
    assert capsys.readouterr().out.count("of a function being compiled") >= 2


@pytest.mark.parametrize("as_text", [str, "{:.0f}".format])
def test_a_model_that_prints_an_array_does_so_for_every_row(as_text, capsys):
    class Talkative(nn.Module):
        def __init__(self):
            self.w = Value(1)

        def __call__(self, x):
            scaled = self.w * cg.array(x)
            print(as_text(scaled))
            return scaled.sum()

    rows = np.arange(100.0, 700).reshape(300, 2)
    with pytest.warns(match="into text"):
        Talkative().predict(rows)
    printed = capsys.readouterr().out.splitlines()
    assert printed == [as_text(cg.array(row)) for row in rows]
