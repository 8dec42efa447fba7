"""Why a network needs activations: without them it is one straight line, and no line solves XOR."""

import numpy as np
from pictures import out, panels, save

import cleargrad as cg
from cleargrad import nn, viz

for axes, name in zip(panels(8, rows=2), ["sigmoid", "tanh", "relu", "leaky_relu", "elu", "softplus", "gelu", "silu"]):
    viz.plot_activations(name, axes)
save(axes, "08-activations.png")

X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
y = np.array([0, 1, 1, 0])


def train(activation: str, seed: int) -> nn.MLP:
    """A network with one hidden layer, fitted to XOR."""
    model = nn.MLP(2, [8, 1], activation=activation, seed=seed)
    nn.fit(model, X, y, nn.binary_cross_entropy, epochs=500, optimizer=nn.Adam(model.parameters(), lr=0.05))
    return model


# W₂(W₁x + b₁) + b₂ is W′x + a constant, where W′ = W₂W₁: two linear layers are one.
linear = nn.MLP(2, [8, 1], activation="linear", seed=0)
first, second = linear.layers
collapsed = cg.data(second.weights @ first.weights)
slopes = cg.data(cg.grad(linear)([0.3, 0.7]))
print(f"two linear layers have slopes {slopes.round(4)} everywhere, which is W′ = W₂W₁ = {collapsed[0].round(4)}")

linear_probabilities = cg.sigmoid(train("linear", seed=0).predict(X))
print(f"for the targets {y}, the best that they can learn is a shrug: {linear_probabilities.round(2)}")

# An activation between the layers lets the boundary bend.
bent = train("tanh", seed=0)
bent_probabilities = cg.sigmoid(bent.predict(X))
print(f"with tanh between them: {bent_probabilities.round(2)}")

save(viz.plot_decision_boundary(bent, X, y, panels()), "08-xor.png")
viz.draw(bent, out("08-network.png"))
