"""Plots, drawn by matplotlib. Each takes the axes `ax` to draw on, or makes a new figure, and returns the axes.

models.py      a model's loss during training, its fit to the data, and its decision boundary
functions.py   activations, a descent across a loss surface, and a matrix as a transformation
vectors.py     vectors as arrows, with their angle and projection
axes.py        the helpers that these share

A new plot is a function in one of these files. List it in viz/__init__.py and in docs/reference.md.
"""
