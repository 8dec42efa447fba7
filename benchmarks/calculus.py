"""Gradients, Jacobians and Hessians of NumPy code, called as SciPy would call them: NumPy in, NumPy out."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import autograd
import autograd.numpy as anp
import casadi
import drjit as dr
import jax
import jax.numpy as jnp
import numpy as np
from drjit.llvm.ad import Float64
from peers import THREAD_COUNTS, drjit_threads, jax_contenders
from timing import Contender, Result, race

import cleargrad as cg

DRAWS = np.random.default_rng(0)
RATES, START, STEPS, DT = np.array([1.5, 1.0, 3.0, 1.0]), (10.0, 5.0), 400, 0.025


def rosenbrock(x: Any) -> Any:
    """The same NumPy code serves cleargrad and JAX."""
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def damped_cosine(theta: Any, t: Any, xp: Any = np) -> Any:
    """Of five parameters."""
    return theta[0] * xp.exp(-theta[1] * t) * xp.cos(theta[2] * t + theta[3]) + theta[4]


def with_a_sine(theta: Any, t: Any, xp: Any = np) -> Any:
    """The same, with a second wave."""
    return theta[0] * xp.exp(-theta[1] * t) * xp.cos(theta[2] * t + theta[3]) + theta[4] * xp.sin(theta[1] * t)


def rk4_step(state: Any, rates: Any) -> Any:
    """Lotka and Volterra's prey and predators, a moment later."""

    def change(x: Any, y: Any) -> Any:
        return rates[0] * x - rates[1] * x * y, rates[3] * x * y - rates[2] * y

    x, y = state
    a = change(x, y)
    b = change(x + DT / 2 * a[0], y + DT / 2 * a[1])
    c = change(x + DT / 2 * b[0], y + DT / 2 * b[1])
    d = change(x + DT * c[0], y + DT * c[1])
    return x + DT / 6 * (a[0] + 2 * b[0] + 2 * c[0] + d[0]), y + DT / 6 * (a[1] + 2 * b[1] + 2 * c[1] + d[1])


def populations(rates: Any) -> list[Any]:
    """Both, after each step. The same scalar loop serves cleargrad, CasADi and autograd."""
    state, path, rates = START, [], [rates[index] for index in range(4)]
    for _ in range(STEPS):
        path += (state := rk4_step(state, rates))
    return path


def populations_in_jax(rates: Any) -> Any:
    """The loop as a scan."""
    _, path = jax.lax.scan(lambda state, _: (rk4_step(state, rates),) * 2, START, length=STEPS)
    return jnp.stack(path, axis=1).ravel()


def jitted(function: Callable[..., Any], point: np.ndarray, *data: np.ndarray) -> Contender:
    """Under jit, with any data on the device beforehand."""
    function, data = jax.jit(function), jax.device_put(data)
    return Contender("JAX", lambda: np.asarray(function(point, *data)))


def populations_in_casadi() -> Contender:
    """Called through a buffer. The graph is built at the first call, as the others' are."""
    slopes, built = np.zeros((2 * STEPS, 4), order="F"), []

    def run() -> np.ndarray:
        if not built:
            rates = casadi.SX.sym("rates", 4)
            jacobian = casadi.densify(casadi.jacobian(casadi.vertcat(*populations(rates)), rates))
            function = casadi.Function("slopes", [rates], [jacobian], {"cse": True})
            built.extend([*function.buffer(), function])
            built[0].set_arg(0, memoryview(RATES))
            built[0].set_res(0, memoryview(slopes.T))
        built[1]()
        return slopes

    return Contender("CasADi", run)


def populations_in_autograd() -> np.ndarray:
    """By forward mode, a pass for each rate."""
    push = autograd.make_jvp(lambda rates: anp.array(populations(rates)))(RATES)
    return np.column_stack([push(direction)[1] for direction in np.eye(4)])


def in_drjit(model: Callable[..., Any], theta: np.ndarray, t: np.ndarray, y: np.ndarray) -> list[Contender]:
    """Forward and backward in one kernel, whose recording is frozen where that is quicker."""
    t, y = Float64(t), Float64(y)

    def loss_and_gradient(parameters: list[Any], t: Any, y: Any) -> list[Any]:
        spread = [parameter + dr.zeros(Float64, len(t)) for parameter in parameters]  # spares atomic additions
        dr.enable_grad(spread)
        squares = dr.square(model(spread, t, dr) - y)
        dr.backward(squares)
        columns = [dr.detach(squares), *map(dr.grad, spread)]
        dr.eval(columns)
        return [dr.sum(column) for column in columns]

    def run(function: Callable[..., Any]) -> np.ndarray:
        return np.array([total[0] for total in function([dr.opaque(Float64, p) for p in theta], t, y)]) / len(t)

    ways = loss_and_gradient, dr.freeze(loss_and_gradient)
    return [
        Contender("Dr.Jit", partial(run, way), setting=partial(drjit_threads, count))
        for way in ways
        for count in THREAD_COUNTS
    ]


def timed(workload: str, contenders: list[Contender], must: float, aim: float) -> Result:
    """Race them, after timing each one's first call, which compiles."""
    first: dict[str, float] = {}
    for contender in contenders:
        started = time.perf_counter()
        contender.run()
        first.setdefault(contender.name, time.perf_counter() - started)
    return Result(workload, race(contenders), must, aim, first=first)


def ours(function: Callable[..., Any], *arguments: Any) -> Contender:
    """A call of cleargrad's."""
    return Contender("cleargrad", lambda: function(*arguments))


def matrices_by(product: Callable[[Any, Any], Any], A: Any, B: Any) -> float:
    """Forward and backward, eagerly."""
    A[0, 0].grad = 0.0
    cg.sum(product(A, B)).backward()
    return A[0, 0].grad


def by_dots(A: Any, B: Any) -> list[list[Any]]:
    """`A @ B`."""
    rows, columns = A.tolist(), B.T.tolist()
    return [[cg.dot(row, column) for column in columns] for row in rows]


def results() -> Iterator[Result]:
    """The rows of the table."""
    cg.grad(cg.sin, compiled=True)(1.0), jax.jit(jnp.sin)(1.0), dr.eval(Float64(1, 2) * 2)  # each loads its LLVM

    x = DRAWS.normal(size=100)
    racers = [ours(cg.grad(rosenbrock, compiled=True), x), jitted(jax.grad(rosenbrock), x)]
    yield timed("gradient of Rosenbrock, 100 variables", racers, 2, 5)
    yield timed(
        "its Hessian", [ours(cg.hessian(rosenbrock, compiled=True), x), jitted(jax.hessian(rosenbrock), x)], 1, 2
    )

    point, t = np.array([2.0, 0.3, 4.0, 0.5, 0.1]), np.linspace(0, 10, 10_000)
    theta = cg.array(point)
    racers = [ours(cg.compile(lambda t: damped_cosine(theta, t), theta).jacobian, point, t)]
    racers += [jitted(jax.jacfwd(partial(damped_cosine, xp=jnp)), point, t)]
    yield timed("Jacobian of a damped cosine, 10,000 by 5", racers, 2, 4)

    X, labels, weights = (
        DRAWS.normal(size=(10_000, 10)),
        DRAWS.integers(2, size=10_000) * 1.0,
        DRAWS.normal(size=10) / 3,
    )
    w = cg.array(weights)
    racers = [ours(cg.compile(lambda x, y: cg.softplus(z := x @ w) - y * z, w).hessian, weights, X, labels)]
    racers += [jitted(jax.hessian(lambda w, X, y: (jax.nn.softplus(z := X @ w) - y * z).mean()), weights, X, labels)]
    yield timed("Hessian of a logistic likelihood, 10,000 by 10", racers, 2, 4)

    racers = [ours(cg.jacobian(populations, compiled=True), RATES), jitted(jax.jacfwd(populations_in_jax), RATES)]
    yield timed("Jacobian of Lotka-Volterra, 800 by 4", [*racers, populations_in_casadi()], 1, 2)
    racers = [ours(cg.jacobian(populations), RATES), Contender("autograd", populations_in_autograd)]
    yield Result("the same, eager", race(racers), 2, 5)

    t = np.linspace(0, 10, 100_000)
    for workload, model in ("a damped cosine, 100,000 rows", damped_cosine), ("the same with a sine too", with_a_sine):
        y = model(point, t) + DRAWS.normal(size=len(t)) / 10
        fast = cg.compile(lambda t, y, model=model: (model(theta, t) - y) ** 2, theta)
        racers = [ours(fast.value_and_grad, point, t, y), *in_drjit(model, point, t, y)]
        racers += jax_contenders(lambda p, t, y, f=model: ((f(p, t, jnp) - y) ** 2).mean(), point, (t, y), np.asarray)
        yield timed(workload, racers, 2, 3)

    A, B = cg.array(DRAWS.normal(size=(2, 64, 64)))
    racers = [
        Contender(name, partial(matrices_by, way, A, B), np.atleast_1d)
        for name, way in (("cleargrad", np.matmul), ("the same through cg.dot", by_dots))
    ]
    yield Result("eager, a 64 by 64 A @ B", race(racers), 0.9, 1)
