"""Derivatives of functions.

derivatives    grad, jacobian and hessian
pullback       the backward pass on other numbers than floats, for those and for the compiler
cuts           what goes back when 0 meets inf
checks         applies that to the eager pass
gradcheck      the rules' answer against measured slopes
"""
