"""The compiler: scalar code in, fast array code out.

    tracing     runs the function once on `symbols`, which record a `program`
    gradient    adds the backward pass, by running the engine's own rules on the symbols
    passes      drop dead code and turn chains of products into dots; `matrices` groups those
    native/     runs the program as SIMD machine code
    arrays/     prints it as Array API source

`compiled` is the object that users call.
"""

from .compiled import Compiled, compile

__all__ = ["Compiled", "compile"]
