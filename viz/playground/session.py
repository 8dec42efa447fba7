"""Answers the page's messages.

A message is a JSON object whose `do` names an action, and every reply has all that the page shows. The reply to
`{"do": "train", "epochs": 5}` has the settings, a frame and the findings. It has the layout too, unless the message
names the one that the page already has. protocol.js lists the fields.
"""

import base64
import json
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from ... import nn
from ..page.bundling import document
from .findings import Findings
from .inspection import along_parameter, through_row
from .problems import Given, Problem, completed, for_real_data
from .run import Run
from .script import model_file, script_for
from .settings import GIVEN, LIVE, MOST_LAYERS, MOST_NEURONS, OPTIMIZERS, Settings, as_float, as_int
from .sharing import left_out_of_link, mismatch_of, own_parts
from .tables import MOST_BYTES, Sheet, parse_sheet
from .view_model import Json, ViewModel, palettes

LONGEST_MESSAGE = MOST_BYTES * 4 // 3 + 100_000  # A file travels as base64.
_MOST_CLOSED_TABS = 8  # Their runs are kept for a while, since a tab that is reloaded closes first.


def page(entry: str, connects: str = "'none'") -> str:
    """The page's HTML. `entry` is the script that starts it, and `connects` says where it may send requests."""
    sheets = ["page/stepthrough.css", "playground/playground.css"]
    return document("cleargrad playground", f"playground/{entry}", sheets, allowed={"connect-src": connects})


class Session:
    """One tab's run, and how it is being looked at."""

    def __init__(self, given: Given) -> None:
        self._given, self._has_own_model = given, given.model is not None
        self._selected: int | None = None  # the index of the parameter that is being inspected
        self._waiting_link: Json = {}  # a link's settings for a table, until its file is dropped
        self._has_been_opened = False
        self._load(completed(given.first_settings(), given, given.sheet), given.sheet)

    def answer(self, message: Json) -> Json:
        """Do what the message says. If that is refused, all stays as it was, and the reply has an `error` too."""
        action, reply = message.get("do"), dict[str, object]()
        self._run.catch_up()
        try:
            self._act(message, reply)
        except ValueError as error:
            reply["error"] = str(error)
        run = self._run
        with run.without_side_effects():
            if message.get("layout") != self._view.layout_name:
                reply["layout"] = self._view.layout() | {"choices": self._choices()}
            if self._selected is not None and not message.get("isBrief"):
                reply["parameter"] = along_parameter(run, self._selected)
            is_playing = action in ("train", "seek") and not message.get("isLast")
            return reply | {
                "findings": self._findings.current(is_playing),
                "settings": asdict(run.now.settings),
                "own": own_parts(run),
                "frame": self._view.frame(),
                "selected": self._selected,
            }

    def _act(self, message: Json, reply: Json) -> None:
        """Carry out the message's action, and put anything that it asks for into the reply."""
        run, problem = self._run, self._run.problem

        def index(key: str, name: str, items: Any) -> int:
            return as_int(name, message.get(key), 0, len(items) - 1)

        match message.get("do"):
            case "open":
                reply["palettes"] = palettes()
                # After a reload, the run knows its settings better than the URL does.
                is_resumed = self._has_been_opened and message.get("isResuming")
                self._has_been_opened = True
                if isinstance(message.get("settings"), dict) and not is_resumed:
                    self._follow_link(message["settings"])
            case "change":
                self._change(message.get("settings"))
            case "table":
                self._open_table(str(message.get("name"))[:200], str(message.get("content")))
            case "train":
                epochs = as_int("epochs", message.get("epochs", 1), 1, 10**9)
                run.train(epochs, as_float("seconds", message.get("seconds", 0.02), 0, 1))
            case "reset":
                run.restart()
            case "seek":
                run.go_to(index("at", "the moment", run.moments))
            case "set":
                parameter = index("index", "the parameter", problem.parameters)
                run.set_parameter(parameter, as_float("a weight", message.get("number"), -1e6, 1e6))
            case "select" if message.get("index") is None:
                self._selected = None
            case "select":
                self._selected = index("index", "the parameter", problem.parameters)
            case "axes":
                across, up = (index(axis, "an axis", problem.data.names) for axis in ("across", "up"))
                if across == up:  # Choosing the other axis's column swaps the two.
                    up, across = self._view.axes
                self._view.choose_axes(across, up)
            case "row":
                reply["row"] = through_row(run, index("row", "the row", problem.y))
            case "export":
                reply["export"] = {"script": script_for(run), "model": model_file(problem)}
            case "share":
                reply["leftOut"] = left_out_of_link(run)
            case "look":
                pass
            case unknown:
                raise ValueError(f"there is no action {str(unknown)[:40]!r}")

    def _choices(self) -> Json:
        """What the page's controls can offer."""
        given, sheet = self._given, self._sheet
        return {
            "data": [name for name, data in [(GIVEN, given.data), ("table", sheet)] if data],
            "hasToys": not (self._has_own_model and given.data),
            "hasItsOwnModel": self._has_own_model,
            "activations": list(nn.ACTIVATIONS),
            "optimizers": [*OPTIMIZERS] if given.optimizer is None else [GIVEN, *OPTIMIZERS],
            "mostLayers": MOST_LAYERS,
            "mostNeurons": MOST_NEURONS,
            "mostBytes": MOST_BYTES,
            "table": sheet
            and {
                "name": sheet.name,
                "inputs": sheet.inputs(),
                "targets": sheet.targets(),
                "categorical": sheet.categorical(),
            },
        }

    # ---- New settings ----

    def _follow_link(self, link: Json) -> None:
        """Take as many of a link's settings as can be taken. The error says why the run is not the link's, if so."""
        now, trouble = self._run.now, mismatch_of(link, self._given)
        if self._has_own_model and trouble:
            raise ValueError(trouble)
        if self._has_own_model and (len(self._run.moments) > 1 or now.changes):
            with suppress(ValueError):
                if now.settings.changed(link) == now.settings:
                    return
            raise ValueError(
                "This is not the link's run. Your model has been trained already, and keeps its own settings."
            )
        self._waiting_link = link if link.get("data") == "table" and not self._sheet else {}
        try:
            self._change(link)
        except ValueError as error:
            trouble = trouble or f"In the link, {error}"
            for name, setting in link.items():  # One bad setting should not cost the others.
                with suppress(ValueError):
                    self._change({name: setting})
        if trouble:
            raise ValueError(trouble)

    def _change(self, changes: object) -> None:
        if not isinstance(changes, dict):
            raise ValueError("a change needs its settings")
        now, sheet = self._run.now.settings, self._sheet
        settings = now.changed(changes)
        if settings.target != now.target:  # What was guessed for the old target may not suit this one.
            were_guessed = sheet and now.target and list(now.columns) == sheet.likely_features(now.target)
            settings = replace(settings, task="", columns=() if were_guessed else now.columns).changed(changes)
        is_other_data = settings.data == "table" or (self._given.data and settings.data != GIVEN)
        if self._has_own_model and (settings.features != now.features or is_other_data):
            raise ValueError("the inputs of your own model are fixed")
        if "columns" in changes and not settings.columns and now.columns:
            raise ValueError("at least one column must be an input")
        if settings.changes_since(now).keys() <= LIVE.keys():
            self._run.adjust(completed(settings, self._given, sheet))
        else:
            self._start_again(settings, sheet)

    def _open_table(self, name: str, content: str) -> None:
        if self._has_own_model:
            raise ValueError("your own model trains on the data that came with it")
        try:
            sheet = parse_sheet(name, base64.b64decode(content))
            settings = for_real_data(self._run.now.settings, "table", len(sheet))
            link, self._waiting_link = self._waiting_link, {}
            is_the_links_table = str(link.get("target")) in sheet.columns
            self._start_again(settings.changed(link) if is_the_links_table else settings, sheet)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def _start_again(self, settings: Settings, sheet: Sheet | None) -> None:
        """Replace the run, unless that fails. The user's own model goes back to the weights that it came with."""
        settings = completed(settings, self._given, sheet)
        earlier, at, axes = self._run, self._run.at, self._view.axes
        earlier.rewind()
        try:
            self._load(settings, sheet)
        except BaseException:
            earlier.go_to(at)
            raise
        if self._run.problem.data.names == earlier.problem.data.names:
            self._view.choose_axes(*axes)
        if self._run.problem.parameter_names != earlier.problem.parameter_names:
            self._selected = None

    def _load(self, settings: Settings, sheet: Sheet | None) -> None:
        run = Run(Problem(settings, self._given, sheet), settings)
        with run.without_side_effects():
            view = ViewModel(run)
        self._run, self._view, self._findings, self._sheet = run, view, Findings(run), sheet


class Sessions:
    """A session for each open tab. The user's own model has only one, which follows the tab that opened last."""

    def __init__(self, *given: Any, **named: Any) -> None:
        self._given = Given(*given, **named)
        self._spare: Session | None = Session(self._given)  # It is made now, so that a mistake is raised now.
        self._by_tab: dict[str, Session] = {}
        self._closed_tabs: list[str] = []
        self._lock, self._is_closed = threading.Lock(), False

    def answer(self, text: str | bytes) -> str:
        """The reply to a message, both as JSON."""
        with self._lock:
            if self._is_closed:
                return json.dumps({"error": "The playground has stopped.", "isDisplaced": True})
            try:
                message = json.loads(text)
                reply = self._reply(message) if isinstance(message, dict) else {"error": "a message is an object"}
            except Exception as error:  # The user's own code may raise anything, and the page is where to say so.
                reply = {"error": f"{type(error).__name__}: {error}"}
            return json.dumps(reply, separators=(",", ":"))

    def close(self) -> None:
        """Wait until the present message has been answered. After this, nothing touches the user's model."""
        with self._lock:
            self._is_closed = True

    def _reply(self, message: Json) -> Json:
        tab, action, is_shared = str(message.get("tab"))[:100], message.get("do"), self._given.model is not None
        if tab in self._closed_tabs:
            self._closed_tabs.remove(tab)
        if action == "leave":
            if not is_shared:  # The one run of the user's own model is never forgotten.
                self._closed_tabs.append(tab)
            if len(self._closed_tabs) > _MOST_CLOSED_TABS:
                self._by_tab.pop(self._closed_tabs.pop(0), None)
            return {}
        if tab not in self._by_tab:
            if action != "open":
                why = "Your model has moved to another tab." if is_shared else "This tab's run ended when it was left."
                return {"error": why, "isDisplaced": True}
            if is_shared and self._by_tab:
                _, self._spare = self._by_tab.popitem()
            self._by_tab[tab], self._spare = self._spare or Session(self._given), None
        return self._by_tab[tab].answer(message)
