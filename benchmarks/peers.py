"""The peers at their best: float64, compiled where they can be, with one thread and with all."""

import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from timing import Contender

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)  # handing a call to another thread is most of a small one
THREAD_COUNTS = sorted({1, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1})

Answer = Callable[[Any], Any]


def numpy_contenders(name: str, run: Callable[[], Any], answer: Answer = lambda result: result) -> list[Contender]:
    """`run` with each count of BLAS threads."""
    return [Contender(name, run, answer, partial(threadpool_limits, count, "blas")) for count in THREAD_COUNTS]


def jax_contenders(
    loss: Callable[..., Any], weights: Any, data: tuple[np.ndarray, ...], flat: Answer
) -> list[Contender]:
    """`loss(weights, *data)` under jit, with everything on the device beforehand."""
    arguments = jax.device_put((weights, *data))
    contenders = []
    for threaded in False, True:
        jitted = jax.jit(jax.value_and_grad(loss), compiler_options={"xla_cpu_multi_thread_eigen": threaded})

        def run(jitted: Any = jitted) -> Any:
            result = jitted(*arguments)
            result[0].block_until_ready()  # one executable makes all the results
            return result

        contenders.append(Contender("JAX", run, lambda result: (result[0], flat(result[1]))))
    return contenders


def torch_contenders(
    loss: Callable[..., Any], weights: Any, data: tuple[np.ndarray, ...], flat: Answer
) -> list[Contender]:
    """`loss(weights, *data)` on tensors made beforehand."""
    arrays, structure = jax.tree.flatten(weights)
    leaves = [torch.tensor(array, requires_grad=True) for array in arrays]
    arguments = (jax.tree.unflatten(structure, leaves), *map(torch.tensor, data))

    def run() -> Any:
        value = loss(*arguments)
        return value, torch.autograd.grad(value, leaves)

    def answer(result: Any) -> Any:
        return result[0].item(), flat(jax.tree.unflatten(structure, [tensor.numpy() for tensor in result[1]]))

    return [Contender("PyTorch", run, answer, partial(torch_threads, count)) for count in THREAD_COUNTS]


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """A contender's `setting`."""
    torch.set_num_threads(count)
    yield


@contextmanager
def drjit_threads(count: int) -> Iterator[None]:
    """A contender's `setting`."""
    importlib.import_module("drjit").set_thread_count(count)
    yield


def layer_arrays(layer: Any) -> tuple[np.ndarray, np.ndarray]:
    """A cleargrad layer's weights, as (inputs, outputs), and its biases."""
    weights = np.array([[weight.data for weight in neuron.w] for neuron in layer.neurons])
    return np.ascontiguousarray(weights.T), np.array([neuron.b.data for neuron in layer.neurons])


def flat_layers(layers: Any) -> np.ndarray:
    """The gradients of such pairs, in cleargrad's order."""
    return np.concatenate([np.column_stack([np.asarray(w).T, b]).ravel() for w, b in layers])
