"""Derivatives of functions, on the eager engine.

derivatives      calls the function, chooses between the next two, and gives the result its shape
float_jacobian   a Jacobian of floats
graph_jacobian   a Jacobian of Values, which can be differentiated again
gradcheck        compares the rules' answer with finite differences
"""
