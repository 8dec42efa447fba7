"""Training: `fit`, and the losses and optimisers that it takes.

    losses       how wrong a prediction is
    optimizers   how to move the parameters, given their gradients
    loop         `fit` and its progress bar
    trainer      the epochs that `fit` runs: batches, validation, callbacks and divergence
    steps        how the trainer takes an optimiser's steps, in compiled code if it can
    isolation    whether the user's own optimiser can get at the Values, or can step on arrays alone
    checkpoint   lets the playground go back to an earlier point of a fit
    diagnosis    `cg.diagnose`: why a network does not learn

A new loss is one function in losses.py, and a new optimiser is one class in optimizers.py. The top of each file shows
an example. Export it from nn/__init__.py. Nothing has to be registered, and no derivative has to be written.
"""

from .checkpoint import Checkpoint
from .loop import fit
from .trainer import History, Trainer

__all__ = ["Checkpoint", "History", "Trainer", "fit"]
