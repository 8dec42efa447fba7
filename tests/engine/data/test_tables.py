import numpy as np
import pandas as pd
import pytest

from cleargrad.engine.data.tables import as_finite, feature_matrix


def test_columns_are_matched_by_name():
    table = pd.DataFrame({"b": [3, 4], "unused": ["x", "y"], "a": [1, 2]})
    assert feature_matrix(table, ["a", "b"]).tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize(
    "cell, cause", [(np.nan, "the number is missing"), (np.inf, "the number is infinite"), ("tall", "'tall' is text")]
)
def test_the_cell_at_fault_is_named(cell, cause):
    with pytest.raises(ValueError, match=f"X, column 'height', row 1: {cause}"):
        as_finite(pd.DataFrame({"age": [1, 2], "height": [1.5, cell]}), "X")
