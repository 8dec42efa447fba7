"""
Many features and many targets
==============================

A feature is an input, and a target is what we predict. With several features, a prediction is a dot product, w · x + b.
With several targets, each gets a row of weights, and the predictions are Wx + b. That is one layer of a network.
"""

import numpy as np

import cleargrad as cg
from cleargrad import datasets, nn, viz

penguins = datasets.penguins()
depth = penguins["bill_depth_mm"]
flipper = penguins["flipper_length_mm"]
mass = penguins["body_mass_g"]
length = penguins["bill_length_mm"]

# %%
# A weight holds the other features still
# ---------------------------------------
# Taken alone, a deeper bill goes with a lighter penguin, because the largest species has the shallowest bill. But
# between two penguins with the same flipper, it does not. A weight has its meaning only beside the other features.
# A model's score is the share of the squared error that it removes, compared with always guessing the mean.

by_depth = nn.LinearRegression().fit(depth, mass)
print(f"mass from bill depth alone: {by_depth.coef_[0]:+.0f} g for each mm of depth")

X = np.column_stack([depth, flipper])
by_both = nn.LinearRegression().fit(X, mass)
print(f"with the flipper too:       {by_both.coef_[0]:+.0f} g for each mm of depth")
print(f"the score is {by_depth.score(depth, mass):.2%}, and then {by_both.score(X, mass):.2%}")

# %%
# A row of weights for each target
# --------------------------------
# Now predict the bill's length as well. The first row of `W` is the fit that we just made: each target has its own
# weights, so fitting them together is the same as fitting each alone.

Y = np.column_stack([mass, length])
model = nn.LinearRegression().fit(X, Y)

W = cg.array(model.coef_)
b = cg.array(model.intercept_)
x = cg.array(X[0])
y = W @ x + b
print(f"W:\n{W:.2f}")
print(f"for the first penguin, Wx + b = {y:.1f}, and the truth is {cg.array(Y[0]):.1f}")

# %%
# The gradient shows it too. The predicted mass depends on the first row of `W` alone, and its gradient there is `x`.

y[0].backward()
print(f"x = {x}, and the gradient for W is\n{cg.grads(W)}")

model.feature_names = ["depth", "flipper"]
viz.draw(model, "13-layer.svg", title="A layer, whose two outputs are mass and bill length")

# %%
# Exercises
# ---------
# 1. Give `x` a third entry of 1, and `W` a third column that holds `b`. Show that one product now does the whole job.
# 2. Add the bill's length as a third feature for the mass. Why does the score gain so little?
# 3. Add the flipper's length in centimetres as a feature, beside the one in millimetres. Why is the fit refused?
