"""The vectorised formula, derived from the scalar one: the compiler finds Xw + b, and Xᵀ in its gradient."""

import runpy

import numpy as np
from pictures import out

import cleargrad as cg
from cleargrad import Value, nn

draws = np.random.default_rng(0)
X = draws.normal(size=(100, 3))
y = draws.normal(size=100)

w = cg.array([0.5, -1.0, 2.0], label="w")
b = Value(0.1, label="b")


def row_loss(x: np.ndarray, y: Value) -> Value:
    """One row's squared error. There is no matrix here."""
    prediction = w[0] * x[0] + w[1] * x[1] + w[2] * x[2] + b
    prediction.label = "prediction"
    error = prediction - y
    error.label = "error"
    return error**2


# One row gives w[j] the gradient 2 × error × x[j]. Every row adds its own share.
loss = cg.mean([row_loss(row, target) for row, target in zip(X, y)])
loss.backward()
from_scalars = cg.grads(w)

# A sum over the rows of x[j] times something is row j of Xᵀ times that something.
errors = X @ cg.data(w) + b.data - y
from_formula = X.T @ (2 * errors) / len(X)

# The compiler makes the same discovery, and can print it.
source = cg.compile(row_loss, [*w, b]).source(X, y)
print(source)
linear_path = out("linear.py")
linear_path.write_text(source)
value_and_grad = runpy.run_path(str(linear_path))["value_and_grad"]
_, from_source = value_and_grad(cg.data([*w, b]), X, y)

print(f"from the scalar graph: {from_scalars}")
print(f"from Xᵀ(2 errors) / n: {from_formula}")
print(f"from the printed code: {from_source[:3]}\n")

# A network is the same thing once for each layer.
model = nn.MLP(3, [16, 16, 1], seed=0)
network_source = cg.compile(lambda x, y: nn.mse(model(x), y), model.parameters()).source(X, y)
print(network_source)
