"""
From secant to tangent
======================

If `x` grows a little, how much does `f(x)` grow? The ratio of the two changes is the derivative.
"""

import matplotlib.pyplot as plt
import numpy as np

from cleargrad import Value


def f(x):
    return x**2


# %%
# Secants
# -------
# A secant is the line through two points of a curve. Take the points at 3 and at 3 + h. Its slope is the rise over
# the run, and as the run h shrinks, the slope settles on one number.

for h in [4, 2, 1, 0.1, 0.001]:
    rise = f(3 + h) - f(3)
    print(f"h = {h:<6g} rise = {rise:<9g} slope = {rise / h:g}")

# %%
# The tangent
# -----------
# Algebra shows why: the rise is (3 + h)² − 3² = 6h + h², so the slope is 6 + h. The line with slope exactly 6 is the
# tangent, and 6 is the derivative of `f` at 3.
#
# A `Value` is a number that remembers how it was computed. From that memory, `backward` finds the derivative with no h
# at all, and leaves it in `x.grad`.

x = Value(3.0)
y = f(x)
y.backward()
print(f"f(3) = {y.data:g}, and the derivative there is {x.grad:g}")

xs = np.linspace(0, 7.5, 100)
figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
axes.plot(xs, f(xs), color="black", linewidth=2, label="f")
for h, color in [(4, "tab:blue"), (2, "tab:green")]:
    slope = (f(3 + h) - f(3)) / h
    axes.plot(xs, f(3) + slope * (xs - 3), "--", color=color, label=f"secant for h = {h}: slope {slope:g}")
    axes.plot(3 + h, f(3 + h), "o", color=color)
axes.plot(xs, y.data + x.grad * (xs - 3), color="tab:red", label=f"tangent: slope {x.grad:g}")
axes.plot(3, f(3), "o", color="black")
axes.set(xlabel="x", xlim=(0, 7.5), ylim=(-0.15 * f(7.5), f(7.5)), title="As h shrinks, the secant becomes the tangent")
axes.legend()
figure.savefig("04-secants.png", dpi=200)

# %%
# Why not just take a tiny h?
# ---------------------------
# That method is called a finite difference, and it is a good check. But a float has only about 16 digits, so with too
# small an h the rise is lost in rounding. `backward` has no such trouble.

for h in [1e-4, 1e-8, 1e-12, 1e-16]:
    slope = (f(3 + h) - f(3)) / h
    print(f"h = {h:g} gives {slope:.10f}")

# %%
# Exercises
# ---------
# 1. Change `f` to x³. Guess its derivative at 3 from the secants, and then read it from `x.grad`.
# 2. Try the secant from 3 − h to 3 + h, whose run is 2h. Why is it so much better?
# 3. For `abs(x)` at 0, compare the secants for h = 0.1 and h = −0.1. Is there a tangent?
