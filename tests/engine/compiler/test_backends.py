"""Each back end covers the table of primitives, through the one interface."""

import numpy as np
import pytest

from cleargrad.engine.compiler.backends import choose_backend
from cleargrad.engine.compiler.ir.passes import optimize
from cleargrad.engine.core.primitives import Primitive


@pytest.mark.parametrize("name", ["native", "numpy"])
@pytest.mark.parametrize("primitive", Primitive, ids=str)
def test_every_primitive_runs_as_the_table_says(primitive, name, write_program, interpret):
    X = np.array([[1, 0.5, 0.25, 3], [0, 0.75, 0.5, 2], [2, 2, 0, 1]])
    if primitive.operand_count == 1:
        X = np.array([[0.3] * 4, [0.9] * 4, [0.5 if primitive.can_fail else 0] * 4])
    if primitive is Primitive.ACOSH:
        X += 1  # where it is defined

    def body(emit, theta, row, _):  # once for each row, and once before the rows
        return [emit(primitive.name, *numbers[: primitive.operand_count or 4]) for numbers in (row, theta)]

    program = write_program(body, 4, 4)
    outcome = choose_backend(name).load(optimize(program)).run(X[0], [], [X], None)
    np.testing.assert_allclose(outcome.per_row, interpret(program, X[0], X)[:, :2], rtol=1e-15)


@pytest.mark.parametrize("name", ["native", "numpy"])
def test_an_update_in_place(name):
    arrays = np.array([[1.0, 2.0, 3.0], [4.0, 9.0, 16.0]])
    kept = choose_backend(name).in_place(lambda a, b, extra, k: (a + k * extra, b**0.5), arrays)
    kept.apply(np.array([1.0, 0.0, -1.0]), (10.0,))
    assert (kept.arrays.tolist(), arrays[0, 0]) == ([[11, 2, -7], [2, 3, 4]], 1)
