"""Linear and logistic regression.

linear, logistic                  the two models, and in `base` what they share
least_squares, descent, newton    the solvers
summary                           the coefficients, explained
"""
