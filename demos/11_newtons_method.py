"""Second derivatives say how far to step: Newton's method beside gradient descent, in a curved valley."""

import numpy as np
from pictures import out, panels, save

import cleargrad as cg
from cleargrad import Value, viz


def valley(point: np.ndarray) -> Value:
    """A gentle form of Rosenbrock's function. Its lowest point is (1, 1)."""
    x, y = point
    return (1 - x) ** 2 + 5 * (y - x**2) ** 2


slope = cg.grad(valley)
curvature = cg.hessian(valley)
start = np.array([-1.0, 1.5])

# The walls are steep, so gradient descent must take small steps, and then crawls along the floor.
descent = [start]
while cg.norm(slope(descent[-1])) > 1e-6:
    step = 0.03 * slope(descent[-1])
    descent.append(descent[-1] - step)

# Newton's method divides the slope by the curvature: it jumps to the bottom of the bowl that fits here.
# Where the ground curves downward there is no such bowl, so a little upward curvature is added first.
newton = [start]
while cg.norm(slope(newton[-1])) > 1e-6:
    bowl = curvature(newton[-1])
    flattest = np.linalg.eigvalsh(bowl)[0]
    if flattest <= 0:
        bowl += (2 - flattest) * np.eye(2)
    step = np.linalg.solve(bowl, slope(newton[-1]))
    newton.append(newton[-1] - step)

print(f"gradient descent reaches {descent[-1].round(4)} in {len(descent) - 1} steps")
print(f"Newton's method reaches  {newton[-1].round(4)} in {len(newton) - 1} steps")
save(viz.plot_descent(valley, {"gradient descent": descent, "Newton's method": newton}, panels()), "11-newton.png")

# How are second derivatives found? A derivative is a graph too, so backward() works on it.
x = Value(2.0)
first = cg.grad(lambda x: x**3)(x)
first.backward()
print(f"x³ at 2 has first derivative {first:g}, and second derivative {x.grad:g}")
viz.draw(first, out("11-derivative.png"))
