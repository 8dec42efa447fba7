"""
The normal equations
====================

At the bottom of the loss, the gradient is zero. For a line, that is a set of linear equations, so the best line can be
found in one go. Then its coefficients can be read, in the data's own units.
"""

import matplotlib.pyplot as plt
import numpy as np

import cleargrad as cg
from cleargrad import datasets, nn, viz

# %%
# Setting the gradient to zero
# ----------------------------
# Put the xs beside a column of ones. Then `X @ [w, b]` gives all four predictions. By the chain rule, the SSE's
# derivative for `w` is twice the sum of x × error, and for `b` it is twice the sum of the errors. The transpose `X.T`
# has the columns of `X` as its rows, so `X.T @ errors` holds just those two sums. They are zero when
# `X.T @ X @ [w, b]` equals `X.T @ y`, and those are the normal equations.

X = np.array([[-1, 1], [0, 1], [1, 1], [2, 1]])
y = np.array([0, 0, 2, 6])

left_side = X.T @ X
right_side = X.T @ y
for (times_w, times_b), total in zip(left_side, right_side):
    print(f"{times_w}w + {times_b}b = {total}")

solution = np.linalg.solve(left_side, right_side)
print(f"so w = {solution[0]:g} and b = {solution[1]:g}, where gradient descent was heading")

# %%
# The engine agrees that the ground is flat there. "Normal" means at right angles: the errors have a dot product of 0
# with each column, so no change of `w` or `b` can take anything more out of them.

coefficients = cg.array(solution)
errors = X @ coefficients - y
loss = cg.sum(errors**2)
loss.backward()
print("the errors are", errors, "and the gradient is", cg.grads(coefficients).round(9))

# %%
# Reading the coefficients
# ------------------------
# `nn.LinearRegression` finds the same solution, by a method that loses fewer digits. The slope has the unit of y over
# the unit of x. The intercept is the prediction at x = 0, which means little when no x is anywhere near 0.

penguins = datasets.penguins()
flipper = penguins["flipper_length_mm"]
mass = penguins["body_mass_g"]

line = nn.LinearRegression().fit(flipper, mass)
slope = line.coef_[0]
print(f"a penguin whose flipper is 1 mm longer is, on average, {slope:.1f} g heavier")
print(f"at the average flipper it predicts {line.predict([flipper.mean()])[0]:.0f} g, which is the average mass")
print(f"at x = 0 it predicts {line.intercept_:.0f} g, which is the intercept\n")
print(line.summary())

figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
viz.plot_fit(line, flipper, mass, ax=axes)
axes.set(xlabel="flipper length (mm)", ylabel="body mass (g)", title=f"{slope:.1f} g for each millimetre")
figure.savefig("12-penguins.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Solve the two printed equations on paper.
# 2. How would the slope and the intercept change if the flippers were in centimetres? And if 200 were subtracted from
#    each? Check by fitting.
# 3. Make all four xs equal to 2. Why do the normal equations no longer have a single solution?
