"""
Squared error
=============

To find the best line through some points, we need one number that says how bad a line is. That number is the loss.
The usual one adds up the squares of the errors, and there is a reason for the square.
"""

import math

import matplotlib.pyplot as plt
import numpy as np

from cleargrad import datasets, nn

xs = [-1, 0, 1, 2]
ys = [0, 0, 2, 6]

# %%
# Two lines
# ---------
# A line predicts `w * x + b`. Its errors cannot simply be added, for then a miss above would cancel a miss below.
# Squares cannot cancel. Their sum is the SSE, and their mean is the mean squared error, or MSE.

lines = {"y = x + 1": (1, 1), "y = 2x + 1": (2, 1)}

figure, panels = plt.subplots(1, 2, figsize=(8, 4.7), sharey=True, layout="constrained")
for (name, (w, b)), axes in zip(lines.items(), panels):
    predictions = [w * x + b for x in xs]
    errors = [prediction - y for prediction, y in zip(predictions, ys)]
    sse = sum(error**2 for error in errors)
    print(f"{name:10}  errors {errors}, SSE {sse}, MSE {sse / len(xs):g}, and nn.mse gives {nn.mse(predictions, ys):g}")

    sides = np.abs(errors)
    axes.bar(xs, sides, sides, np.minimum(predictions, ys), align="edge", color="tab:orange", alpha=0.4)
    axes.axline((0, b), slope=w, color="black")
    axes.plot(xs, ys, "o", color="tab:blue")
    axes.set(xlabel="x", xlim=(-2, 5.5), ylim=(-1.5, 6.5), aspect="equal", title=f"{name}: the squares add up to {sse}")
figure.savefig("09-squares.png", dpi=200)

# %%
# Real errors form a bell
# -----------------------
# A penguin's mass is roughly a line in the length of its flipper. What the line misses comes from many small causes,
# and such noise tends to follow the Gaussian bell curve, whose width is the standard deviation σ. The bell's
# height is called the density, and says how likely an error of that size is.


def bell(error, sigma):
    """The Gaussian probability density of an error."""
    return np.exp(-(error**2) / (2 * sigma**2)) / (sigma * math.sqrt(2 * math.pi))


penguins = datasets.penguins()
predicted_mass = 4200 + 50 * (penguins["flipper_length_mm"] - 201)
misses = predicted_mass - penguins["body_mass_g"]
sigma = misses.std()
print(f"σ is {sigma:.0f} g, and {np.mean(abs(misses) < sigma):.0%} of the errors are smaller; a bell has 68%")

grams = np.linspace(-1400, 1400, 200)
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
left.hist(misses, bins=18, density=True, color="tab:orange", alpha=0.5)
left.plot(grams, bell(grams, sigma), color="black")
left.set(xlabel="error in grams", ylabel="probability density", yticks=[], title="The errors form a bell")
right.plot(grams, -np.log(bell(grams, sigma)), color="black")
right.set(xlabel="error in grams", ylabel="−log of the density", title="Its −log is a square, plus a constant")
figure.savefig("09-noise.png", dpi=200)

# %%
# From the bell to the square
# ---------------------------
# A line's likelihood is the product of the densities of its errors. The natural logarithm turns that product into a
# sum, and −log of each density is error² / (2σ²) plus a constant. So with Gaussian noise, the likeliest line is the
# one with the least squared error.

constant = len(xs) * math.log(math.sqrt(2 * math.pi))  # for σ = 1
for name, (w, b) in lines.items():
    errors = [w * x + b - y for x, y in zip(xs, ys)]
    likelihood = math.prod(bell(error, sigma=1) for error in errors)
    print(f"{name:10}  likelihood {likelihood:.2g}, and −log of it = {-math.log(likelihood) - constant:g} + constant")

# %%
# Exercises
# ---------
# 1. Try to beat the SSE of 4 with a line of your own. The next lessons show why you cannot.
# 2. Mistype the last y as 16. What share of the second line's SSE does that one point make?
# 3. Among flat lines, with w = 0, which b has the least SSE? What is that number called?
