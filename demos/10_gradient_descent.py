"""
Gradient descent
================

The gradient of the loss points uphill. So take a small step the other way, and repeat. Every network in this course
is trained by this one loop.
"""

import matplotlib.pyplot as plt

import cleargrad as cg
from cleargrad import Value, viz

xs = [-1, 0, 1, 2]
ys = [0, 0, 2, 6]


def mean_squared_error(w, b):
    errors = [w * x + b - y for x, y in zip(xs, ys)]
    return cg.mean([error**2 for error in errors])


# %%
# The loop
# --------
# Start with the flat line at 0. Its gradient is (−7, −4), so a larger `w` and a larger `b` would both lower the loss.
# The learning rate sets the size of the step: the first one goes to (0.7, 0.4).

w = Value(0.0)
b = Value(0.0)
learning_rate = 0.1

path = []
for step in range(41):
    path.append((w.data, b.data))

    # 1. Measure how wrong the line is.
    loss = mean_squared_error(w, b)

    # 2. Find the gradient. Gradients add up, so the old one has to be cleared first.
    w.grad = 0.0
    b.grad = 0.0
    loss.backward()
    if step in (0, 1, 2, 5, 10, 20, 40):
        print(f"step {step:2}: w = {w:.2f}, b = {b:.2f}, loss = {loss:5.2f}, gradient = ({w.grad:z.2f}, {b.grad:z.2f})")

    # 3. Step downhill.
    w.data -= learning_rate * w.grad
    b.data -= learning_rate * b.grad

# %%
# Two views of the same steps
# ---------------------------
# Each line on the left is one point on the right. The steps shrink by themselves, because the ground flattens near the
# bottom. The loss ends at 1 and not at 0, since no line goes through all four points.

figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.8), layout="constrained")
for step, strength in [(0, 0.2), (1, 0.35), (3, 0.6), (40, 1)]:
    slope, intercept = path[step]
    left.axline((0, intercept), slope=slope, color="tab:blue", alpha=strength, label=f"step {step}")
left.plot(xs, ys, "o", color="black")
left.set(xlabel="x", ylabel="y", ylim=(-1.5, 6.5), title="The line moves to the points")
left.legend()
viz.plot_descent(lambda point: mean_squared_error(point[0], point[1]), path, ax=right)
right.set(xlabel="w", ylabel="b", title="w and b move down the loss")
figure.savefig("10-descent.png", dpi=200)

# %%
# Exercises
# ---------
# 1. The loss's derivative for `b` is twice the mean error. Check the −4 of step 0 on paper, and then the −7.
# 2. Start from w = 5 and b = −5. Where does the descent end?
# 3. Delete the two lines that clear the gradients. Describe the path that you get, and explain it.
