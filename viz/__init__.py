"""Pictures of graphs, models and training. This file only gathers the public names.

diagram/      `draw` and `frames`: still diagrams, drawn by Graphviz
page/         `explore`: one HTML file that steps through the forward and the backward pass
plots/        the `plot_...` functions, drawn by matplotlib
playground/   `playground`: a network that trains while you watch
sheet/        `cleargrad sheet`: exercises to print, and their worked key
site/         the playground and two more pages as a static site, with Python running in the browser
colors.py     the colours that all of them share

Each folder's __init__.py says where a change to it goes.
"""

from .diagram.drawing import Diagram, draw, frames
from .page.page import Page, explore
from .playground import playground
from .playground.tables import read_table
from .playground.toys import toy_data
from .plots.functions import plot_activations, plot_descent, plot_transformation
from .plots.models import plot_decision_boundary, plot_fit, plot_loss
from .plots.vectors import plot_vectors

__all__ = [
    "draw", "frames", "explore", "Diagram", "Page",
    "plot_loss", "plot_fit", "plot_decision_boundary", "plot_activations", "plot_descent", "plot_transformation",
    "plot_vectors", "playground", "toy_data", "read_table",
]  # fmt: skip
