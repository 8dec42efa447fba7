"""What value.py, rules.py and backward.py stand on. Nothing here imports from the rest of cleargrad.

op           `Op`: one kind of operation, with its derivative rule
node         `Node`: the fields of a Value, and the methods that it has beyond value.py
numbers      what counts as a number, and what may stand where a float would
primitives   the table of operations that everything else is made of
arithmetic   those operations as functions, in which the rules are written
graph        walks over the computation graph, and its topological order
passes       reverse mode and forward mode, on numbers of the caller's choosing
checks       the checks before and after a backward pass
cuts         what goes back when a gradient of 0 meets an infinite derivative
faults       the error messages that name the op to blame for inf or NaN
tracers      lets the compiler and `cg.derive` answer for `Value.data`
pickling     keeps our modules' paths out of pickles
copying      pickling and deep copies of a graph of any depth
"""
