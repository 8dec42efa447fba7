"""The array back end, which prints a program as Array API source for NumPy, JAX or PyTorch.

The source is what `fast.source` shows. Where there is no llvmlite, it is also how compiled functions run.

    groups          vectorises the program: it decides which scalars form one array
    translator      writes a statement for each of those arrays
    loops           writes those for the parts of a loop
    gather          writes the expression that fetches given scalars from the arrays that hold them
    code, names     build the syntax trees, and choose the variables' names
    statements      removes dead statements, inlines short ones, and lays out the lines
    printer         puts the module's text around them
    runtime         runs that text with NumPy, after `numpy_rewrites` has made it faster

A new primitive is printed as `xp.<its name>`. If the Array API has no such function, add it to a table in `translator`.
"""
