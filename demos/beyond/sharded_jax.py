"""
Handing a model over to JAX
===========================

This is the way out for a job that outgrows one machine: the printed source runs under `jax.jit`, with the rows shared
among four devices. The devices here are CPUs, and the code is the same for GPUs.

Unlike the lessons, this example needs another library: `pip install jax`.
"""

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import cleargrad as cg
from cleargrad import nn

jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_enable_x64", True)

X = np.random.default_rng(0).normal(size=(8000, 2))
y = np.sin(X[:, 0]) * X[:, 1]
model = nn.MLP(2, [16, 16, 1], seed=0)
fast = cg.compile(lambda x, y: nn.mse(model(x), y), model.parameters())

module: dict = {}
exec(fast.source(X, y), module)
value_and_grad = jax.jit(module["value_and_grad"])

# Each device holds a quarter of the rows. JAX adds up their shares of the gradient.
by_rows = NamedSharding(Mesh(jax.devices("cpu"), ["rows"]), PartitionSpec("rows"))
X_sharded, y_sharded = jax.device_put((X, y), by_rows)
print("rows on each device:", [len(shard.data) for shard in X_sharded.addressable_shards])

theta = jax.numpy.asarray(cg.data(model.parameters()))
for step in range(201):
    loss, gradient = jax.block_until_ready(value_and_grad(theta, X_sharded, y_sharded))
    theta -= 0.05 * gradient
    if step % 50 == 0:
        print(f"step {step:3}: loss {loss:.4f}")

_, native_gradient = fast.value_and_grad(theta, X, y)
difference = abs(value_and_grad(theta, X_sharded, y_sharded)[1] - native_gradient).max()
print(f"the sharded gradient differs from the native one by at most {difference:.0e}")
