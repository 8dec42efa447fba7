"""The compiler: it takes scalar code for one row of data, and runs it quickly over whole arrays.

The rest of the project uses only these names:

    compile, Compiled          `cg.compile`, and what it returns
    CompiledDerivative         what `cg.grad(f, compiled=True)` and its kin return
    Specialization, Automatic  how `fit` and `predict` compile a model without being asked
    NotCompilable              the error for a function that only the eager engine can run
    choose_backend             native code or NumPy
    Update, Descent            how an optimiser hands its steps to a back end
    checked_parameters         the check that every list of parameters gets
    without_collecting         pauses the garbage collector while many Values are made

A call goes down this list. A change belongs in the first place that knows about it.

    compiled, derivatives, automatic   the three ways in. Each turns its arguments into arrays of rows.
    specialization   decides when to record the function, for one shape of row, and does so
      trace/         runs the function on symbols, and then the engine's own rules, to write a program
      checks/        makes sure that the program means what the function means
    executable       runs a recording, and deals with inf and NaN
      cache          shares programs between recordings that are alike
      ir/            defines a program, and optimises it
      backends       chooses one of the next two, which both implement `interface`
      native/        runs a program as SIMD machine code
      arrays/        prints a program as Array API source, which NumPy can run
    eager            runs the rows on the eager engine, when `automatic` cannot compile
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
    "compile", "Compiled", "CompiledDerivative", "Specialization", "Automatic", "NotCompilable",
    "choose_backend", "Update", "Descent", "checked_parameters", "without_collecting",
]  # fmt: skip
