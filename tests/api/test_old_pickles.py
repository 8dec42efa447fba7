import gzip
import math
import pickle
import pickletools
from pathlib import Path

import pytest

import cleargrad as cg
from cleargrad import nn, viz


def test_what_version_0_1_0_pickled_opens():
    saved = Path(__file__).with_name("things-0.1.0.pickle").read_bytes()
    x, graph, model, optimizer, loss, line = pickle.loads(saved)
    graph.backward()  # sin(2x) + sinh(x), at 0.5
    assert x.grad == pytest.approx(2 * math.cos(1) + math.cosh(0.5))
    assert [value.is_constant for value in graph.operands[0].operands[0].operands] == [True, False]
    # It standardises by a mean and a deviation of 1, and then takes softmax(tanh(z), tanh(−z)).
    assert model.predict([2])[0, 0] == pytest.approx(1 / (1 + math.exp(-2 * math.tanh(1))))
    assert (optimizer.lr, optimizer.parameters[0] is model.parameters()[0], loss) == (0.25, True, nn.mse)
    assert [*line.coef_, line.intercept_] == pytest.approx([2.5, 0.5])


def test_what_843808b_pickled_opens():
    model, optimizer, fast = pickle.loads(Path(__file__).with_name("things-843808b.pickle").read_bytes())
    # It standardises by a mean and a deviation of 1, and then gives 0.75 z + 0.75. Both velocities are −1.
    assert model.predict([3]) == fast([3]) == 2.25 and not fast.strict
    optimizer.step()
    assert model.predict([3]) == fast([3]) == 3 * (0.75 + 0.25 * 0.5)


@pytest.fixture(params=["0.1.0", "0.2.0"])
def one_of_each(request):
    """What that release pickled of each public kind of thing, opened."""
    saved = Path(__file__).with_name(f"one-of-each-{request.param}.pickle.gz").read_bytes()
    return {name: pickle.loads(pickled) for name, pickled in pickle.loads(gzip.decompress(saved)).items()}


def test_one_of_each_opens_and_works(one_of_each):
    things = one_of_each
    for name in "linear", "descent":  # they were fitted on a + 2b, with a little noise
        assert things[name].predict([[1, 2]]) == pytest.approx([5], abs=0.1)
    assert things["logistic"].predict([[1, 2], [-1, -2]]).tolist() == [True, False]
    assert things["compiled"]([[1, 2]]) == pytest.approx(things["model"]([1, 2]).data)
    assert things["gradcheck"] and len(things["history"].loss) == 2 and "digraph" in things["diagram"].source
    assert repr(things["steps"][0]).startswith("power rule") and "R²" in str(things["summary"])
    assert cg.grad in things["cg"] and nn.fit in things["nn"] and viz.draw in things["viz"]


def test_new_pickles_name_only_public_modules(one_of_each):
    x, cube = cg.Value(0.5), cg.op(abs, cg.sign)
    things = [thing for name, thing in one_of_each.items() if name not in ("cg", "nn", "viz")]
    things += cube(x), cg.Value(1, (x,), (2,)), cg.derive(cg.gelu), cg.engine.sin_rule, nn.mse, viz.explore(x * x)
    pickled = pickle.dumps(things, 2)
    modules = {place.split()[0] for code, place, _ in pickletools.genops(pickled) if code.name == "GLOBAL"}
    assert {name for name in modules if "cleargrad" in name} == {"cleargrad", "cleargrad.engine", "cleargrad.nn"}
    assert list(map(type, pickle.loads(pickled))) == list(map(type, things))
