import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn


@pytest.fixture
def awkward_labels():
    return [
        "w_{1}",
        "x>0",
        "|x|",
        r"\nabla",
        r"\N\G",
        "ŷ",
        "</script>",
        'say "hi"',
        "a&amp;b",
        "<b>x</b>",
        "end\\",
    ]


@pytest.fixture
def network_loss():
    def loss_and_model(sizes, count, **options):
        model, rows = (
            nn.MLP(sizes[0], sizes[1:], seed=1, **options),
            np.random.default_rng(0).normal(size=(count, sizes[0])),
        )
        return cg.mean([nn.hinge(model(row), 1) for row in rows]), model

    return loss_and_model
