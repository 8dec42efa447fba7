"""Turns a Python function into a program, by running it on symbols.

    tracing        `Trace` runs the function. Start here.
    substitution   makes the Values that exist already answer with symbols
    row_value      keeps a number from the row from being told from a float
    symbols        stand where floats would. To allow or refuse a Python operator, go here.
    rolling        records a `cg.scan` as a loop
    lookups        records a pick from a tall table as a gather
    odd_numbers    are those for which a symbol cannot stand in
    recording      the list of operations that the symbols write to
    size           the limit on that list, and what a function that is past it is told
    refusals       the errors for what cannot be compiled

These take the function's branches:

    branches         answers `bool` and `int` of a symbol, and chooses which call to fork
    paths            runs that call along each of its paths
    joining          makes one result of theirs
    branch_effects   notices a side effect under a branch
    stepping         finds its line
    python_functions `math`'s functions, and a list that takes a symbol as an index

Then the engine's own rules run on the same symbols, and add the derivatives to the recording:

    builder        multiplies and adds what the rules give
    gradient       makes the programs for the results and for a gradient
    loop_nodes     take either pass through a loop
    bundles        saves work for each weight of a wide dot
    jacobian       makes the program for a Jacobian
    failing_scans  makes the program that finds the step at which a long scan fails, and replays that step
"""
