"""No rows at all: the gradient of a damped pendulum's energy after 1,000 Euler steps."""

from collections.abc import Iterator
from typing import Any

import casadi
import jax
import jax.numpy as jnp
import numpy as np
from peers import jax_contenders
from timing import Contender, Result, race

import cleargrad as cg

STEPS, DT = 1000, 0.01
THETA = np.array([1.0, 0.0, 9.81, 0.2])  # the first angle and speed, gravity over length, damping


def step(state: Any, theta: Any, sin: Any) -> Any:
    """The angle and the speed a moment later."""
    angle, speed = state
    return angle + DT * speed, speed - DT * (theta[2] * sin(angle) + theta[3] * speed)


def simulate(theta: Any, sin: Any) -> Any:
    """The same scalar loop serves cleargrad and CasADi."""
    state = theta[0], theta[1]
    for _ in range(STEPS):
        state = step(state, theta, sin)
    return state[0] ** 2 + state[1] ** 2


def in_jax(theta: Any) -> Any:
    """The loop as a scan."""
    state, _ = jax.lax.scan(lambda state, _: (step(state, theta, jnp.sin), None), (theta[0], theta[1]), length=STEPS)
    return state[0] ** 2 + state[1] ** 2


def in_casadi() -> Contender:
    """Called through a buffer, which spares CasADi its conversions to and from NumPy."""
    theta = casadi.SX.sym("theta", 4)
    energy = simulate(theta, casadi.sin)
    function = casadi.Function("energy", [theta], [energy, casadi.gradient(energy, theta)], {"cse": True})
    buffer, evaluate = function.buffer()
    outputs = np.zeros(1), np.zeros(4)
    buffer.set_arg(0, memoryview(THETA))
    for index, output in enumerate(outputs):
        buffer.set_res(index, memoryview(output))
    return Contender("CasADi", evaluate, lambda _, alive=(function, buffer): outputs)


def results() -> Iterator[Result]:
    """The rows of the table."""
    theta = cg.array(THETA)
    fast = cg.compile(lambda: simulate(theta, cg.sin), theta)
    ours = Contender("cleargrad", lambda: fast.value_and_grad(THETA))
    figures = race([ours, in_casadi(), *jax_contenders(in_jax, THETA, (), np.asarray)])
    for peer, must, aim in ("CasADi", 1, None), ("JAX", None, 1.2):
        yield Result(
            f"pendulum, 1,000 steps, against {peer}", {name: figures[name] for name in ("cleargrad", peer)}, must, aim
        )
