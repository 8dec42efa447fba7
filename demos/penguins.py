"""
The whole job
=============

Everything in the course at once: split real data, scale it, train a network, judge it on rows that it never saw, and
look inside it. The pictures go into the folder `out`.

The Palmer penguins were measured by Kristen Gorman and the Palmer Station LTER, and published by Allison Horst,
Alison Hill and Kristen Gorman (CC0).
"""

import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from cleargrad import Value, datasets, nn, viz

out = Path("out")
out.mkdir(exist_ok=True)

# %%
# The data
# --------
# A quarter of the penguins are held out. They are chosen at random, because the table is sorted by species.

FEATURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]

penguins = datasets.penguins()
measurements = np.column_stack([penguins[name] for name in FEATURES])
species, classes = np.unique(penguins["species"], return_inverse=True)

shuffled = np.random.default_rng(0).permutation(len(classes))
held_out, training = np.split(shuffled, [len(classes) // 4])
X, y = measurements[training], classes[training]
X_held_out, y_held_out = measurements[held_out], classes[held_out]

# %%
# Training
# --------
# Masses are in thousands and bills in tens, so no one learning rate would suit both. `nn.Standardize` puts them on one
# scale. Three logits come out, and the loss applies the softmax. Each step uses a batch of only 32 rows.

started = time.perf_counter()
standardize = nn.Standardize(X)
network = nn.MLP(4, [8, 3], activation="tanh", seed=0)
model = nn.Sequential(standardize, network)
history = nn.fit(model, X, y, nn.cross_entropy, epochs=60, batch_size=32, seed=0, validation=(X_held_out, y_held_out))
seconds = time.perf_counter() - started
print(f"trained {len(model.parameters())} parameters on {len(X)} penguins in {seconds:.2f} s, compiling included")

is_right = model.predict(X_held_out).argmax(axis=1) == y_held_out
accuracy = is_right.mean()
print(f"held-out accuracy: {accuracy:.1%} ({is_right.sum()} of {len(is_right)})")

figure, axes = plt.subplots(figsize=(6, 3.8), layout="constrained")
viz.plot_loss(history, ax=axes)
axes.set_title("Learning three species")
figure.savefig(out / "penguins-loss.png", dpi=200)

# %%
# What it has learnt
# ------------------
# Four dimensions do not fit on a page, so a second network sees only the bill.

bills = X[:, :2]
bill_model = nn.Sequential(nn.Standardize(bills), nn.MLP(2, [8, 3], activation="tanh", seed=0))
nn.fit(bill_model, bills, y, nn.cross_entropy, epochs=60, batch_size=32, seed=0)

figure, axes = plt.subplots(figsize=(6.4, 4.2), layout="constrained")
viz.plot_decision_boundary(bill_model, bills, species[y], ax=axes)
axes.set(xlabel="bill length (mm)", ylabel="bill depth (mm)", title="A network that sees only the bill")
figure.savefig(out / "penguins-boundary.png", dpi=200)

# %%
# The trained weights are ordinary Values. Here is one hidden neuron, looking at one penguin.

neuron = network.layers[0].neurons[0]
for parameter, name in zip(neuron.parameters(), ["w0", "w1", "w2", "w3", "b"]):
    parameter.label = name
inputs = [Value(scaled.data, label=name.rpartition("_")[0]) for scaled, name in zip(standardize(X[0]), FEATURES)]
h = neuron(inputs)
h.backward()
print(f"the pictures go into {out}/")
viz.draw(h, out / "penguins-neuron.png", open_dots=True, inputs=inputs, title="One hidden neuron, and one penguin")

# %%
# Exercises
# ---------
# 1. Leave out `standardize`. What happens to the accuracy, and what does tanh make of a mass of 4,000?
# 2. Train `nn.LogisticRegression` on the same rows. Does this problem need a hidden layer?
# 3. `nn.Standardize` is given the training rows only. Why would it be cheating to give it all of them?
