"""Fit a curve to noisy readings, and let the Hessian say how sure the fit is."""

import numpy as np
from pictures import panels, save

import cleargrad as cg
from cleargrad import Value

NAMES, TRUTH, NOISE = ["height", "damping", "frequency"], np.array([2.0, 0.3, 4.0]), 0.25
height, damping, frequency = parameters = cg.array([1.5, 0.2, 3.8])  # a guess, read off the plot


def swing(t: Value) -> Value:
    """Where a weight on a spring is at time t."""
    return height * np.exp(-damping * t) * np.cos(frequency * t)


curve = cg.compile(swing, parameters)
times = np.linspace(0, 8, 120)
readings = curve.evaluate(TRUTH, times) + np.random.default_rng(0).normal(0, NOISE, len(times))

# Gauss and Newton: near the guess the curve is linear in its parameters, with the Jacobian as its slopes.
# So linear least squares finds a step that removes most of the misses. Repeat.
best = cg.data(parameters)
for _ in range(20):
    misses = readings - curve.evaluate(best, times)
    best = best + np.linalg.lstsq(curve.jacobian(best, times), misses)[0]

# With Gaussian noise, −log likelihood is Σ miss² / 2σ². The more sharply it curves, the less room the parameters
# have: their covariance is the inverse of its Hessian. `hessian` is of the mean, so it is multiplied by the count.
variance = misses @ misses / (len(times) - len(best))
surprise = cg.compile(lambda t, reading: (swing(t) - reading) ** 2 / (2 * variance), parameters)
covariance = np.linalg.inv(len(times) * surprise.hessian(best, times, readings))
standard_errors = np.sqrt(np.diag(covariance))
for name, estimate, error, true in zip(NAMES, best, standard_errors, TRUTH):
    print(f"{name:>9} = {estimate:.3f} ± {error:.3f}   (the readings were made with {true:g})")

# The Jacobian carries that doubt over to the curve itself.
smooth = np.linspace(0, 8, 500)
fitted, slopes = curve.evaluate(best, smooth), curve.jacobian(best, smooth)
doubt = 2 * np.sqrt(np.sum(slopes @ covariance * slopes, axis=1))
axes = panels()
axes.plot(times, readings, ".", color="grey", label="readings")
axes.plot(smooth, fitted, linewidth=1, label="fit")
axes.fill_between(smooth, fitted - doubt, fitted + doubt, alpha=0.3, label="two standard errors")
axes.set(xlabel="time", ylabel="position")
axes.legend()
save(axes, "14-curve.png")
