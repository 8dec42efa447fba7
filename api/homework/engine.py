"""Your autograd engine. Replace each `raise NotImplementedError` with code, in the order of README.md."""

from __future__ import annotations


class Value:
    """One number in a computation, and the derivative of the final result with respect to it."""

    def __init__(self, data: float, children: tuple[Value, ...] = (), local_grads: tuple[float, ...] = ()) -> None:
        self.data = data
        self.grad = 0.0
        self._children = children  # the Values that this one was computed from
        self._local_grads = local_grads  # for each child, how fast this Value changes as that child does

    def __repr__(self) -> str:
        return f"Value(data={self.data}, grad={self.grad})"

    def __add__(self, other: Value | float) -> Value:
        raise NotImplementedError(
            "Stage 1: write __add__ in engine.py. Return a new Value that holds the sum of self.data and other.data, "
            "and has self and other as its children."
        )

    def __mul__(self, other: Value | float) -> Value:
        raise NotImplementedError("Stage 2: write __mul__ in engine.py, in the way that you wrote __add__.")

    def backward(self) -> None:
        """Set the .grad of every Value that this one was computed from."""
        raise NotImplementedError(
            "Stage 3: write backward in engine.py. First give the results of + and * their local_grads. "
            "Then ask how fast this Value changes as it itself does, and pass that on to its children."
        )

    # Python calls the methods whose names start with __r when the Value is on the right, as in 2 + a.

    def __radd__(self, other: float) -> Value:
        raise NotImplementedError("Stage 6: write __radd__ in engine.py, for 2 + a.")

    def __rmul__(self, other: float) -> Value:
        raise NotImplementedError("Stage 6: write __rmul__ in engine.py, for 2 * a.")

    def __pow__(self, exponent: float) -> Value:
        raise NotImplementedError("Stage 7: write __pow__ in engine.py. The exponent is a plain number.")

    def __neg__(self) -> Value:
        raise NotImplementedError("Stage 7: write __neg__ in engine.py, for -a. Can an op that you have do it?")

    def __sub__(self, other: Value | float) -> Value:
        raise NotImplementedError("Stage 7: write __sub__ in engine.py, for a - b.")

    def __rsub__(self, other: float) -> Value:
        raise NotImplementedError("Stage 7: write __rsub__ in engine.py, for 2 - a.")

    def __truediv__(self, other: Value | float) -> Value:
        raise NotImplementedError("Stage 7: write __truediv__ in engine.py, for a / b.")

    def __rtruediv__(self, other: float) -> Value:
        raise NotImplementedError("Stage 7: write __rtruediv__ in engine.py, for 2 / a.")

    def exp(self) -> Value:
        """e to the power of this Value."""
        raise NotImplementedError("Stage 8: write exp in engine.py. The math module has the function itself.")

    def log(self) -> Value:
        """The natural logarithm."""
        raise NotImplementedError("Stage 8: write log in engine.py.")

    def tanh(self) -> Value:
        """The hyperbolic tangent: an S-curve from -1 to 1."""
        raise NotImplementedError("Stage 8: write tanh in engine.py.")

    def relu(self) -> Value:
        """This Value if it is positive, otherwise 0."""
        raise NotImplementedError("Stage 8: write relu in engine.py.")
