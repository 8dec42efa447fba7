"""Where the demos put their pictures: out/, in the folder that they are run from."""

import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

if hasattr(sys.stdout, "reconfigure"):
    sys.stdout.reconfigure(errors="replace")  # a console that has no ∂ should not end a lesson


def out(name: str) -> Path:
    """The path for a file that a demo writes."""
    path = Path("out") / name
    path.parent.mkdir(exist_ok=True)
    print(f"[writes {path}]")
    return path


def panels(count: int = 1, rows: int = 1) -> Any:
    """The axes of a new figure: one, or an array of `count`."""
    size = (6.4, 4.8) if count == 1 else (4.2 * count / rows, 3.8 * rows)
    axes = Figure(figsize=size, layout="constrained").subplots(rows, count // rows, squeeze=False).ravel()
    return axes[0] if count == 1 else axes


def save(axes: Any, name: str) -> None:
    """Save the figure that `axes` is in."""
    axes.figure.savefig(out(name), dpi=110)
