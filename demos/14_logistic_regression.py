"""
Logistic regression
===================

To answer a question with yes or no, bend the line into a probability. The loop that trains it stays the same.
Our question is whether a penguin is a Gentoo, given only its mass.
"""

import math

import matplotlib.pyplot as plt
import numpy as np

import cleargrad as cg
from cleargrad import Value, datasets, nn

# Every eleventh penguin is enough, and keeps the graph small. Measuring from 4.5 kg puts the xs on both sides of 0.
penguins = datasets.penguins()
xs = (penguins["body_mass_g"][::11] / 1000 - 4.5).tolist()
ys = (penguins["species"][::11] == "Gentoo").tolist()

# %%
# The sigmoid, and the loss
# -------------------------
# `w * x + b` can be any number, and is called the logit, z. The sigmoid, 1 / (1 + e⁻ᶻ), squeezes it between 0 and 1.
# The loss is −log of the probability that was given to the truth: near 0 if the model was sure and right, and huge if
# it was sure and wrong. This is the binary cross-entropy. Its gradient for the logit is just probability − truth.

logit = Value(-2.0)
probability = logit.sigmoid()
surprise = -probability.log()
surprise.backward()
print(f"a logit of {logit:g} gives a probability of {probability:.3g}")
print(f"if the truth is yes, the loss is {surprise:.3g}, and the logit's gradient is {logit.grad:.3g}")

# %%
# The loop
# --------
# At the start every probability is one half, so the loss is log 2 = 0.693. This loss curves far more gently than a
# squared error, so it can take a much higher learning rate.

w = Value(0.0)
b = Value(0.0)
learning_rate = 12.0

for step in range(61):
    surprises = []
    for x, is_gentoo in zip(xs, ys):
        p = (w * x + b).sigmoid()
        p_of_truth = p if is_gentoo else 1 - p
        surprises.append(-p_of_truth.log())
    loss = cg.mean(surprises)

    w.grad = 0.0
    b.grad = 0.0
    loss.backward()
    if step in (0, 1, 5, 20, 60):
        print(f"step {step:3}: w = {w:.2f}, b = {b:5.2f}, loss = {loss:.3f}")

    w.data -= learning_rate * w.grad
    b.data -= learning_rate * b.grad

# %%
# Reading the result
# ------------------
# The model says yes where the logit is above 0. The odds of yes are p / (1 − p), and each extra 100 g multiplies them
# by the same factor.
# There is no formula like the normal equations, so `nn.LogisticRegression` also finds its answer by steps.

boundary = 4.5 - b.data / w.data
print(f"a penguin above {boundary:.2f} kg is probably a Gentoo")
print(f"each 100 g multiplies the odds by {math.exp(w.data / 10):.1f}")

library = nn.LogisticRegression(C=math.inf).fit(xs, ys)  # C = inf means that large weights are not penalised
print(f"nn.LogisticRegression: w = {library.coef_[0, 0]:.2f}, b = {library.intercept_[0]:.2f}")

kilograms = np.linspace(2.7, 6.3, 100)
figure, axes = plt.subplots(figsize=(6, 3.8), layout="constrained")
axes.plot(kilograms, cg.sigmoid(w.data * (kilograms - 4.5) + b.data), color="black", label="the model")
axes.plot(np.add(xs, 4.5), ys, "o", alpha=0.6, label="penguins: 1 is a Gentoo")
axes.axvline(boundary, linestyle=":", color="gray", label=f"the boundary, {boundary:.2f} kg")
axes.set(xlabel="body mass (kg)", ylabel="probability of Gentoo", title="A line, bent by the sigmoid")
axes.legend(loc="center left")
figure.savefig("14-sigmoid.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Print `cg.derive("-ln(sigmoid(z))")`, and find "probability − truth" in it.
# 2. In the first example, use the squared error `(1 - probability) ** 2` with a logit of −10. Compare the gradients of
#    the two losses. Which one learns from a bad mistake?
# 3. Set `ys = [x > 0 for x in xs]`, so that the classes do not overlap. What happens to `w` as you train for longer,
#    and why does `nn.LogisticRegression` refuse?
