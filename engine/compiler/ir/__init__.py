"""The intermediate representation: the form in which `trace/` hands a computation to the back ends.

    program       defines a Program, which is a list of scalar operations for one row of data
    loops         puts each operation inside the loop that repeats it
    passes        optimises a program: it removes dead code and turns chains of products into dot products
    matrices      groups those dot products into matrix products, for both back ends
    interpreter   evaluates operations on floats, so that a recording can be checked against the eager function

A new optimisation is a function in `passes`, added to `PASSES`. A new kind of scalar operation needs no change here: it
is a row in `core/primitives.py`. To see a program, print `cg.compile(...).program(*arrays)`.
"""
