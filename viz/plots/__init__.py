"""Plots, through matplotlib. Each draws on `ax`, or on a new figure, and returns the axes.

models       how a model trains, and what it has learnt
functions    activations, losses and matrices in themselves
axes         what those share
"""
