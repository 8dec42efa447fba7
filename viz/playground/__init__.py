"""The playground: a page on which a network can be watched as it learns.

The page sends small JSON messages to one Python object, and draws the replies. Python works out every number.

To add a control:
1. Add a field to `Settings` in settings.py, with its default and its check. Links then carry it by themselves.
2. Add an entry to `MENUS` in controls.js, with its title, its help and its options.
3. Use the setting. One that shapes the data or the model goes into datasets.py or problems.py, beside the line of
   the exported script that does the same. One that shapes training goes into run.py and script.py, and into `LIVE` in
   settings.py if it may change during a run.

A new optimiser is an entry in `OPTIMIZERS` in settings.py, with a title and a word of help in controls.js. A new toy
set or input feature goes into toys.py, and a new kind of message is a case in `Session._act`.

    settings          all that the page can choose
    session           answers the page's messages, for each tab
    datasets          the data: a toy set from `toys`, a file from `tables`, or the user's own
    tables            reads a CSV file, with `rows`, `layout`, `summaries`, `columns`, `cells` and `notes`
    problems          the data together with a model and a loss
    run               trains as `nn.fit` does, and can go back in time
    view_model        the numbers and words that the page draws; `wiring` finds the model's neurons for it
    inspection        a closer look at one parameter, or at one row
    findings          what `diagnose` sees, and since when
    script, sharing   the run as a program, and what a link to it lacks
    server, widget    carry the messages for a browser and for a notebook

    app.js            the page; protocol.js has the types of the replies, and conversation.js sends the messages
    controls.js       the menus along the top; datapanel.js has the controls for the data
    network.js, plot.js, charts.js, inspector.js, dialogs.js    the other parts of the page
    served.js, framed.js, widget.js                             start the page in a browser and in a notebook
"""

import sys
from importlib import import_module
from typing import Any

from ...engine.data.tables import Table
from ...nn import Module
from ...nn.training.losses import Loss
from ...nn.training.steps import Stepping

# The modules of this folder are imported on first use, to keep `import cleargrad` quick.


def playground(
    model: Module | None = None,
    X: Table | None = None,
    y: Table | None = None,
    *,
    loss: Loss | None = None,
    optimizer: Stepping | None = None,
) -> Any:
    """Watch a model learn. In a notebook this returns a widget; from a script it opens the browser until Ctrl-C.

    It trains `model` itself, on `X` and `y`. Without a model the page builds one, and without data it has toy sets.
    By default the loss is the one that suits the model's outputs and `y`.
    """
    if sys.platform == "emscripten":
        raise RuntimeError("in a browser there is no server to start: open the site's Playground page")
    sessions = start(model, X, y, loss, optimizer)
    return import_module(".widget", __name__).widget_for(sessions) if _is_in_a_notebook() else serve(sessions)


def start(*given: object, **named: object) -> Any:
    """The `Sessions` that answers a page's messages. The arguments are those of `problems.Given`."""
    return import_module(".session", __name__).Sessions(*given, **named)


def serve(sessions: Any, port: int = 0, opens_browser: bool = True) -> None:
    """Print the URL, and answer until Ctrl-C."""
    import_module(".server", __name__).Server(sessions, port).run(opens_browser)


def _is_in_a_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") or ("marimo" in sys.modules and sys.modules["marimo"].running_in_notebook())
