"""`fit`, which checks its arguments, shows the progress bar, and leaves the epochs to trainer.py."""

import importlib
import time
from collections.abc import Iterable

from ...engine.data.tables import Table
from ..initialization import checked_count
from ..module import Module
from .losses import Loss, mse
from .steps import Stepping
from .trainer import Callback, History, Trainer, Validation

_SECONDS_BEFORE_THE_BAR = 1.0


def fit(
    model: Module,
    X: Table,
    y: Table,
    loss: Loss = mse,
    epochs: int = 1000,
    batch_size: int | None = None,
    optimizer: Stepping | None = None,
    seed: int | None = None,
    validation: Validation | None = None,
    *,
    sample_weight: Table | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> History:
    """Train `model` on the rows of `X` and `y`, and return the loss of each epoch.

    `loss` is any function of one row's output and target. With a `batch_size`, each epoch shuffles the rows,
    repeatably if there is a `seed`, and takes a step for each batch; without, a step uses all the rows.
    `optimizer` defaults to Adam with lr=0.01, and only its parameters are trained. `validation` is `(X, y)` or
    `(X, y, weights)`, to measure after each epoch. A long fit shows a progress bar, unless `progress` is false.

    `sample_weight` says how much each row counts, so that an epoch's loss is a weighted mean. Rows of weight 0 are
    left out before the batches are made. The other weights are scaled to a mean of 1, and multiply their rows' losses.

    `callback(history)` runs after each epoch. It may read or set the weights, change `optimizer.lr`, or return True
    to stop. Another fit with the same optimiser and seed goes on exactly where this one ends.

    The result is that of a loop by hand. The model is compiled if that makes no difference. Otherwise it runs on the
    eager engine, with a NotCompiledWarning.
    On Ctrl-C the model keeps what it has learnt. If training diverges, the model goes back to its best epoch
    and FloatingPointError is raised.
    """
    checked_count("epochs", epochs)
    if batch_size is not None:
        checked_count("batch_size", batch_size)
    if not (callback is None or callable(callback)):
        raise TypeError(f"callback must be a function of the history, not {callback!r}")
    trainer, history = Trainer(model, X, y, loss, batch_size, optimizer, seed, validation, sample_weight), History()
    trainer.train(_with_progress_bar(range(epochs), history) if progress else range(epochs), history, callback)
    return history


def _with_progress_bar(epochs: range, history: History) -> Iterable[int]:
    """The epochs. If they turn out to take a while, a bar shows the rest of them."""
    remaining, started = iter(epochs), time.monotonic()
    for epoch in remaining:  # a short fit needs no bar, and importing tqdm would be much of its time
        yield epoch
        if time.monotonic() - started >= _SECONDS_BEFORE_THE_BAR:
            break
    if len(history.loss) < len(epochs):
        tqdm = importlib.import_module("tqdm.auto").tqdm
        # disable=None: only a terminal or a notebook gets the bar, never a pipe or a file.
        with tqdm(
            remaining, initial=len(history.loss), total=len(epochs), unit="epoch", disable=None, leave=False
        ) as bar:
            for epoch in bar:
                bar.set_postfix_str(f"loss {history.loss[-1]:.4g}", refresh=False)
                yield epoch
