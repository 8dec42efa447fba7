"""Plots, through matplotlib. Each draws on `ax`, or on a new figure, and returns the axes.

models       how a model trains, and what it has learnt
functions    activations, losses and matrices in themselves
vectors      arrows, angles and projections
axes         what those share
"""
