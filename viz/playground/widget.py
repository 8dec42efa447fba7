"""Shows the playground in a notebook. It is the same page in a frame, and its messages go through the kernel."""

import importlib
from importlib.resources import files
from typing import Any

from .session import Sessions, page


def widget_for(sessions: Sessions) -> Any:
    """A widget, for Jupyter, Colab, VS Code or marimo."""
    try:
        anywidget, traitlets = map(importlib.import_module, ["anywidget", "traitlets"])
    except ImportError as error:
        raise ImportError(
            "in a notebook the playground needs anywidget: %pip install anywidget, and reload the page"
        ) from error

    def answer(widget: Any, envelope: dict[str, Any], _buffers: object) -> None:
        widget.send({"id": envelope["id"], "text": sessions.answer(envelope["text"])})

    members = {
        "_esm": files(__package__).joinpath("widget.js").read_text(encoding="utf-8"),
        "page": traitlets.Unicode(page("framed.js")).tag(sync=True),
        "__repr__": lambda _: "<The playground. It shows while its notebook is running.>",
    }
    widget = type("Playground", (anywidget.AnyWidget,), members)()
    widget.on_msg(answer)
    return widget
