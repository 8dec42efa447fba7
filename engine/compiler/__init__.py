"""The compiler: scalar code in, fast array code out.

    trace/      runs the function once on symbols, and the engine's own rules after it, to record a program
    checks/     makes sure that this is what the function means, now and at every later call
    ir/         that program, and the passes that improve it
    native/     runs a program as SIMD machine code
    arrays/     prints it as Array API source, which NumPy can run

`compiled` is the object that users call, with a `version` for each shape of row. `eager` runs rows without it.
`jacobians` runs its Jacobians and Hessians, and `derivatives` is `compiled=True`.
`backends` chooses between the last two, which share an `interface`.
"""

from .compiled import Compiled, compile

__all__ = ["Compiled", "compile"]
