"""
The same network, by fit
========================

`nn.MLP` builds the neurons of the last lesson, and `nn.fit` runs its loop. `fit` gives the same numbers as a loop by
hand, but it turns the scalar code into machine code, so it can take on a far harder problem.
"""

import matplotlib.pyplot as plt
import numpy as np

import cleargrad as cg
from cleargrad import nn, viz

X = [(0, 0), (0, 1), (1, 0), (1, 1)]
y = [0, 1, 1, 0]

# %%
# Less to write
# -------------
# `MLP(2, [3, 1])` is a multilayer perceptron with 2 inputs, 3 hidden neurons and 1 output. It keeps its own
# parameters. `SGD` is an optimiser, which clears the gradients and takes the step of gradient descent. The model gives
# a logit, and `nn.binary_cross_entropy` applies both the sigmoid and the −log.

model = nn.MLP(2, [3, 1], activation="tanh", seed=0)
optimizer = nn.SGD(model.parameters(), lr=1.0)
for _ in range(100):
    loss = cg.mean([nn.binary_cross_entropy(model(x), target) for x, target in zip(X, y)])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(f"by the loop: the last loss is {loss:.6f}")

# %%
# Less still
# ----------
# `nn.fit` is that loop. One pass through all the data is called an epoch.

twin = nn.MLP(2, [3, 1], activation="tanh", seed=0)
history = nn.fit(twin, X, y, nn.binary_cross_entropy, epochs=100, optimizer=nn.SGD(twin.parameters(), lr=1.0))
print(f"by nn.fit:   the last loss is {history.loss[-1]:.6f}")

viz.draw(twin, "19-network.svg", title="The weights that learnt XOR")

# %%
# A harder problem
# ----------------
# Two spirals need more bends, so this network has two hidden layers. By default `fit` uses Adam, an optimiser that
# adapts the step of each parameter. A network can memorise its data, which is called overfitting. So we judge it on
# points that are held out of the training, and their loss is called the validation loss.

points, arms = viz.toy_data("spiral", noise=0.08, rows=900)
training = points[:600], arms[:600]
held_out = points[600:], arms[600:]

spiral = nn.MLP(2, [16, 16, 1], activation="tanh", seed=0)
spiral_history = nn.fit(spiral, *training, nn.binary_cross_entropy, epochs=300, validation=held_out)

accuracy = np.mean((spiral.predict(points[600:]) > 0) == arms[600:])
print(f"{len(spiral.parameters())} parameters get {accuracy:.1%} of the held-out points right")
print(spiral_history)
print(f"the validation loss was lowest in epoch {np.argmin(spiral_history.validation_loss) + 1}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
viz.plot_loss(spiral_history, ax=left)
left.set_title("The loss on both sets")
viz.plot_decision_boundary(spiral, *held_out, ax=right)
right.set_title("The held-out points")
figure.savefig("19-spiral.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Shrink the hidden layers until the spiral is no longer learnt. How few parameters are enough?
# 2. Set `noise=0.3`, and train for 3,000 epochs. What do the two losses do, and when should training have stopped?
# 3. Use `activation="relu"`. What shape must the boundary be made of now, and why?
