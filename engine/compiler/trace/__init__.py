"""From a Python function to a program.

recording   a program as it is being written
symbols     stand where floats would, and write to it
tracer      makes Values answer with symbols
datum       a row's number, which must not be looked up by hash
tracing     runs the function
refusals    what cannot be compiled
gradient    adds the backward pass, by running the engine's own rules on the symbols
"""
