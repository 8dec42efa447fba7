"""Derivatives of functions, on the eager engine.

derivatives    calls the function, chooses between the next two, and gives the result its shape
as_numbers     a Jacobian of floats
as_graphs      a Jacobian of Values, which can be differentiated again
gradcheck      compares the rules' answer with finite differences
"""
