"""Chooses names for the printed source. Users' labels only ever suggest one: they never become code."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Sequence

_RESERVED = {*keyword.kwlist, *dir(builtins), "xp", "sys", "theta", "rows", "value_and_grad"}


class Names:
    """Hands out identifiers, each once."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self._taken = {*_RESERVED, *reserved}
        self._counts: dict[str, int] = {}

    def new(self, wish: str) -> str:
        """An identifier like `wish`, with a number after it if that one is taken."""
        letters = unicodedata.normalize("NFKD", wish).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", letters))[:40] or "v"
        if stem[0].isdigit():
            stem = "v" + stem
        name = stem
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            separator = "_" if stem[-1].isdigit() else ""
            name = f"{stem}{separator}{self._counts[stem]}"
        self._taken.add(name)
        return name


def shared_name(labels: Sequence[str | None]) -> str:
    """What labels have in common: `layer1_w` for layer1.neuron0.w0, layer1.neuron3.w2 and the rest."""
    if not all(labels):
        return ""
    words = [re.findall(r"[^\W_]+", label or "") for label in labels]
    common = []
    for index, column in enumerate(zip(*words)):
        stems = {word.rstrip("0123456789") for word in column}
        if len(set(column)) == 1:
            common.append(column[0])
        elif len(stems) == 1 and index == len(words[0]) - 1:
            common.append(stems.pop())
    if len(common) > 2:
        common = [word for word in common if word != "neuron0"]  # a layer of one neuron is still a layer
    return "_".join(filter(None, common))
