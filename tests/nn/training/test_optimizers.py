"""AdamW, and the optimisers that users write, which give in `fit` what they give in a loop by hand."""

import math
import pickle
import struct
from functools import partial

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.state.snapshots import Snapshot


def test_adamw_takes_pytorchs_steps():
    point = cg.array([1.0, -2.0])
    optimizer = nn.AdamW(point, lr=0.1)
    for _ in range(5):
        optimizer.zero_grad()
        (point[0] ** 2 * point[1]).backward()
        optimizer.step()
    # From torch.optim.AdamW([point], lr=0.1), in float64.
    assert cg.data(point) == pytest.approx([1.4961130874547193, -2.490399806235257], rel=1e-14)


def test_adamw_resumes_from_a_pickle(X, y):
    model = nn.MLP(2, [3, 1], seed=0)
    optimizer = nn.AdamW(model.parameters(), weight_decay=0.5)
    nn.fit(model, X, y, epochs=2, batch_size=8, optimizer=optimizer, seed=0)
    both = (model, optimizer), pickle.loads(pickle.dumps((model, optimizer)))
    first, second = (nn.fit(each, X, y, epochs=2, batch_size=8, optimizer=its, seed=0) for each, its in both)
    assert first == second


class ClipsInUpdate(nn.SGD):
    limit = 0.1

    def update(self, theta, velocity, gradient, *settings):
        return super().update(theta, velocity, np.clip(gradient, -self.limit, self.limit), *settings)


class Scheduled(nn.AdamW):
    def settings(self):
        self.lr *= 0.99 + 0.01 * math.cos(self.steps)
        return super().settings()


class StepsEveryOtherTime(nn.SGD):
    def __init__(self, parameters, lr):
        super().__init__(parameters, lr)
        self.calls, self.size = 0, len(self.parameters)

    def step(self):
        self.calls += 1
        if self.calls % 2:
            super().step()


class KeepsItsArrays(nn.SGD):
    last = 0, 0

    def update(self, theta, velocity, gradient, lr, *_):
        (last_theta, last_gradient), self.last = self.last, (theta, gradient)
        return theta - lr * (gradient + last_gradient) + 0.1 * (theta - last_theta), velocity


class CallsAHook(nn.SGD):
    hook = None

    def step(self):
        super().step()
        if self.hook:
            self.lr = self.hook()


class ClipsInStep(nn.SGD):
    def step(self):
        for parameter in self.parameters:
            parameter.grad = max(-0.1, min(parameter.grad, 0.1))
        super().step()


class KeepsAWeight(nn.SGD):
    def __init__(self, parameters, lr):
        super().__init__(parameters, lr)
        self.watched = {"first": self.parameters[0]}

    def settings(self):
        return self.lr * float(f"{abs(self.watched['first']):.9f}"), 0, 0


class KeepsAWeightInASlot(KeepsAWeight):
    __slots__ = ("watched",)


class PicklesItself(nn.SGD):
    def step(self):
        self.lr = 0.1 if struct.pack(">d", 0.5) in pickle.dumps(self) else 0.01  # is any weight 0.5?
        super().step()


class Reflects(nn.SGD):
    def settings(self):
        return self.lr * abs(cg.grads(vars(self)["param" + "eters"])[0]), 0, 0


def a_tenth_of(weight):
    return abs(weight).data / 10


ON_ARRAYS = [nn.AdamW, ClipsInUpdate, Scheduled, StepsEveryOtherTime, KeepsItsArrays, CallsAHook]


@pytest.mark.parametrize("kind", [*ON_ARRAYS, ClipsInStep, KeepsAWeight, KeepsAWeightInASlot, PicklesItself, Reflects])
def test_fit_is_the_loop_by_hand(kind, X, y):
    def by_hand(model, optimizer, callback):
        shuffler = np.random.default_rng(0)
        for _ in range(3):
            for rows in shuffler.permutation(50).reshape(5, 10):
                optimizer.zero_grad()
                cg.mean([nn.mse(model(X[row]), y[row]) for row in rows]).backward()
                optimizer.step()
            callback(None)

    def with_fit(model, optimizer, callback):
        nn.fit(model, X, y, epochs=3, batch_size=10, optimizer=optimizer, seed=0, callback=callback)

    def story(train):
        model, told = nn.MLP(2, [3, 1], activation="tanh", seed=0), []
        weights = model.parameters()
        optimizer = kind(weights, 0.05)

        def meddle(_history):
            told.extend([*cg.data(weights), *optimizer.memory.flat, optimizer.steps, optimizer.lr])
            told.extend([] if kind is nn.AdamW else cg.grads(weights))
            optimizer.limit, optimizer.hook = 0.3, partial(a_tenth_of, weights[0])
            weights[1].data = 0.5

        train(model, optimizer, meddle)
        return told

    np.testing.assert_allclose(story(with_fit), story(by_hand), rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("kind", ON_ARRAYS)
def test_the_values_are_written_only_at_the_end(kind, X, y, monkeypatch):
    writes, write = [], Snapshot.write
    monkeypatch.setattr(Snapshot, "write", lambda *arguments: writes.append(write(*arguments)))
    model = nn.MLP(2, [3, 1], seed=0)
    nn.fit(model, X, y, epochs=3, batch_size=10, optimizer=kind(model.parameters(), 0.01))
    assert len(writes) == 1


def test_a_step_by_hand_works_after_a_fit_that_diverged(X, y):
    model = nn.Neuron(2, nonlin=False, seed=0)
    optimizer = StepsEveryOtherTime(model.parameters(), 1e100)
    with pytest.raises(FloatingPointError, match="diverged"):
        nn.fit(model, X, y, batch_size=5, optimizer=optimizer)
    optimizer.lr, optimizer.calls, before = 1, 0, model.b.data
    model.b.grad = 2
    optimizer.step()
    assert model.b.data == before - 2
