"""
Partial derivatives and the gradient
====================================

A function of several inputs has a derivative for each. Together they form a vector, which points straight uphill.
"""

import math

import matplotlib.pyplot as plt
import numpy as np

from cleargrad import Value


def f(x, y):
    return x**2 + 2 * y**2 - x


# %%
# One input at a time
# -------------------
# Stand at (2, 1). Hold `y` still and move only `x`: the slope of that slice is the partial derivative ∂f/∂x, which is
# 2x − 1 = 3. Hold `x` still instead, and the slope is ∂f/∂y = 4y = 4. One call of `backward` finds both.

h = 0.000001
along_x = (f(2 + h, 1) - f(2, 1)) / h
along_y = (f(2, 1 + h) - f(2, 1)) / h
print(f"by secants:  ∂f/∂x = {along_x:.3f}, ∂f/∂y = {along_y:.3f}")

x = Value(2.0)
y = Value(1.0)
height = f(x, y)
height.backward()
print(f"by backward: ∂f/∂x = {x.grad:.3f}, ∂f/∂y = {y.grad:.3f}")

moves = np.linspace(-1.5, 1.5, 50)
figure, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.4), sharey=True, layout="constrained")
left.plot(2 + moves, f(2 + moves, 1), color="black")
left.plot(2 + moves, height.data + x.grad * moves, "--", color="tab:red")
left.plot(2, height.data, "o", color="tab:red")
left.set(xlabel="x", ylabel="f", title=f"y stays at 1: ∂f/∂x = {x.grad:g}")
right.plot(1 + moves, f(2, 1 + moves), color="black")
right.plot(1 + moves, height.data + y.grad * moves, "--", color="tab:red")
right.plot(1, height.data, "o", color="tab:red")
right.set(xlabel="y", title=f"x stays at 2: ∂f/∂y = {y.grad:g}")
figure.savefig("06-slices.png", dpi=200)

# %%
# The steepest way
# ----------------
# The gradient is the vector of both partial derivatives, (3, 4). Write a direction as a vector of length 1. The
# slope that way is its dot product with the gradient. So it is largest along the gradient, 0 at right angles to it,
# and lowest against it.

directions = {
    "along x": (1, 0),
    "along y": (0, 1),
    "with the gradient": (0.6, 0.8),
    "at right angles": (-0.8, 0.6),
    "against it": (-0.6, -0.8),
}
for name, (across, up) in directions.items():
    measured = (f(2 + h * across, 1 + h * up) - f(2, 1)) / h
    dot_product = across * x.grad + up * y.grad
    print(f"{name:18} the slope is {measured:z5.2f}, and the dot product is {dot_product:z5.2f}")
print(f"the steepest slope is the gradient's length, {math.hypot(x.grad, y.grad):g}")

# %%
# On a map, each contour joins the points of one height. The gradient crosses the contours at right angles.

grid_x, grid_y = np.meshgrid(np.linspace(-1.5, 4, 100), np.linspace(-1.5, 2.5, 100))
figure, axes = plt.subplots(figsize=(6, 4.4), layout="constrained")
contours = axes.contour(grid_x, grid_y, f(grid_x, grid_y), levels=[0.25, 1, 2, 4, 6, 9, 12, 16], colors="gray")
axes.clabel(contours, fmt="%g")
axes.quiver(2, 1, x.grad, y.grad, color="tab:red", scale=28, zorder=3, label="the gradient (3, 4): uphill")
axes.quiver(2, 1, -x.grad, -y.grad, color="tab:blue", scale=28, zorder=3, label="minus the gradient: downhill")
axes.plot(2, 1, "o", color="black", zorder=4)
axes.set(xlabel="x", ylabel="y", aspect="equal", title="The gradient points straight uphill")
axes.legend(loc="lower left", framealpha=1)
figure.savefig("06-gradient.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Where is the gradient (0, 0)? Solve it on paper, find the point on the map, and check it with `backward`.
# 2. From (2, 1), step by −0.1 times the gradient. How long is that step, how far does the slope of −5 say that `f`
#    will fall, and how far does it fall?
# 3. Find the gradient of x × y at (2, 5). Why does each partial derivative equal the other input?
