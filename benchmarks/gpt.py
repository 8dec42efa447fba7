"""The transformer demo's loss and gradient for one batch, beside the same model in JAX and PyTorch."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F
from peers import flat_layers, jax_contenders, layer_arrays, torch_contenders
from timing import Contender, Result, race

import cleargrad as cg

sys.path.append(str(Path(__file__).parent.parent / "demos" / "beyond"))
import transformer  # noqa: E402
from transformer import HEADS, PADDING, WIDTH  # noqa: E402

BATCH, CONTEXT = 128, 16
EAGER_NAMES = 4  # the eager engine takes them one by one, so a few show its time for a name


def in_jax(weights: Any, tokens: Any, targets: Any) -> Any:
    """The mean loss of a name."""
    letters, positions, (query, key, value, merge, up, down, score) = weights

    def normalize(x: Any) -> Any:
        return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-5)

    def linear(layer: Any, x: Any) -> Any:
        return x @ layer[0] + layer[1]

    x = letters[tokens] + positions
    q, k, v = (linear(layer, normalize(x)).reshape(BATCH, CONTEXT, HEADS, -1) for layer in (query, key, value))
    similarity = jnp.einsum("bqhd,bkhd->bhqk", q, k) * (WIDTH // HEADS) ** -0.5
    attention = jax.nn.softmax(jnp.where(jnp.tri(CONTEXT, dtype=bool), similarity, -jnp.inf))
    x = x + linear(merge, jnp.einsum("bhqk,bkhd->bqhd", attention, v).reshape(x.shape))
    x = x + linear(down, jax.nn.relu(linear(up, normalize(x))))
    log_probabilities = jax.nn.log_softmax(linear(score, normalize(x)))
    chosen = jnp.take_along_axis(log_probabilities, jnp.maximum(targets, 0)[..., None], -1)[..., 0]
    return -jnp.where(targets != PADDING, chosen, 0).sum() / BATCH


def in_torch(weights: Any, tokens: Any, targets: Any) -> Any:
    """The mean loss of a name."""
    letters, positions, (query, key, value, merge, up, down, score) = weights

    def normalize(x: Any) -> Any:
        return F.rms_norm(x, (WIDTH,), eps=1e-5)

    def linear(layer: Any, x: Any) -> Any:
        return torch.addmm(layer[1], x, layer[0])

    x = (F.embedding(tokens, letters) + positions).view(-1, WIDTH)
    seen = normalize(x)
    q, k, v = (linear(layer, seen).view(BATCH, CONTEXT, HEADS, -1).transpose(1, 2) for layer in (query, key, value))
    blend = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = x + linear(merge, blend.transpose(1, 2).reshape(x.shape))
    x = x + linear(down, linear(up, normalize(x)).relu_())
    scores = linear(score, normalize(x))
    return F.cross_entropy(scores, targets.view(-1), ignore_index=PADDING, reduction="sum") / BATCH


def results() -> Iterator[Result]:
    """The rows of the table."""
    names = transformer.read_names(None)[::40][:BATCH]
    tokens, targets = transformer.encode(names, "abcdefghijklmnopqrstuvwxyz", CONTEXT)
    model = transformer.GPT(27, CONTEXT)
    parameters = model.parameters()
    fast = cg.compile(lambda x, y: transformer.name_loss(model(x), y), parameters)
    theta = cg.data(parameters)

    def eagerly() -> Any:
        model.zero_grad()
        total = 0.0
        # Eager code can stop at the name's end, where compiled code has to go through the padding.
        for name, x, y in zip(names[:EAGER_NAMES], tokens.tolist(), targets.tolist()):
            loss = transformer.name_loss(model(x[: len(name) + 1]), y) / EAGER_NAMES
            loss.backward()
            total += loss.data
        return total, cg.grads(parameters)

    def flat(gradients: Any) -> np.ndarray:
        return np.concatenate([np.ravel(gradients[0]), np.ravel(gradients[1]), flat_layers(gradients[2])])

    layers = [model.query, model.key, model.value, model.merge, *model.think.layers, model.score]
    weights = cg.data(model.letters), cg.data(model.positions), [layer_arrays(layer) for layer in layers]
    contenders = [Contender("cleargrad", lambda: fast.value_and_grad(theta, tokens, targets))]
    contenders += jax_contenders(in_jax, weights, (tokens, targets), flat)
    contenders += torch_contenders(in_torch, weights, (tokens, targets), flat)
    figures = race(contenders)
    yield Result(f"transformer, {BATCH} names", figures, None, 1)

    few = Contender("cleargrad", lambda: fast.value_and_grad(theta, tokens[:EAGER_NAMES], targets[:EAGER_NAMES]))
    eager = race([few, Contender("eager", eagerly)])["eager"]
    yield Result(
        "the same, for each name",
        {"cleargrad": figures["cleargrad"] / BATCH, "our eager engine": eager / EAGER_NAMES},
        100,
        None,
    )
