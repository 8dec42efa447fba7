"""From a Python function to a program.

recording   a program as it is being written
symbols     stand where floats would, and write to it
tracer      makes Values answer with symbols
datum       a row's number, which must not be looked up by hash
tracing     runs the function
refusals    what cannot be compiled
builder     runs the engine's own rules on the symbols
gradient    uses that to add the backward pass
jacobian    or the passes for a Jacobian
"""
