"""Linear and logistic regression.

linear, logistic                  the two models, and in `base` what they share
least_squares, descent, newton    the solvers
weighting                         how much each row counts
summary                           the coefficients, explained
estimator                         what scikit-learn asks of a model
"""
