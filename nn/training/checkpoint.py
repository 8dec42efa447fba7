"""`Checkpoint`: a point in training to come back to."""

from ...engine.state import State
from ...engine.state.snapshots import Snapshot
from ..module import Module, memory_of
from .steps import Stepping


class Checkpoint:
    """All that training changes, as it stands now: the weights, the optimiser and how far the shuffles have got."""

    def __init__(self, model: Module, weights: Snapshot, optimizer: Stepping | None) -> None:
        self._memory, self._weights = memory_of(model), weights
        self.theta = weights.numbers()
        self._streams = self._memory.streams
        self._optimizer = State(optimizer, self._streams, follows_code=False)
        # Only a model that runs on the eager engine can keep anything else, such as a running mean.
        self._model = None if self._memory.trains_eagerly is False else State(model, follows_code=False)

    def restore(self) -> None:
        """Put it all back, so that training goes on from here exactly as it did, or would have."""
        self._weights.write(self.theta)
        self._optimizer.restore()
        self._memory.streams = self._streams
        if self._model and self._memory.trains_eagerly:
            self._model.restore()
