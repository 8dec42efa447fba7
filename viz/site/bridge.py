"""Answers the site's pages. This runs in their worker, and is all the Python that the site adds."""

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

_sessions, _derive = cache(start), lru_cache(8)(derive)


def answer(service: str, text: str, show: Callable[[str], object]) -> str:
    """JSON in and out. `show` takes what running code has for the page, as it comes."""
    if service == "playground":
        return _sessions().answer(text)
    if service == "scratchpad":
        return json.dumps({"words": run(json.loads(text)["code"], lambda **piece: show(json.dumps(piece)))})
    return json.dumps(_derivatives(json.loads(text)) if service == "derivatives" else {})


def _derivatives(message: Message) -> Message:
    reply: Message = {"variables": [], "wrt": ""}
    try:
        writing = read_formula(message["formula"])
        names = writing.variables
        wrt = (
            message["wrt"]
            if message["wrt"] in names
            else writing.wrt or ("x" if "x" in names or not names else names[0])
        )
        reply = {"variables": names, "wrt": wrt}
        if message["mode"] == "numbers":
            return reply | {"story": tell(_graph(writing, message["numbers"]))[0]}
        derivation = _derive(message["formula"], wrt)
        if "answer" in message:
            verdict = derivation.check(message["answer"])
            return reply | {"verdict": {"isRight": bool(verdict), "hint": verdict.hint}}
        return reply | {"lines": derivation.in_mathml(), "latex": derivation.latex}
    except (ArithmeticError, TypeError, ValueError) as error:
        return reply | {"error": f"{str(error)[:1].upper()}{str(error)[1:].removesuffix('.')}."}


def _graph(formula: Formula, numbers: dict[str, str]) -> Value:
    def variable(name: str) -> Value:
        # A phone's keypad may have only a decimal comma. 1,000 could be either, and stays to be refused.
        text = re.sub(r"(?<=\b0),|,(?!\d{3}\b)", ".", numbers.get(name, "1"))
        return Value(read_number(name, text), label=name)

    result = formula.at({name: variable(name) for name in formula.variables})
    if not isinstance(result, Value):
        raise ValueError("this formula has no graph to step through, since no gradient can reach a variable")
    return result
