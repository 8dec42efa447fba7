"""Derivatives of functions.

derivatives    grad, jacobian and hessian
pullback       the backward pass on other numbers than floats, for those and for the compiler
gradcheck      the rules' answer against measured slopes
"""
