"""Numbers, below any graph.

recorders    what may stand where a float would
primitives   the table of operations that everything else is made of
arithmetic   those operations as functions, in which the rules are written
array        `cg.Array`, which hands NumPy's functions over to ours
dependence   which Values a derivative is being taken by
conversion   users' numbers as floats
tables       users' lists, arrays and DataFrames as arrays of floats
"""
