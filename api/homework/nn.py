"""Your neural network. Replace each `raise NotImplementedError` with code, once engine.py passes stage 8."""

import random

from engine import Value


class Neuron:
    """tanh(w[0] * x[0] + w[1] * x[1] + ... + b)."""

    def __init__(self, input_count: int) -> None:
        self.w = [Value(random.uniform(-1, 1)) for _ in range(input_count)]
        self.b = Value(random.uniform(-1, 1))

    def __call__(self, x: list[float] | list[Value]) -> Value:
        raise NotImplementedError("Stage 9: write Neuron.__call__ in nn.py. Its formula is in the docstring.")

    def parameters(self) -> list[Value]:
        """Every Value that training may change."""
        raise NotImplementedError("Stage 9: write Neuron.parameters in nn.py.")


class Layer:
    """Several neurons, which are all given the same inputs."""

    def __init__(self, input_count: int, neuron_count: int) -> None:
        self.neurons = [Neuron(input_count) for _ in range(neuron_count)]

    def __call__(self, x: list[float] | list[Value]) -> list[Value]:
        raise NotImplementedError("Stage 9: write Layer.__call__ in nn.py. Return a list, with each neuron's output.")

    def parameters(self) -> list[Value]:
        """Those of all its neurons, in one flat list."""
        raise NotImplementedError("Stage 9: write Layer.parameters in nn.py.")


class MLP:
    """A multilayer perceptron. MLP(2, [4, 1]) has 2 inputs, a layer of 4 neurons, and then a layer of 1."""

    def __init__(self, input_count: int, layer_sizes: list[int]) -> None:
        sizes = [input_count, *layer_sizes]
        self.layers = [Layer(inputs, neurons) for inputs, neurons in zip(sizes, sizes[1:])]

    def __call__(self, x: list[float]) -> list[Value]:
        raise NotImplementedError("Stage 9: write MLP.__call__ in nn.py. One layer's outputs go into the next.")

    def parameters(self) -> list[Value]:
        """Those of all its layers, in one flat list."""
        raise NotImplementedError("Stage 9: write MLP.parameters in nn.py.")


def train(model: MLP, rows: list[list[float]], targets: list[float], steps: int, learning_rate: float) -> None:
    """Gradient descent. The loss is the sum, over the rows, of (the model's one output - the target) squared."""
    raise NotImplementedError(
        "Stage 10: write train in nn.py. In each step, compute the loss, find this loss's gradients, "
        "and move each parameter's .data by learning_rate times its gradient, in the direction that lowers the loss."
    )
