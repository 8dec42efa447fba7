"""Derivatives of functions.

derivatives    calls the function, and gives its derivative a shape
as_numbers     a Jacobian of floats
as_graphs      a Jacobian of Values, which can be differentiated again
passes         forward and reverse mode, for those two and for the compiler
cuts           what goes back when 0 meets inf
checks         applies that to the eager pass
gradcheck      the rules' answer against measured slopes
"""
