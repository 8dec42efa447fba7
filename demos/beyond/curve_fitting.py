"""
Fitting a curve, with error bars
================================

Fit a curve to noisy readings, and let the Hessian say how sure the fit is.
"""

import matplotlib.pyplot as plt
import numpy as np

import cleargrad as cg

NAMES, TRUTH, NOISE = ["height", "damping", "frequency"], np.array([2.0, 0.3, 4.0]), 0.25
height, damping, frequency = parameters = cg.array([1.5, 0.2, 3.8])  # a guess, read off the plot


def swing(t):
    """Where a weight on a spring is at time t."""
    return height * np.exp(-damping * t) * np.cos(frequency * t)


curve = cg.compile(swing, parameters)
times = np.linspace(0, 8, 120)
readings = curve.evaluate(TRUTH, times) + np.random.default_rng(0).normal(0, NOISE, len(times))

# %%
# The Gauss–Newton method
# -----------------------
# Near the guess, the curve is linear in its parameters. The Jacobian holds its derivative for each parameter, at each
# time. So linear least squares finds a step that removes most of the misses, and we repeat.

best = cg.data(parameters)
for _ in range(20):
    misses = readings - curve.evaluate(best, times)
    best = best + np.linalg.lstsq(curve.jacobian(best, times), misses)[0]

# %%
# How sure is it?
# ---------------
# With Gaussian noise, −log likelihood is Σ miss² / 2σ². The more sharply it curves, the less room the parameters
# have: their covariance is the inverse of its Hessian. `hessian` is of the mean, so it is multiplied by the count.

variance = misses @ misses / (len(times) - len(best))
surprise = cg.compile(lambda t, reading: (swing(t) - reading) ** 2 / (2 * variance), parameters)
covariance = np.linalg.inv(len(times) * surprise.hessian(best, times, readings))
standard_errors = np.sqrt(np.diag(covariance))
for name, estimate, error, true in zip(NAMES, best, standard_errors, TRUTH):
    print(f"{name:>9} = {estimate:.3f} ± {error:.3f}   (the readings were made with {true:g})")

# %%
# The Jacobian carries that doubt over to the curve itself.

smooth = np.linspace(0, 8, 500)
fitted, jacobian = curve.evaluate(best, smooth), curve.jacobian(best, smooth)
doubt = 2 * np.sqrt(np.sum(jacobian @ covariance * jacobian, axis=1))
figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
axes.plot(times, readings, ".", color="grey", label="readings")
axes.plot(smooth, fitted, linewidth=1, label="fit")
axes.fill_between(smooth, fitted - doubt, fitted + doubt, alpha=0.3, label="two standard errors")
axes.set(xlabel="time", ylabel="position", title="A weight on a spring")
axes.legend()
figure.savefig("curve.png", dpi=200)

# %%
# Exercises
# ---------
# 1. Take four times as many readings. Predict the new standard errors before you run it.
# 2. Start from a frequency of 2. Why does the method need a good first guess?
