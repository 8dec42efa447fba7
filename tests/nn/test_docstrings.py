"""What `help` and the site's API pages say of members that get no docstring in the usual way."""

import inspect

import pytest

from cleargrad import nn


@pytest.mark.parametrize("name", ["weights", "biases"])
def test_a_layers_arrays_are_described_and_not_their_descriptor(name):
    assert inspect.getdoc(getattr(nn.Layer, name)).startswith(f"The neurons' own {name}")


@pytest.mark.parametrize("name", [name for name in nn.__all__ if hasattr(getattr(nn, name), "forward")])
def test_forward_is_not_explained_by_forward(name):
    assert "forward" not in inspect.getdoc(getattr(nn, name).forward)
