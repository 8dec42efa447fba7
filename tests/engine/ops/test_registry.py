"""Everything that lists functions follows from one table."""

import pickle

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value
from cleargrad.engine.ops.registry import FUNCTIONS, OPS
from cleargrad.engine.paper.formula import read_formula


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_in_cg_on_value_in_formulas_and_in_numpy(name, exact):
    x, function, more = Value(1.3 if name == "acosh" else 0.3), getattr(cg, name), [0.7] * (name in ("atan2", "hypot"))
    results = [
        function(x, *more),
        getattr(x, name)(*more),
        read_formula(f"{name}(x{', 0.7' * len(more)})").at({"x": x}),
    ]
    results += [getattr(np, name)(x, *more)] if hasattr(np, name) else []
    expected = pytest.approx(float(getattr(exact, name)(x.data, *more)), rel=1e-15)
    assert [result.data for result in results] == [expected] * len(results)
    assert {result.op.name for result in results} == ({"cbrt", "root"} if name == "cbrt" else {name})  # a formula's ∛
    assert name in cg.__all__ and pickle.loads(pickle.dumps(function)) is function


def test_every_rule_can_be_named_in_a_breakpoint():
    for op in OPS.values():
        assert op.rule.__name__.endswith("_rule") and getattr(cg.engine, op.rule.__name__) is op.rule
