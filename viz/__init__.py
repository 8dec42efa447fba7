"""Pictures: diagrams of graphs and networks, a page to step through, and plots."""

from .diagram import Diagram, draw, frames
from .page import Page, explore
from .plots import plot_activations, plot_decision_boundary, plot_descent, plot_fit, plot_loss, plot_transformation

__all__ = [
    "draw", "frames", "explore", "Diagram", "Page",
    "plot_loss", "plot_fit", "plot_decision_boundary", "plot_activations", "plot_descent", "plot_transformation",
]  # fmt: skip
