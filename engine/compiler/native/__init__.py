"""The native back end, which runs a program as SIMD machine code.

A program becomes a *tape*: a list of calls to small kernels, each with a table of the addresses to read and write.
This is threaded code. LLVM compiles only the kernels, a few dozen at most, so its work does not grow with the program.
The lanes of a vector run across rows. A block of rows goes through the whole tape, forward and backward, while its
numbers are still in the cache. Read `layout` first, since it defines the words that the other files use.

From a program to a tape:
    fusion          joins elementwise operations into expressions
    schedule        chooses a kernel for each piece of work, and tiles the matrix products; the result is `steps`
    loops           does the same for the parts of a loop
    lookups         does the same for looking rows up in a table, with `lookup_kernels`
    merging         fuses neighbouring steps further, once a program has run for a while
    few_rows        other steps and a kernel for the products of a run that has only a few rows
    sums            lays out the sums over the rows, and turns them into means
    tape            allocates the slots, and encodes the steps

From a kernel to machine code:
    kernels         the kernels, with `matrix_kernels` and `loop_kernels`, written with `kernel_writer` and `emit`
    formulas        each primitive on vectors, with `vector_math` and the other `vector_` files
    jit             compiles and caches kernels

Running:
    runtime         the back end itself: it owns the memory and divides up the rows
    threads, cores  the thread pool, and its size
    in_place        an optimiser's update as one kernel
    descent         many steps of training in one call

A new primitive works at once if the C library has a function of its name. To make it fast, add a function of that name
to a `vector_` module. The sizes of tiles are in `schedule`, and the thresholds for threads are in `runtime`.
"""
