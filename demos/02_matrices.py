"""
Matrices as maps
================

A matrix is a table of numbers, and also a way to move every vector at once. A layer of a network is such a move.
"""

import matplotlib.pyplot as plt

import cleargrad as cg
from cleargrad import viz

# %%
# A matrix times a vector
# -----------------------
# Each entry of the result is the dot product of one row of the matrix with the vector. Python writes this as `@`.

A = cg.array([[2, -1], [1, 3]])
x = cg.array([4, 5])
y = A @ x
print(A)
print(cg.explain(y))

# %%
# The columns tell the whole story
# --------------------------------
# The vector (1, 0) lands on the first column, and (0, 1) on the second. Any other vector is a mix of those two, and
# lands on the same mix of the columns.

print("A takes (1, 0) to", A @ [1, 0], "and (0, 1) to", A @ [0, 1])
mix_of_columns = x[0] * A[:, 0] + x[1] * A[:, 1]
print(f"so it takes x to {x[0]:g} × the first + {x[1]:g} × the second =", mix_of_columns)

figure, axes = plt.subplots(figsize=(4.5, 4.5), layout="constrained")
viz.plot_transformation(A, ax=axes)
axes.set_title("A moves the whole grid")
figure.savefig("02-map.png", dpi=200)

# %%
# A product is one move after another
# -----------------------------------
# `shear @ turn @ x` turns `x` first, since `turn` is next to it, and then shears the result. So the product
# `shear @ turn` is one matrix that makes both moves. The other order makes another map.

turn = cg.array([[0, -1], [1, 0]])
shear = cg.array([[1, 1], [0, 1]])
turn_then_shear = shear @ turn
shear_then_turn = turn @ shear
print(f"turn, then shear:\n{turn_then_shear}")
print(f"shear, then turn:\n{shear_then_turn}")

maps = {"turn": turn, "shear": shear, "turn, then shear": turn_then_shear, "shear, then turn": shear_then_turn}
figure, grid = plt.subplots(2, 2, figsize=(6.4, 6.6), layout="constrained")
for (name, matrix), axes in zip(maps.items(), grid.flat):
    viz.plot_transformation(matrix, ax=axes)
    axes.set(title=name, xlim=(-2, 2), ylim=(-1.5, 2.5), xticks=[-1, 0, 1], yticks=[-1, 0, 1, 2])
figure.savefig("02-products.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Write the matrix that mirrors the plane from left to right. Begin with where (1, 0) and (0, 1) must land.
# 2. What is `turn @ turn @ turn @ turn`? Answer from the picture, and then check.
# 3. Set `A` to `[[1, 2], [2, 4]]`, and see where a few vectors land. What has happened to the plane, and why can no
#    matrix undo it?
