"""Tells whose code a thing is: the user's, a library's or ours. Only the user's is searched for what it can reach."""

import sys
from functools import cache
from types import FunctionType, ModuleType

# These packages' objects lead to the whole process. So an object's own attributes are watched, and no more.
MACHINERY = frozenset(
    {"matplotlib", "seaborn", "plotly", "PIL", "IPython", "ipykernel", "comm", "tqdm", "rich", "wandb", "_pytest"}
    | {"logging", "threading", "concurrent", "multiprocessing", "asyncio"}
)
# These packages' code is taken to read nothing of the user's but what it is given.
TRUSTED = (
    {"cleargrad", "numpy", "scipy", "pandas", "torch", "jax", "sklearn", "mpmath", "sympy"}
    | MACHINERY
    | sys.stdlib_module_names
)
_DEFINED_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE


def module_of(thing: object) -> str:
    """The name of a module, or of the one in which a function, a class or an object's class was written."""
    if type(thing) is FunctionType:
        return str(thing.__globals__.get("__name__"))  # a decorator may have copied `__module__` from elsewhere
    if issubclass(type(thing), ModuleType):
        return str(vars(thing).get("__name__"))
    kind: type = thing if issubclass(type(thing), type) else type(thing)  # type: ignore[assignment]
    is_from_exec = kind.__module__ == "builtins" and kind.__flags__ & _DEFINED_IN_PYTHON
    return "" if is_from_exec else str(kind.__module__)


def package_of(thing: object) -> str:
    """The top-level package of `module_of`."""
    return module_of(thing).partition(".")[0]


def is_a_librarys(thing: object) -> bool:
    """Whether it comes from Python itself or from an installed package, other than one that is built on cleargrad."""
    return is_a_librarys_module(module_of(thing))


def is_a_librarys_module(module: str) -> bool:
    """Whether the module of that name is Python's own, ours, or from an installed package."""
    return module.partition(".")[0] in TRUSTED or module.startswith("_cython") or is_installed(module)


@cache
def is_installed(module: str) -> bool:
    """Whether the module comes from a package that is not built on cleargrad."""
    names = getattr(sys.modules.get(module), "__dict__", {})
    file = str(names.get("__file__"))
    is_installed = "site-packages" in file or "dist-packages" in file
    return is_installed and "cleargrad" not in map(package_of, list(names.values()))
