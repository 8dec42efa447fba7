"""
From scalars to matrices
========================

Large libraries work on whole matrices. Their formulas follow from the scalar ones: the compiler finds Xw + b in our
code, and the transpose of X in its gradient.
"""

import runpy
from pathlib import Path

import numpy as np

import cleargrad as cg
from cleargrad import Value, nn

draws = np.random.default_rng(0)
X = draws.normal(size=(100, 3))
y = draws.normal(size=100)

w = cg.array([0.5, -1.0, 2.0], label="w")
b = Value(0.1, label="b")


def row_loss(x, y):
    """One row's squared error. There is no matrix here."""
    prediction = w[0] * x[0] + w[1] * x[1] + w[2] * x[2] + b
    prediction.label = "prediction"
    error = prediction - y
    error.label = "error"
    return error**2


# %%
# A sum over rows is a matrix product
# -----------------------------------
# One row gives `w[j]` the gradient `2 * error * x[j]`, and every row adds its own share. A sum over the rows of `x[j]`
# times something is row j of `X.T` times that something.

loss = cg.mean([row_loss(row, target) for row, target in zip(X, y)])
loss.backward()
from_scalars = cg.grads(w)

errors = X @ cg.data(w) + b.data - y
from_formula = X.T @ (2 * errors) / len(X)

# %%
# The compiler finds it too
# -------------------------
# It can print what it found as a module, which runs on NumPy, JAX or PyTorch.

source = cg.compile(row_loss, [*w, b]).source(X, y)
print(source)
Path("linear.py").write_text(source, encoding="utf-8")
value_and_grad = runpy.run_path("linear.py")["value_and_grad"]
_, from_source = value_and_grad(cg.data([*w, b]), X, y)

print(f"from the scalar graph: {from_scalars}")
print(f"from Xᵀ(2 errors) / n: {from_formula}")
print(f"from the printed code: {from_source[:3]}")

# %%
# A network is the same thing, once for each layer.

model = nn.MLP(3, [16, 16, 1], seed=0)
network_source = cg.compile(lambda x, y: nn.mse(model(x), y), model.parameters()).source(X, y)
print(network_source)

# %%
# Exercises
# ---------
# 1. Find the line of the printed network that carries the gradient back through relu. Which scalar rule is it?
# 2. Add `0.1 * cg.dot(w, w)` to `row_loss`. Predict the new term of the gradient, and find it in the printed code.
