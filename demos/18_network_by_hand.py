"""
A network by hand
=================

Nobody chooses the weights of a real network. Here one starts with random weights and learns XOR by itself, with
nothing but Values and the loop of gradient descent.
"""

import random

import matplotlib.pyplot as plt

import cleargrad as cg
from cleargrad import Value, viz

X = [(0, 0), (0, 1), (1, 0), (1, 1)]
y = [0, 1, 1, 0]

# %%
# The network
# -----------
# Two inputs go to three hidden neurons, and those go to one output. Each neuron has a weight for each of its inputs,
# and a bias. The weights start at random, because neurons that start alike get the same gradients, and stay alike.

random.seed(1)
W = cg.array([[random.uniform(-1, 1) for _ in range(2)] for _ in range(3)])
b = cg.array([0.0, 0.0, 0.0])
v = cg.array([random.uniform(-1, 1) for _ in range(3)])
c = Value(0.0)
parameters = [*W.flat, *b, *v, c]


def network(x):
    """The probability that the answer is 1."""
    hidden = [cg.tanh(cg.dot(weights, x) + bias) for weights, bias in zip(W, b)]
    logit = cg.dot(v, hidden) + c
    return logit.sigmoid()


print(f"{len(parameters)} parameters; before training:", [round(network(x).data, 2) for x in X])

# %%
# The loop
# --------
# This is the loop of logistic regression, with 13 parameters in place of 2. Nothing in it knows about layers:
# `backward` carries the gradient through the output neuron into the hidden ones, by the chain rule.

learning_rate = 1.0
losses = []
for step in range(201):
    surprises = []
    for x, target in zip(X, y):
        p = network(x)
        p_of_truth = p if target == 1 else 1 - p
        surprises.append(-p_of_truth.log())
    loss = cg.mean(surprises)

    for parameter in parameters:
        parameter.grad = 0.0
    loss.backward()

    for parameter in parameters:
        parameter.data -= learning_rate * parameter.grad

    losses.append(loss.data)
    if step % 50 == 0:
        print(f"step {step:3}: loss {loss:.3f}")

learnt = [network(x).data for x in X]
print("after training:", [round(p, 2) for p in learnt])

# %%
# The loss starts near log 2 = 0.693, where the network says one half for everything, and at first it falls slowly.
# Once the hidden neurons have found different jobs, it drops.

figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
axes.plot(losses)
axes.axhline(0.693, linestyle=":", color="gray", label="always saying one half")
axes.set(xlabel="step", ylabel="loss", ylim=(0, 0.8), title="Learning XOR")
axes.legend(loc="center right")
figure.savefig("18-loss.png", dpi=200)

# %%
# Here is the trained network at work on the input (1, 0). The gradients say how each weight would move its answer.

for parameter in parameters:
    parameter.grad = 0.0
answer = network((1, 0))
answer.backward()
viz.draw(answer, "18-network.svg", level="neurons", precision=2, title="The trained network at the input (1, 0)")

# %%
# Exercises
# ---------
# 1. Start every weight at 0.5. What do the three rows of `W` look like after training, and what is the loss?
# 2. Take out the `cg.tanh`. Where does the loss stop?
# 3. Use two hidden neurons, and try ten seeds. Does it always learn? Is it more reliable with eight?
