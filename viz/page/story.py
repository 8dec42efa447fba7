"""`explore`: a page to step through both passes.

Python works out every number, every sentence and the layout. The page's script only chooses what to show.
"""

import heapq
import html
import json
from collections import defaultdict
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from ...engine.backward import forward_order
from ...engine.explain.steps import Step, backward_steps, clean_slate
from ...engine.explain.wording import Wording
from ...engine.value import Value
from .. import colors
from ..diagram.dot import graph_for, label
from ..diagram.folding import Graph
from ..diagram.legibility import MOST_BOXES_BY_DEFAULT, legible_direction, why_intractable
from ..diagram.picture import Box, Painter, Picture, printable, text_width
from ..diagram.render import render
from ..diagram.units import Folding, Unit, single

_MOST_NODES = 3000
_MOST_PATHS = 16  # listed for each value; all of them are highlighted
_BOX_HEIGHT = 62


class Page:
    """The step-through page. `html` is its whole text."""

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page as one file that needs no other, and no network."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame of its own, neither its names nor its keys can clash with the notebook's or another page's.
        look = 'title="backpropagation, step by step" style="width:100%;height:620px;border:1px solid #ccc"'
        return f'<iframe {look} sandbox="allow-scripts" srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return "<Page: .save(path) writes it, to open in a browser>"


def explore(value: Value, path: str | PathLike[str] | None = None, *, precision: int = 4) -> Page:
    """A page that steps through the forward and backward pass of `value`. No gradient changes."""
    if not isinstance(value, Value):
        raise TypeError(f"explore takes one Value, such as a loss or model(x), not {type(value).__name__}")
    nodes = forward_order(value)
    if len(nodes) > _MOST_NODES:
        raise _too_large(f"it has {len(nodes):,} nodes, and the limit is {_MOST_NODES:,}")
    with clean_slate(nodes):
        story = _Story(nodes, Wording(nodes, precision)).as_data()

    folder = files(__package__)
    # With < escaped, no label can close the script element that the data is in.
    parts = {name: (folder / f"page.{name}").read_text(encoding="utf-8") for name in ("css", "js")}
    parts["data"] = json.dumps(story, separators=(",", ":")).replace("<", "\\u003c")
    page = Page((folder / "page.html").read_text(encoding="utf-8").format(**parts))
    if path is not None:
        page.save(path)
    return page


def _too_large(problem: str) -> ValueError:
    return ValueError(f"this graph is too large to step through: {problem}. Explore a smaller one, or use viz.draw.")


class _Story:
    """Runs the backward pass, and tells all of it as plain data. Nodes are known by their index."""

    def __init__(self, nodes: list[Value], words: Wording) -> None:
        self.nodes, self.words = nodes, words
        self.index = {node: index for index, node in enumerate(nodes)}
        self.steps = list(backward_steps(nodes[-1], words))
        self.arithmetic = {
            (step.node, update.position): "off"
            if update.is_cut
            else f"{words.number(step.gradient)} × {words.factor(update.slope)} = {words.number(update.added)}"
            for step in self.steps
            for update in step.updates
        }

    def as_data(self) -> dict[str, object]:
        words, paths = self.words, self._paths()
        nodes = [
            {
                "name": printable(words.name(node)),
                "number": words.number(words.data(node)),
                "derivative": None if node.is_constant else printable(words.derivative(node)),
                "gradient": words.number(node.grad),
                "computation": words.computation(node),
                "operands": [self.index[operand] for operand in node.operands],
                **paths.get(node, {"paths": [], "morePaths": ""}),
            }
            for node in self.nodes
        ]
        return {"nodes": nodes, "steps": list(map(self._step, self.steps)), "views": self._views()}

    def _step(self, step: Step) -> dict[str, object]:
        updates = [
            {
                "position": update.position,
                "operand": self.index[update.operand],
                "line": line,
                "label": self.arithmetic[step.node, update.position],
                "total": self.words.number(update.after),
                "isCut": update.is_cut,
            }
            for update, line in zip(step.updates, step.lines())
        ]
        return {"node": self.index[step.node], "rule": step.rule, "updates": updates}

    def _paths(self) -> dict[Value, dict[str, object]]:
        """The paths by which each gradient arrives. A path is its last link, and which path led to that link."""
        result, words = self.nodes[-1], self.words
        arriving: defaultdict[Value, list[tuple[float, int, int, float]]] = defaultdict(list)
        counts = defaultdict(int, {result: 1})
        kept = {result: [(1.0, -1, -1, 1.0)]}
        for step in self.steps:
            if step.node not in kept:
                kept[step.node] = heapq.nlargest(_MOST_PATHS, arriving[step.node], key=lambda path: abs(path[0]))
            for update in step.updates:
                if not update.is_cut:
                    counts[update.operand] += counts[step.node]
                    earlier = enumerate(kept[step.node])
                    arriving[update.operand] += [
                        (path[0] * update.slope, self.index[step.node], which, update.slope) for which, path in earlier
                    ]

        described: dict[Value, dict[str, object]] = {}
        for node, paths in arriving.items():
            paths = kept.get(node) or heapq.nlargest(_MOST_PATHS, paths, key=lambda path: abs(path[0]))
            others, rest = counts[node] - len(paths), node.grad - sum(path[0] for path in paths)
            described[node] = {
                "paths": [
                    [user, which, words.factor(slope), words.number(product)] for product, user, which, slope in paths
                ],
                "morePaths": f"{others:,} smaller paths add {words.number(rest)}" if others else "",
            }
        return described

    # ---- Views: the whole graph first, then the inside of each folded box ----

    def _views(self) -> list[dict[str, object]]:
        graph = Graph(self.words)
        whole = graph.ops(self.nodes)
        if len(graph.neurons) > 1 and (
            len(whole.units) > MOST_BOXES_BY_DEFAULT or not legible_direction(self._picture(whole), ("LR",))
        ):
            whole = graph.fold("neurons") or whole
        pictures = [self._picture(whole)]
        if problem := why_intractable(pictures[0]):
            raise _too_large(problem)
        inner_view = {}
        for box in pictures[0].boxes:
            if box.role == "folded" and not why_intractable(inside := self._picture(_opened(box.unit))):
                inner_view[box] = len(pictures)
                pictures.append(inside)

        # The DOT has sizes and no text, so neurons of one shape share one layout.
        sources = [_layout_dot(picture, self.arithmetic) for picture in pictures]
        distinct = list(dict.fromkeys(sources))
        layouts = dict(zip(distinct, render(distinct, "json0")))
        titles = ["", *(box.title for box in inner_view)]
        return [
            self._view(title, picture, json.loads(layouts[source]), inner_view)
            for title, picture, source in zip(titles, pictures, sources)
        ]

    def _picture(self, folding: Folding) -> Picture:
        return Painter(folding, self.words, {}, names_all=True).picture()

    def _view(
        self, title: str, picture: Picture, layout: dict[str, Any], inner_view: dict[Box, int]
    ) -> dict[str, object]:
        _, _, width, height = map(float, layout["bb"].split(","))

        def point(text: str) -> list[float]:
            x, y = map(float, text.split(",")[-2:])
            return [round(x, 1), round(height - y, 1)]  # Graphviz's y points up

        placed = {item["name"]: item for item in layout["objects"]}
        routed = {item["id"]: item for item in layout.get("edges", [])}
        boxes = [
            {
                "title": box.title,
                "role": box.role,
                "node": self.index[box.unit.shown[0]],
                "members": [self.index[node] for node in box.unit.nodes],
                "opens": inner_view.get(box),
                "isOff": box.is_off,
                "centre": point(placed[f"n{index}"]["pos"]),
                "size": [_box_width(box), _BOX_HEIGHT],
            }
            for index, box in enumerate(picture.boxes)
        ]
        arrows, largest = [], max((abs(arrow.weight or 0) for arrow in picture.arrows), default=0)
        for index, arrow in enumerate(picture.arrows):
            route = routed[f"e{index}"]
            tip, *curve = map(point, route["pos"].split())
            arrows.append(
                {
                    "links": [[self.index[node], position] for node, position in arrow.links],
                    "points": [*curve, tip],
                    "label": arrow.label,
                    "labelAt": point(route["lp"]) if arrow.label else None,
                    "isOff": arrow.is_off,
                    "weight": None if arrow.weight is None else colors.of_weight(arrow.weight, largest),
                }
            )
        return {"title": title, "notes": picture.caption, "size": [width, height], "boxes": boxes, "arrows": arrows}


def _opened(unit: Unit) -> Folding:
    nodes = {value: None for node in unit.nodes for value in (*node.operands, node) if not value.is_constant}
    return Folding([single(node) for node in sorted(nodes, key=lambda node: node.serial)], is_whole=False)


def _box_width(box: Box) -> int:
    return -(-round(max(box.width(), text_width(box.gradient.partition(" = ")[0]) + 120)) // 20) * 20


def _layout_dot(picture: Picture, arithmetic: dict[tuple[Value, int], str]) -> str:
    graph = graph_for(picture, "LR")
    names = {box: f"n{index}" for index, box in enumerate(picture.boxes)}
    for box, name in names.items():
        graph.node(name, "", fixedsize="true", width=str(_box_width(box) / 72), height=str(_BOX_HEIGHT / 72))
    for index, arrow in enumerate(picture.arrows):
        width = round(max(text_width(arrow.label), 0.8 * text_width(arithmetic.get(arrow.links[0], ""))), -1)
        room = {"label": label(("", colors.INK, False), width=width)} if arrow.label else {}
        graph.edge(names[arrow.source], names[arrow.target], id=f"e{index}", **room)
    return graph.source
