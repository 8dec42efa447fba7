"""Curved boundaries: one small network learns three shapes that no straight line can part."""

import numpy as np
from pictures import panels, save
from sklearn.datasets import make_circles, make_moons

from cleargrad import nn, viz

COUNT = 600
draws = np.random.default_rng(0)

arm = draws.integers(3, size=COUNT)
radius = draws.uniform(0.1, 1, size=COUNT)
angle = 2 * np.pi * arm / 3 + 6 * radius + draws.normal(0, 0.2, size=COUNT)
spiral = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])

shapes = {
    "moons": make_moons(COUNT, noise=0.12, random_state=0),
    "circles": make_circles(COUNT, noise=0.08, factor=0.5, random_state=0),
    "spiral": (spiral, arm),
}

accuracies = {}
for axes, (name, (X, y)) in zip(panels(3), shapes.items()):
    X_train, X_held_out = X[:400], X[400:]
    y_train, y_held_out = y[:400], y[400:]

    straight = nn.LogisticRegression().fit(X_train, y_train)
    straight_accuracy = straight.score(X_held_out, y_held_out)

    class_count = y.max() + 1
    network = nn.MLP(2, [16, 16, class_count], activation="tanh", seed=0)
    nn.fit(network, X_train, y_train, nn.cross_entropy, epochs=400)
    choices = network.predict(X_held_out).argmax(axis=1)
    network_accuracy = np.mean(choices == y_held_out)

    accuracies[name] = straight_accuracy, network_accuracy
    print(f"{name:8} held-out accuracy: straight lines {straight_accuracy:.0%}, the network {network_accuracy:.0%}")
    viz.plot_decision_boundary(network, X_held_out, y_held_out, axes).set_title(name)
save(axes, "09-shapes.png")
