"""Vectors: length, similarity and projection. All of them have gradients."""

import math

from pictures import panels, save

import cleargrad as cg

a = cg.array([4, 1])
b = cg.array([2, 3])

length = cg.norm(a)
print(f"a = (4, 1) has length {length:.4f}")

# The dot product is large when two vectors are long and point the same way.
product = cg.dot(a, b)
print(f"with b = (2, 3), a · b = 4 × 2 + 1 × 3 = {product:g}")

# Dividing by both lengths leaves only the direction: the cosine of the angle between them.
similarity = cg.cosine_similarity(a, b)
degrees = math.degrees(cg.angle(a, b).data)
print(f"their cosine similarity is {similarity:.4f}, an angle of {degrees:.1f}°")

# The projection is b's shadow on a. What is left of b is at right angles to a.
shadow = cg.project(b, a)
rest = b - shadow
overlap = cg.dot(rest, a)
print(f"b's shadow on a is {cg.data(shadow).round(3)}; the rest of b has dot product {overlap:.3f} with a")

# Which way should b move to become more like a? Sideways: growing longer would change nothing.
similarity.backward()
direction = cg.grads(b)
print(f"the similarity's gradient for b is {direction.round(4)}, at right angles to b")

axes = panels()
for name, start, vector, color in [
    ("a", [0, 0], a, "#0072b2"),
    ("b", [0, 0], b, "#d55e00"),
    ("b's shadow on a", [0, 0], shadow, "#e69f00"),
    ("the rest of b", shadow, rest, "#999999"),
    ("5 × the gradient for b", b, 5 * direction, "#009e73"),
]:
    axes.quiver(*cg.data(start), *cg.data(vector), color=color, label=name, angles="xy", scale_units="xy", scale=1)
axes.set(xlim=(-0.5, 5.5), ylim=(-0.5, 4), aspect="equal")
axes.legend()
save(axes, "01-vectors.png")
