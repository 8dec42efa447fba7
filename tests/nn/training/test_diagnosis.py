import numpy as np

import cleargrad as cg
from cleargrad import Value, nn

X = np.random.default_rng(0).normal(size=(20, 2))


def kinds(model, rows=X, parameters=None):
    loss = nn.mse([model(row) for row in rows], X[: len(rows), 0])
    return {finding.kind: finding.names for finding in cg.diagnose(loss, parameters or model).findings}


def test_a_healthy_network_has_no_findings_and_keeps_its_gradients():
    model = nn.MLP(2, [4, 1], seed=0)
    assert kinds(model) == kinds(model, X[:1]) == {} and not cg.grads(model.parameters()).any()


def test_the_classic_mistakes_are_found():
    model = nn.MLP(2, [4, 1], seed=0)
    model.layers[0].neurons[2].b.data = -50
    assert kinds(model) == {"dead ReLUs": ["layer0.neuron2"]}
    flat = nn.MLP(2, [4, 4, 1], activation="tanh")
    for parameter in flat.parameters():
        parameter.data = 0
    assert kinds(flat) == {"no gradient": ["layer0", "layer1"]}
    assert len(kinds(nn.MLP(2, [4, 1], activation="tanh", seed=0), X + 1000)["saturated units"]) == 4
    assert kinds(nn.MLP(2, [3] * 12 + [1], activation="sigmoid", seed=0))["vanishing gradients"][0].startswith(
        "layer0 "
    )
    assert "exploding gradients" in kinds(nn.MLP(2, [30] * 5 + [1], init="uniform", seed=0), X[:3] * 10)
    assert kinds(nn.MLP(2, [1], seed=0), parameters=[Value(1, label="unused")]) == {"never reached": ["unused"]}


def test_a_forgotten_zero_grad_and_a_nan_are_found():
    w = Value(1)
    for expected in [], ["left-over gradients"]:
        loss = w * w
        loss.backward()
        assert [finding.kind for finding in cg.diagnose(loss).findings] == expected
    assert "log(-1)" in str(cg.diagnose((-w).log()))
