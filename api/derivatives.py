"""`cg.grad` and its kin: each takes a function and gives its derivative, eager or compiled."""

from .engine.calculus import derivatives as eager
from .engine.calculus.derivatives import Derivative, Function, with_one_output
from .engine.compiler import CompiledDerivative


def jacobian(f: Function, *, compiled: bool = False, strict: bool = True) -> Derivative:
    """The function that gives the partial derivative of each output of `f` with respect to each input.

    `f` takes one number or one array, and any further arguments, which are passed along. The result has
    the outputs' shape followed by the input's. It is made of Values if a Value went in, as an argument or
    from outside `f`, and otherwise of floats.

    If `compiled`, it comes from native code that is built at the first call for each shape. With `strict=False`,
    inf and NaN come back as they are, where they would raise FloatingPointError.
    """
    derivative = eager.jacobian(f, strict)
    return CompiledDerivative(f, derivative, "jacobian", strict) if compiled else derivative


def grad(f: Function, *, compiled: bool = False, strict: bool = True) -> Derivative:
    """The function that gives the gradient of `f`, which returns one number. Calls nest. See `jacobian` for the rest.

    >>> grad(grad(lambda x: x**3))(2.0)
    12.0
    """
    f = with_one_output(f)
    derivative = eager.jacobian(f, strict)
    return CompiledDerivative(f, derivative, "grad", strict) if compiled else derivative


def value_and_grad(f: Function, *, compiled: bool = False, strict: bool = True) -> Derivative:
    """The function that gives `f` and its gradient, as `scipy.optimize.minimize(..., jac=True)` wants them.

    >>> value_and_grad(lambda x: x**3)(2.0)
    (8.0, 12.0)
    """
    f = with_one_output(f)
    both = eager.value_and_jacobian(f, strict)
    return CompiledDerivative(f, both, "value_and_grad", strict) if compiled else both


def hessian(f: Function, *, compiled: bool = False, strict: bool = True) -> Derivative:
    """The function that gives all the second derivatives of `f`, which returns one number. See `jacobian`."""
    derivative = jacobian(grad(f, strict=strict), strict=strict)
    return CompiledDerivative(with_one_output(f), derivative, "hessian", strict) if compiled else derivative
