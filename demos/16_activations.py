"""
Activations
===========

A line of a line is still a line, so stacking layers gains nothing by itself. An activation puts a bend between them,
and enough bends can follow any curve. A neuron is w · x + b followed by an activation, and any layer of neurons before
the last is called hidden.
"""

import matplotlib.pyplot as plt
import numpy as np

import cleargrad as cg
from cleargrad import Value, viz

# %%
# Without an activation
# ---------------------
# These two layers together are 3(2x + 1) − 4 = 6x − 1. The derivative is 6 wherever we look. With relu between them,
# which replaces a negative number by 0, the derivative depends on where we are.

for position in [-2.0, 0.0, 2.0]:
    x = Value(position)
    hidden = 2 * x + 1
    straight = 3 * hidden - 4
    straight.backward()
    without_relu = x.grad

    x.grad = 0.0
    bent = 3 * hidden.relu() - 4
    bent.backward()
    print(f"at x = {position:2g} the derivative is {without_relu:g} without relu, and {x.grad:g} with it")

# %%
# The usual activations
# ---------------------
# tanh is a sigmoid that is stretched to run from −1 to 1.
# Look at the dashed derivatives, since the chain rule multiplies by one of them in every layer. The sigmoid's is at
# most 1/4, so a gradient fades through many layers of it. That of relu is exactly 1 or exactly 0.

figure, panels = plt.subplots(1, 3, figsize=(9, 3.2), sharey=True, layout="constrained")
for name, axes in zip(["sigmoid", "tanh", "relu"], panels):
    viz.plot_activations(name, ax=axes)
    axes.set(title=name, ylim=(-1.9, 2))
    axes.legend(loc="lower right")
figure.savefig("16-activations.png", dpi=200)

# %%
# Bends add up to a curve
# -----------------------
# Each relu is flat up to its bend, and then changes the slope by its weight. These four have the slopes 1, 3, 5 and 7
# between them, and so follow x². A hidden layer is just this, but it learns where to bend and by how much.

xs = np.linspace(-0.5, 4, 91)
bends = [0, 1, 2, 3]
weights = [1, 2, 2, 2]
pieces = [weight * cg.relu(xs - bend) for weight, bend in zip(weights, bends)]
curve = sum(pieces)
largest_gap = abs(curve - xs**2).max()
print(f"four relus stay within {largest_gap:g} of x²")

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
for piece, weight, bend in zip(pieces, weights, bends):
    left.plot(xs, piece, label=f"{weight} × relu(x − {bend})")
left.set(xlabel="x", title="Four neurons")
left.legend()
right.plot(xs, xs**2, color="lightgray", linewidth=5, label="x²")
right.plot(xs, curve, color="black", marker="o", markevery=slice(10, None, 20), label="their sum")
right.set(xlabel="x", title="Together they follow a curve")
right.legend()
figure.savefig("16-bends.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Build the absolute value of x from two relus.
# 2. Apply the sigmoid ten times in a row to `Value(1.0)`, and find the derivative. Do the same with relu.
# 3. A relu whose input is negative for every row of the data is called dead. Why can it never recover? Find
#    the derivative of `cg.leaky_relu` at −1, to see one remedy.
