"""Training.

losses       how wrong a prediction is
optimizers   how to move the parameters
loop         `fit`
trainer      its epochs, which take `steps` down an `objective`, and checkpoints to go back to
diagnosis    why a network does not learn
"""

from .loop import fit
from .trainer import Checkpoint, History, Trainer

__all__ = ["Checkpoint", "History", "Trainer", "fit"]
