"""
Newton's method
===============

The gradient says which way to step, and second derivatives say how far. Here Newton's method races gradient descent
along a curved valley.
"""

import matplotlib.pyplot as plt
import numpy as np

import cleargrad as cg
from cleargrad import Value, viz


def valley(point):
    """A gentle form of Rosenbrock's function. Its lowest point is (1, 1)."""
    x, y = point
    return (1 - x) ** 2 + 5 * (y - x**2) ** 2


gradient = cg.grad(valley)
hessian = cg.hessian(valley)
start = np.array([-1.0, 1.5])

# %%
# Gradient descent
# ----------------
# The walls are steep, so gradient descent must take small steps, and then it crawls along the floor.

descent = [start]
while cg.norm(gradient(descent[-1])) > 1e-6:
    step = 0.03 * gradient(descent[-1])
    descent.append(descent[-1] - step)
print(f"gradient descent reaches {descent[-1].round(4)} in {len(descent) - 1} steps")

# %%
# Dividing by the curvature
# -------------------------
# The Hessian is the matrix of second derivatives, and describes the bowl that fits the ground here. Newton's method
# jumps to the bottom of that bowl. Where the ground curves downward there is no such bowl, so some upward curvature is
# added first.

newton = [start]
while cg.norm(gradient(newton[-1])) > 1e-6:
    bowl = hessian(newton[-1])
    flattest = np.linalg.eigvalsh(bowl)[0]
    if flattest <= 0:
        bowl += (2 - flattest) * np.eye(2)
    step = np.linalg.solve(bowl, gradient(newton[-1]))
    newton.append(newton[-1] - step)
print(f"Newton's method reaches {newton[-1].round(4)} in {len(newton) - 1} steps")

paths = {f"gradient descent, {len(descent) - 1} steps": descent, f"Newton's method, {len(newton) - 1} steps": newton}
figure, axes = plt.subplots(figsize=(6, 4.6), layout="constrained")
viz.plot_descent(valley, paths, ax=axes)
axes.set(xlabel="x", ylabel="y", title="Two ways down a curved valley")
figure.savefig("newton.png", dpi=200)

# %%
# How second derivatives are found
# --------------------------------
# A derivative is a graph too, so `backward` works on it.

x = Value(2.0)
first = cg.grad(lambda x: x**4)(x)
first.backward()
print(f"x⁴ at 2 has the first derivative {first:g}, and the second derivative {x.grad:g}")

viz.draw(first, "second-derivative.svg", title="The graph of 4x³, which is the derivative of x⁴")

# %%
# Exercises
# ---------
# 1. Change the valley to the bowl x² + 10y². Why does Newton's method now need just one step?
# 2. A network has a million parameters. How many entries has its Hessian, and what does that mean for this method?
