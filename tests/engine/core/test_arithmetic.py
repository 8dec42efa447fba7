import math

import numpy as np
import pytest

from cleargrad.engine.core.arithmetic import divisor
from cleargrad.engine.core.numbers import OFF
from cleargrad.engine.core.primitives import Primitive

EDGES = [0.0, -0.0, 1.0, -2.0, 1e308, math.inf, -math.inf, math.nan]


def test_division_is_numpys():
    with np.errstate(all="ignore"):
        np.testing.assert_equal([[a / divisor(b) for b in EDGES] for a in EDGES], np.divide.outer(EDGES, EDGES))


@pytest.mark.parametrize(
    "primitive", [row for row in Primitive if row.operand_count == 1 and hasattr(np, str(row))], ids=str
)
def test_a_function_of_one_number_never_raises(primitive):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(list(map(primitive.of, EDGES)), getattr(np, str(primitive))(EDGES), rtol=1e-15)


def test_off_is_a_zero_with_a_name():
    assert (OFF == 0, repr((1.0, OFF))) == (True, "(1.0, OFF)")
