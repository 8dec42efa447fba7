"""
A hidden layer untangles XOR
============================

XOR is 1 when exactly one of its two inputs is 1. No straight line separates its ones from its zeros. A hidden layer
does not bend the line: it moves the points, until a straight line is enough.
"""

import matplotlib.pyplot as plt

import cleargrad as cg
from cleargrad import Value, nn, viz

X = [(0, 0), (0, 1), (1, 0), (1, 1)]
y = [0, 1, 1, 0]

# %%
# One neuron fails
# ----------------
# The best that logistic regression can do is to give up, and say one half for every point.

one_neuron = nn.LogisticRegression().fit(X, y)
shrugs = one_neuron.predict_proba(X)[:, 1]
print("one neuron gives the probabilities", shrugs.round(2))

# %%
# Two hidden neurons succeed
# --------------------------
# These weights are chosen by hand, so that we can read them. `count` is how many inputs are on, and `both` stays at 0
# unless both are. The output is the count, less 2 if both are on.


def hidden_layer(x1, x2):
    count = cg.relu(x1 + x2)
    both = cg.relu(x1 + x2 - 1)
    return count, both


hidden_points = []
outputs = []
for first, second in X:
    x1 = Value(first)
    x2 = Value(second)
    count, both = hidden_layer(x1, x2)
    output = count - 2 * both
    print(f"({x1:g}, {x2:g}) moves to ({count:g}, {both:g}), and the output is {output:g}")
    hidden_points.append((count.data, both.data))
    outputs.append(output.data)

output.backward()
viz.draw(output, "17-graph.svg", level="names", title="The network at the input (1, 1)")

# %%
# What the hidden layer did
# -------------------------
# It put the two ones on the same spot, and the bend of relu lifted (1, 1) out of line with the others.

figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.6), width_ratios=[2, 3], layout="constrained")
for before, after, target in zip(X, hidden_points, y):
    style = {"marker": "^", "color": "tab:orange"} if target else {"marker": "o", "color": "tab:blue"}
    left.plot(*before, markersize=14, **style)
    left.annotate(f"XOR = {target}", before, (0, 12), textcoords="offset points", ha="center")
    right.plot(*after, markersize=14, **style)
    offset = -22 - 12 * before[0] if target else 12  # The two ones share a spot, so their labels are stacked.
    right.annotate(f"from {before}", after, (0, offset), textcoords="offset points", ha="center")
right.axline((0.5, 0), slope=0.5, color="black", label="output = ½")
right.legend(loc="upper left")
left.set(xlabel="x1", ylabel="x2", xticks=[0, 1], yticks=[0, 1], xlim=(-0.4, 1.4), ylim=(-0.45, 1.35))
right.set(xlabel="count", ylabel="both", xticks=[0, 1, 2], yticks=[0, 1], xlim=(-0.4, 2.4))
right.margins(y=0.4)
left.set_title("The inputs: no line will do")
right.set_title("After the hidden layer: one line does")
figure.savefig("17-untangled.png", dpi=200)

# %%
# Exercises
# ---------
# 1. On paper, take the relus out of `hidden_layer`. Where do the four points land, and why does no line separate them?
# 2. Choose the weights and the bias of a single neuron that computes AND, and of one that computes OR.
# 3. With three inputs, the output should be 1 when an odd number of them are on. Add one hidden neuron to do it.
