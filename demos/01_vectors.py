"""Vectors: length, similarity and projection. All of them have gradients."""

import math

from pictures import out, panels, save

import cleargrad as cg
from cleargrad import viz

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

axes = viz.plot_vectors(a, b, ax=panels())
axes.quiver(*cg.data(b), *(5 * direction), color="#009e73", angles="xy", scale_units="xy", scale=1)
axes.annotate("5 × its gradient", cg.data(b) + 5 * direction, (6, 0), textcoords="offset points", color="#009e73")
save(axes, "01-vectors.png")

# The same computation as a graph, with a box for each thing that has a name here.
viz.draw(similarity, out("01-similarity.png"), level="names")
