"""Answers the page's messages. Each is a JSON object with a `do`, and every reply has all that the page shows."""

import base64
import copy
import json
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from ... import nn
from ...nn.storage import as_json
from ..page.bundling import document
from .findings import Findings
from .inspection import along, through
from .problems import Given, for_real_data, set_up, settled
from .run import Run
from .script import script_for
from .settings import GIVEN, LIVE, MOST_LAYERS, MOST_NEURONS, OPTIMIZERS, Settings, number_from, whole_from
from .sharing import left_out_of_link, mismatch_of, own_parts
from .tables import MOST_BYTES, Sheet, parse_sheet
from .view_model import Data, Scenery, palettes

LONGEST_MESSAGE = MOST_BYTES * 4 // 3 + 100_000  # a file travels as base64
_MOST_CLOSED_TABS = 8  # whose runs are kept, since a tab that is reloaded closes first

Message = dict[str, Any]


def page(entry: str, connects: str = "'none'") -> str:
    """The page, with the script at this end of a pipe."""
    sheets = ["page/stepthrough.css", "playground/playground.css"]
    return document("cleargrad playground", f"playground/{entry}", sheets, allowed={"connect-src": connects})


class Session:
    """One run, and how it is being looked at."""

    def __init__(self, given: Given) -> None:
        self._given, self._sheet = given, given.sheet
        self._selected: int | None = None
        self._run: Run | None = None
        self._awaiting: Message = {}  # a link's settings for a table, until its file is dropped
        self._has_been_opened = False
        self._start(given.first_settings(), self._sheet)

    @property
    def run(self) -> Run:
        """The run that is shown."""
        assert self._run is not None
        return self._run

    def answer(self, message: Message) -> Data:
        """Do what it says. If that is refused, all stays as it was, and the reply has the `error` too."""
        actions: dict[object, Callable[[Message], Data | None]] = {
            "open": self._open,
            "change": self._change,
            "table": self._take_a_table,
            "train": self._train,
            "reset": lambda _: self.run.restart(),
            "seek": lambda message: self.run.go_to(
                whole_from("the moment", message.get("at"), 0, len(self.run.moments) - 1)
            ),
            "set": self._set,
            "select": self._select,
            "turn": self._turn,
            "row": lambda message: {
                "row": through(self.run, whole_from("the row", message.get("row"), 0, len(self.run.problem.y) - 1))
            },
            "export": lambda _: {"export": {"script": script_for(self.run, self._given), "model": self._model_file()}},
            "share": lambda _: {"leftOut": left_out_of_link(self.run, self._given)},
            "look": lambda _: None,
        }
        self.run.catch_up()
        try:
            if str(message.get("do")) not in actions:
                raise ValueError(f"there is no action {str(message.get('do'))[:40]!r}")
            reply = actions[message["do"]](message) or {}
        except ValueError as error:
            reply = {"error": str(error)}
        with self.run.looking():
            return self._with_the_view(reply, message)

    def _with_the_view(self, reply: Data, message: Message) -> Data:
        if message.get("layout") != self._layout_name:
            reply["layout"] = self._layout()
        if self._selected is not None and not message.get("isBrief"):
            reply["parameter"] = along(self.run, self._selected)
        findings = self._findings.current(
            is_playing=message.get("do") in ("train", "seek") and not message.get("isLast")
        )
        return reply | {
            "settings": asdict(self.run.now.settings),
            "own": own_parts(self._given, self.run.now.settings),
            "frame": self._scenery.frame(),
            "selected": self._selected,
            "findings": findings,
        }

    def _start(self, settings: Settings, sheet: Sheet | None) -> None:
        """A new run. The user's own model goes back to the weights that it came with."""
        settings, earlier = settled(settings, self._given, sheet), self._run
        at = earlier.at if earlier else 0
        if earlier:
            earlier.rewind()
        try:
            run = Run(set_up(settings, self._given, sheet), settings, self._given.optimizer)
            with run.looking():
                scenery = Scenery(run)
        except BaseException:
            if earlier:
                earlier.go_to(at)
            raise
        if earlier and scenery.data.names == earlier.problem.data.names:
            scenery.turn(*self._scenery.axes)
        if earlier is None or earlier.names != run.names:
            self._selected = None
        self._run, self._sheet, self._findings, self._layout_name = run, sheet, Findings(run), uuid.uuid4().hex
        self._scenery: Scenery = scenery

    def _layout(self) -> Data:
        given, sheet = self._given, self._sheet
        choices = {
            "data": [GIVEN] * bool(given.data) + ["table"] * bool(sheet),
            "hasToys": given.model is None or given.data is None,
            "hasItsOwnModel": given.model is not None,
            "activations": list(nn.ACTIVATIONS),
            "optimizers": [GIVEN] * (given.optimizer is not None) + list(OPTIMIZERS),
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
        return self._scenery.layout() | {"name": self._layout_name, "choices": choices}

    def _open(self, message: Message) -> Data:
        """After a reload, the run knows its settings better than the URL does."""
        link = message.get("settings")
        reply: Data = {"palettes": palettes()}
        is_resumed, self._has_been_opened = self._has_been_opened and message.get("isResuming"), True
        if isinstance(link, dict) and not is_resumed and (trouble := self._follow(link)):
            return reply | {"error": trouble}
        return reply

    def _follow(self, link: Message) -> str:
        """Take a link's settings, one by one if need be, so that a bad one costs no others. Says what failed."""
        now, errors, mismatch = self.run.now, [], mismatch_of(link, self._given)
        if self._given.model is not None and mismatch:
            return mismatch
        if self._given.model is not None and (len(self.run.moments) > 1 or now.changes):
            with suppress(ValueError):
                if now.settings.changed(link) == now.settings:
                    return ""
            return "This is not the link's run. Your model has been trained already, and keeps its own settings."
        self._awaiting = link if link.get("data") == "table" and self._sheet is None else {}
        for changes in link, *({name: setting} for name, setting in link.items()):
            try:
                self._change({"settings": changes})
            except ValueError as error:
                errors.append(f"In the link, {error}")
            if not errors:
                break
        return mismatch or next(iter(errors), "")

    def _change(self, message: Message) -> None:
        if not isinstance(changes := message.get("settings"), dict):
            raise ValueError("a change needs its settings")
        now = self.run.now.settings
        settings = now.changed(changes)
        if settings.target != now.target:  # what suited the old target may not suit this one
            is_default = self._sheet and now.target and list(now.columns) == self._sheet.likely_features(now.target)
            settings = replace(settings, task="", columns=() if is_default else now.columns).changed(changes)
        is_other_data = settings.data == "table" or (self._given.data and settings.data != GIVEN)
        if self._given.model is not None and (settings.features != now.features or is_other_data):
            raise ValueError("the inputs of your own model are fixed")
        if "columns" in changes and not settings.columns and now.columns:
            raise ValueError("at least one column must be an input")
        if replace(settings, **{name: getattr(now, name) for name in LIVE}) == now:
            self.run.adjust(settled(settings, self._given, self._sheet))
        else:
            self._start(settings, self._sheet)

    def _take_a_table(self, message: Message) -> None:
        if self._given.model is not None:
            raise ValueError("your own model trains on the data that came with it")
        name = str(message.get("name"))[:200]
        try:
            sheet = parse_sheet(name, base64.b64decode(str(message.get("content"))))
            settings = for_real_data(replace(self.run.now.settings, data="table"), len(sheet))
            linked, self._awaiting = self._awaiting, {}
            is_the_one = str(linked.get("target")) in sheet.columns
            self._start(settings.changed(linked) if is_the_one else settings, sheet)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def _train(self, message: Message) -> None:
        self.run.train(
            whole_from("epochs", message.get("epochs", 1), 1, 10**9),
            number_from("seconds", message.get("seconds", 0.02), 0, 1),
        )

    def _parameter_in(self, message: Message) -> int:
        return whole_from("the parameter", message.get("index"), 0, len(self.run.parameters) - 1)

    def _set(self, message: Message) -> None:
        self.run.set_parameter(self._parameter_in(message), number_from("a weight", message.get("number"), -1e6, 1e6))

    def _select(self, message: Message) -> None:
        self._selected = None if message.get("index") is None else self._parameter_in(message)

    def _turn(self, message: Message) -> None:
        last = len(self._scenery.data.names) - 1
        across, up = (whole_from("an axis", message.get(axis), 0, last) for axis in ("across", "up"))
        self._scenery.turn(*((across, up) if across != up else self._scenery.axes[::-1]))
        self._layout_name = uuid.uuid4().hex

    def _model_file(self) -> str:
        """If the target was standardised, a copy that predicts in its own units. script.py writes the same."""
        problem = self.run.problem
        model: Any = problem.model
        if problem.scale != 1 or problem.centre:
            model = copy.deepcopy(model)
            for neuron in model.modules[-1].layers[-1].neurons:
                for weight in neuron.w:
                    weight.data *= problem.scale
                neuron.b.data = neuron.b.data * problem.scale + problem.centre
        return as_json(model)


class Sessions:
    """Each open tab has a run. The user's own model has only one, which follows the tab that opened last."""

    def __init__(self, given: Given | None = None) -> None:
        self._given = given or Given()
        self._spare: Session | None = Session(self._given)  # made now, so that what was given is refused now
        self._by_tab: dict[str, Session] = {}
        self._closed_tabs: list[str] = []
        self._lock, self._is_closed = threading.Lock(), False

    def answer(self, text: str | bytes) -> str:
        """A message as JSON in, and its reply out."""
        with self._lock:
            if self._is_closed:
                return json.dumps({"error": "The playground has stopped.", "isDisplaced": True})
            try:
                message = json.loads(text)
                reply = self._reply(message) if isinstance(message, dict) else {"error": "a message is an object"}
            except Exception as error:  # the user's own code may raise anything, and the page is where to say so
                reply = {"error": f"{type(error).__name__}: {error}"}
            return json.dumps(reply, separators=(",", ":"))

    def close(self) -> None:
        """Wait for the message at hand. After this, nothing touches the user's model."""
        with self._lock:
            self._is_closed = True

    def _reply(self, message: Message) -> Data:
        tab = str(message.get("tab"))[:100]
        if tab in self._closed_tabs:
            self._closed_tabs.remove(tab)
        if message.get("do") == "leave":
            self._leave(tab)
            return {}
        if tab not in self._by_tab:
            is_shared = self._given.model is not None
            if message.get("do") != "open":
                cause = (
                    "Your model has moved to another tab." if is_shared else "This tab's run ended when it was left."
                )
                return {"error": cause, "isDisplaced": True}
            if is_shared and self._by_tab:
                self._spare = self._by_tab.popitem()[1]
            self._by_tab[tab], self._spare = self._spare or Session(self._given), None
        return self._by_tab[tab].answer(message)

    def _leave(self, tab: str) -> None:
        if self._given.model is None:  # the one run of the user's own model is never forgotten
            self._closed_tabs.append(tab)
            if len(self._closed_tabs) > _MOST_CLOSED_TABS:
                self._by_tab.pop(self._closed_tabs.pop(0), None)
