import os
from pathlib import Path

import mpmath
import numpy as np
import pytest
from hypothesis import settings

from cleargrad.engine.compiler import cache
from cleargrad.engine.compiler.native.runtime import NativeBackend
from cleargrad.engine.compiler.trace.tracing import Trace

# These are in fixtures/.
pytest_plugins = ["agreement", "browsers", "catalogue", "engines", "nist", "random_programs", "verifier"]

os.environ["MPLBACKEND"] = "Agg"
mpmath.mp.dps = 60
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, report_multiple_bugs=False)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared_data(root):
    folder = root.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public reference data in ../shared/data is absent")
    return folder


@pytest.fixture
def draws():
    """A generator of each test's own, so that no test's numbers depend on which ran before it."""
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _no_programs_from_other_tests():
    cache.recent.clear()


@pytest.fixture
def loads(monkeypatch):
    """The programs that the native back end has been given."""
    loaded, load = [], NativeBackend.load
    monkeypatch.setattr(NativeBackend, "load", lambda self, program: loaded.append(program) or load(self, program))
    return loaded


@pytest.fixture
def recordings(monkeypatch):
    """An item for each time that a function has been run on symbols."""
    runs, run = [], Trace._run
    monkeypatch.setattr(Trace, "_run", lambda *arguments: runs.append(1) or run(*arguments))
    return runs
