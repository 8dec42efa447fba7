"""Pictures: diagrams of graphs and networks, a page to step through, plots, and the playground."""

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
