"""The playground. One Python object answers small messages from a page, which pulls; each host is only a pipe.

session          answers the messages
settings         all that the page can choose
problems         the data, the model and the loss, from `toys`, from `tables`, or from the user
tables           reads a file, through `rows`, `header`, `summaries`, `columns` and `cells`; `notes` words what was lost
run              trains with `nn.fit`, and can go back in time
wiring           finds a model's neurons; `scenery`, `inspection` and `findings` work out what the page shows
script           the run as a program; `sharing` says what a link to it lacks
server, widget   the pipes
app.js           the page, with served.js and framed.js as its ends of the pipes
"""

import importlib
import sys
from typing import Any

from ...engine.data.tables import Table
from ...nn import Module
from ...nn.training.losses import Loss
from ...nn.training.steps import Stepping


def playground(
    model: Module | None = None,
    X: Table | None = None,
    y: Table | None = None,
    *,
    loss: Loss | None = None,
    optimizer: Stepping | None = None,
) -> Any:
    """Watch a model learn. In a notebook it shows inline; from a script it opens the browser, and returns on Ctrl-C.

    It trains `model` itself, on `X` and `y`. Without a model the page builds one, and without data it has toy sets.
    By default the loss is the one that suits the model's outputs and `y`.
    """
    if sys.platform == "emscripten":
        raise RuntimeError("in a browser there is no server to start: open the site's Playground page")
    sessions = start(model, X, y, loss, optimizer)
    return _part("widget").widget_for(sessions) if _is_in_a_notebook() else serve(sessions)


def start(*given: object, **named: object) -> Any:
    """The `Sessions` for what is `Given`."""
    return _part("session").Sessions(_part("problems").Given(*given, **named))


def serve(sessions: Any, port: int = 0, opens_browser: bool = True) -> None:
    """Print the URL, and answer until Ctrl-C."""
    _part("server").Server(sessions, port).run(opens_browser)


def _part(name: str) -> Any:
    """They are imported on first use, to keep `import cleargrad` quick."""
    return importlib.import_module(f".{name}", __name__)


def _is_in_a_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") or ("marimo" in sys.modules and sys.modules["marimo"].running_in_notebook())
