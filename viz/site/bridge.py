"""Answers the requests of the site's pages. It runs in the browser, where worker.js calls `answer`."""

import json
import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from ...engine.paper import derive
from ...engine.paper.formula import Formula, read_formula, read_number
from ...engine.value import Value
from ..page.story import tell
from ..playground import start
from .scratchpad import run

Message = dict[str, Any]

_session = cache(start)  # the playground's one session, which starts at its first request
_derive = lru_cache(8)(derive)  # a student checks several answers against one derivation


def answer(service: str, text: str, show: Callable[[str], object]) -> str:
    """The reply to one request. Both are JSON. `show` gets each piece of the scratchpad's output as it is made.

    Any other service, such as "ready", gets an empty reply, which tells the page that Python has started.
    """
    if service == "playground":
        return _session().answer(text)
    if service == "scratchpad":
        request = json.loads(text)
        words = run(request["code"], lambda **piece: show(json.dumps(piece)), request.get("isStepped", False))
        return json.dumps({"words": words})
    return json.dumps(_derivatives(json.loads(text)) if service == "derivatives" else {})


def _derivatives(message: Message) -> Message:
    """The reply to derivatives.js: a story to step through, a verdict on an answer, or the worked derivative."""
    reply: Message = {"variables": [], "wrt": ""}
    try:
        formula, wrt = read_formula(message["formula"]), message["wrt"]
        names = formula.variables
        if wrt not in names:
            wrt = formula.wrt or ("x" if "x" in names or not names else names[0])
        reply = {"variables": names, "wrt": wrt}
        if message["mode"] == "numbers":
            return reply | {"story": tell(_graph(formula, message["numbers"]))[0]}
        derivation = _derive(message["formula"], wrt)
        if "answer" in message:
            verdict = derivation.check(message["answer"])
            return reply | {"verdict": {"isRight": bool(verdict), "hint": verdict.hint}}
        return reply | {"lines": derivation.in_mathml(), "latex": derivation.latex}
    except (ArithmeticError, TypeError, ValueError) as error:
        return reply | {"error": f"{str(error)[:1].upper()}{str(error)[1:].removesuffix('.')}."}


def _graph(formula: Formula, numbers: dict[str, str]) -> Value:
    """The formula's computation graph, at the numbers that the student typed."""

    def variable(name: str) -> Value:
        # A phone's keypad may have only a decimal comma. The comma of 1,000 is ambiguous, so it stays and is refused.
        text = re.sub(r"(?<=\b0),|,(?!\d{3}\b)", ".", numbers.get(name, "1"))
        return Value(read_number(name, text), label=name)

    result = formula.at({name: variable(name) for name in formula.variables})
    if not isinstance(result, Value):
        raise ValueError("this formula has no graph to step through, since no gradient can reach a variable")
    return result
