"""
Vectors and the dot product
===========================

A vector is a list of numbers, and also an arrow. The dot product tells how far two arrows point the same way.
Every neuron computes one, so this is where the course begins.
"""

import math

import matplotlib.pyplot as plt

import cleargrad as cg
from cleargrad import viz

# %%
# Length
# ------
# The vector (8, 6) goes 8 across and 6 up. Pythagoras gives its length, which is also called its norm.
# `cg.array` makes a vector of Values, which lesson 4 explains. Until then they are just numbers, and `.data`
# or `cg.data` gives the plain ones.

a = cg.array([8, 6])
length_of_a = cg.sqrt(a[0] ** 2 + a[1] ** 2)
print(f"|a| = √({a[0]:g}² + {a[1]:g}²) = {length_of_a:g}, and cg.norm(a) = {cg.norm(a):g}")

# %%
# The dot product
# ---------------
# Multiply the entries in pairs, and add up. The result is one number.

b = cg.array([1, 7])
dot_product = a[0] * b[0] + a[1] * b[1]
print(f"a · b = {a[0]:g} × {b[0]:g} + {a[1]:g} × {b[1]:g} = {dot_product:g}, and cg.dot(a, b) = {cg.dot(a, b):g}")

# %%
# The angle
# ---------
# The dot product also equals `|a| × |b| × cos(angle)`. So dividing it by both lengths leaves the cosine of the angle.
# Dividing it by the length of `a` alone gives the length of the shadow, or projection, of `b` on `a`.

cosine = dot_product / (cg.norm(a) * cg.norm(b))
degrees = math.degrees(math.acos(cosine.data))
shadow = dot_product / length_of_a
print(f"the cosine is {cosine:.3f}, so the angle is {degrees:.0f}°")
print(f"the shadow of b on a has length {shadow:g}")

figure, axes = plt.subplots(figsize=(7.5, 4), layout="constrained")
viz.plot_vectors(a, b, ax=axes)
axes.set_title(f"a · b = {length_of_a:g} × {shadow:.3g}: the length of a, times the shadow of b")
figure.savefig("01-dot-product.png", dpi=200)

# %%
# The sign
# --------
# Take a vector of length 5, and turn it away from `a`. The dot product falls to 0 at a right angle, and then below.

figure, panels = plt.subplots(1, 3, figsize=(9, 3.2), layout="constrained")
for turned, axes in zip([(4, 3), (-3, 4), (-4, -3)], panels):
    agreement = cg.dot(a, turned)
    print(f"a · {turned} = {agreement:g}")

    axes.quiver(0, 0, *cg.data(a), color="tab:blue", angles="xy", scale_units="xy", scale=1, width=0.02)
    axes.quiver(0, 0, *turned, color="tab:orange", angles="xy", scale_units="xy", scale=1, width=0.012)
    axes.set(xlim=(-5, 9), ylim=(-4, 7), aspect="equal", title=f"a · {turned} = {agreement:g}")
    axes.set(xticks=[-4, 0, 4, 8], yticks=[-3, 0, 3, 6])
    axes.grid(alpha=0.3)
figure.savefig("01-sign.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Double `b`. Which of the dot product, the cosine and the shadow change? Say so before you run it.
# 2. Find a vector of length 10 whose dot product with `a` is 0.
# 3. What is the dot product of a vector with itself, in terms of its length?
