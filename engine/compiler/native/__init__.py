"""The native back end.

A program becomes a *tape*: a list of calls to small SIMD kernels, each with a table of the places to read and
write. LLVM compiles only the kernels, a few dozen at most, so its work does not grow with the program.
The lanes of a vector run across rows. A block of rows goes through the whole tape, forward and backward,
while its numbers are still in the cache.

    schedule    program -> steps: fused expressions, matrix tiles
    merging     small steps as one, for a program that runs often
    tape        steps -> tables of addresses
    kernels, matrix_kernels     the kernels, written with `emit`
    formulas    the primitives on vectors, from `vector_math`, `vector_angles` and `vector_powers`
    jit         kernels -> machine code
    runtime     memory, blocks of rows and `threads`, one for each of the `cores`
"""
