"""The compiler: scalar code in, fast array code out. The rest of the project uses only the names below.

    trace/      runs the function once on symbols, and the engine's own rules after it, to record a program
    checks/     makes sure that this is what the function means
    ir/         that program, and the passes that improve it
    native/     runs a program as SIMD machine code
    arrays/     prints it as Array API source, which NumPy can run

There are three ways in: `compiled` is `cg.compile`, `derivatives` is `compiled=True`, and `automatic` serves `fit` and
`predict`, falling back on `eager`. Each has a `specialization` of the function for each shape of row, which records
it into an `executable`. That finds its programs in the `cache`, or builds them for one of the `backends`.
"""

from .automatic import Automatic
from .backends import choose_backend
from .compiled import Compiled, checked_parameters, compile
from .derivatives import CompiledDerivative
from .interface import Descent, Update
from .process import without_collecting
from .specialization import Specialization
from .trace.refusals import NotCompilable

__all__ = [
    "compile", "Compiled", "CompiledDerivative", "checked_parameters",
    "Automatic", "Specialization", "NotCompilable", "choose_backend", "Descent", "Update", "without_collecting",
]  # fmt: skip
