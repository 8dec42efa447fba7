"""Training.

losses       how wrong a prediction is
optimizers   how to move the parameters
loop         `fit`, which takes its `steps` through the compiler
diagnosis    why a network does not learn
"""

from .loop import History, fit

__all__ = ["History", "fit"]
