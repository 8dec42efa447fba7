"""
Broadcasting
============

`+` and `*` work entry by entry. If the two shapes differ, the smaller array is repeated until they match.
This is how one row of biases is added to a whole table of data.
"""

import matplotlib.pyplot as plt
import numpy as np

import cleargrad as cg

# %%
# The same shape
# --------------
# Here nothing is repeated. Note that `*` is not the matrix product `@`: it multiplies the entries that are in the
# same place, which is called the Hadamard product.

A = cg.array([[1, 2], [3, 4]])
print(f"A * A:\n{A * A}")
print(f"A @ A:\n{A @ A}")

# %%
# A table and a row
# -----------------
# Write the shapes one under the other, lined up on the right. Each pair of sizes must be equal, or else one of them
# must be 1 or missing, and that side is repeated. So (3, 2) with (2,) repeats the row three times.

table = cg.array([[1, 2], [3, 4], [5, 6]])
row = cg.array([10, 20])
shifted = table + row
print(f"{table.shape} + {row.shape} gives {shifted.shape}:\n{shifted}")

# %%
# A column and a row
# ------------------
# Both sides can be repeated at once. A column of shape (3, 1) times the row gives every product of the two.

column = cg.array([[1], [2], [3]])
products = column * row
print(f"{column.shape} * {row.shape} gives {products.shape}:\n{products}")

# %%
# The picture
# -----------
# The pale numbers are the repeats. They are not stored anywhere: the same number is used again.

figure, grid = plt.subplots(2, 3, figsize=(6.5, 5), layout="constrained")
titles = ["table", "row", "table + row", "column", "row", "column * row"]
for title, array, axes in zip(titles, [table, row, shifted, column, row, products], grid.flat):
    given = np.atleast_2d(cg.data(array))
    for (down, across), number in np.ndenumerate(np.broadcast_to(given, (3, 2))):
        is_repeat = down >= given.shape[0] or across >= given.shape[1]
        box = {"facecolor": "lightblue", "alpha": 0.25 if is_repeat else 1, "boxstyle": "square, pad=0.5"}
        style = {"size": 15, "family": "monospace", "alpha": 0.4 if is_repeat else 1, "ha": "center", "va": "center"}
        axes.text(across, down, f"{number:2g}", bbox=box, **style)
    axes.set(title=f"{title}, {array.shape}", xlim=(-1.1, 2.1), ylim=(2.8, -0.6))
    axes.axis("off")
for sign, across, up in [("+", 0.33, 0.73), ("=", 0.66, 0.73), ("*", 0.33, 0.23), ("=", 0.66, 0.23)]:
    figure.text(across, up, sign, size=24, ha="center", va="center")
figure.savefig("03-broadcasting.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Why does `table + cg.array([10, 20, 30])` fail? Reshape the second array so that it adds 10, 20 and 30 to the
#    three rows.
# 2. Subtract from each column of `table` its own mean, in one line. `cg.mean` takes `axis=0`.
# 3. You have 100 predictions of shape (100, 1), and 100 targets of shape (100,). What shape has their difference,
#    and why is that a dangerous mistake?
