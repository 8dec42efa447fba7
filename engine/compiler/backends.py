"""The one place that chooses a back end."""

import importlib.util
from typing import Literal

from .arrays.runtime import NumPyBackend
from .interface import Backend
from .native.runtime import NativeBackend

BackendName = Literal["native", "numpy"]


def choose_backend(
    name: BackendName | None = None, threads: int | None = None, vector_bits: int | None = None
) -> Backend:
    """The back end of that name. Without one, native code wherever it can be made."""
    if name not in (None, "native", "numpy"):
        raise ValueError(f"backend must be 'native' or 'numpy', not {name!r}")
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    if name == "native" or (name is None and _has_llvmlite()):
        return NativeBackend(threads, vector_bits)
    return NumPyBackend()


def _has_llvmlite() -> bool:
    try:
        return importlib.util.find_spec("llvmlite") is not None
    except (ImportError, ValueError):
        return False
