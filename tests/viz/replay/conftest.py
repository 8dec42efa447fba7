from contextlib import suppress

import pytest

from cleargrad.viz.replay import Recorder


@pytest.fixture
def record():
    """Runs some source, and gives its recorder and its variables."""

    def run(source):
        recorder, variables = Recorder("script.py", source), {"__name__": "__main__"}
        with suppress(Exception):
            recorder.run(compile(source, "script.py", "exec"), variables)
        return recorder, variables

    return run


@pytest.fixture
def descent():
    """With e = 2w − 3 the gradient is 4e, so each turn multiplies e by 0.2: the losses are 4, 0.16, 0.0064, ..."""
    return """from cleargrad import Value
w = Value(0.5)
for turn in range(6):
    z = w * 2
    e = z - 3
    L = e**2
    w.grad = 0.0
    L.backward()
    w.data -= 0.1 * w.grad
    print("</script><b>turn</b>", turn)
"""
