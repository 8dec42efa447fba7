"""Linear and logistic regression, with scikit-learn's interface.

    linear, logistic   the two models: how each is fitted, and how it predicts
    base               what they share: each keeps its fitted numbers in one linear `Layer`
    estimator          the methods that scikit-learn's pipelines and searches call
    problem            the checked rows of one fit, and their loss as a function of the weights
    least_squares      the exact solver
    descent            gradient descent, plain and by L-BFGS
    newton             Newton's method, for a logistic regression with no penalty
    summary            the coefficients, explained

A new solver is a branch in the model's `fit`. A new setting is an argument of its constructor, kept under the same
name; to save it, add it to `Writer._regression_fields` in saving/entries.py.
"""
