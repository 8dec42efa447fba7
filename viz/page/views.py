"""Lays out the whole graph, and then the inside of each folded box."""

import json
from collections import Counter
from typing import Any

from ...engine.value import Value
from .. import colors
from ..diagram.folding import Graph
from ..diagram.legibility import MOST_BOXES_BY_DEFAULT, legible_direction, why_intractable
from ..diagram.painter import Painter
from ..diagram.picture import Arrow, Box, Picture
from ..diagram.render import render
from ..diagram.units import Folding, Unit, single
from .plans import HEADING_HEIGHT, Link, Plan

Point = list[float]


def too_large(problem: str) -> ValueError:
    """The refusal of a graph for its size."""
    return ValueError(f"this graph is too large to step through: {problem}. Explore a smaller one, or use viz.draw.")


class Views:
    """`arithmetic` is what each link's arrow says during its step."""

    def __init__(self, graph: Graph, index: dict[Value, int], arithmetic: dict[Link, str]) -> None:
        self._graph, self._words, self._index, self._arithmetic = graph, graph.words, index, arithmetic
        self._use_counts = Counter(operand for node in graph.nodes for operand in node.operands)

    def as_data(self) -> list[dict[str, object]]:
        """The whole comes first."""
        graph = self._graph
        whole = graph.ops(graph.nodes)
        if graph.neurons and (
            len(whole.units) > MOST_BOXES_BY_DEFAULT
            or (len(graph.neurons) > 1 and not legible_direction(self._picture(whole), ("LR",)))
        ):
            whole = graph.fold("neurons") or whole
        plans = [Plan(self._picture(whole), graph, None)]
        if problem := why_intractable(plans[0].picture):
            raise too_large(problem)
        inner_view = {}
        for box in plans[0].picture.boxes:
            if box.role == "folded" and not why_intractable(inside := self._picture(_opened(box.unit))):
                inner_view[box] = len(plans)
                plans.append(Plan(inside, graph, box))

        # The DOT has sizes and no text, so neurons of one shape share one layout.
        sources = [plan.dot(self._arithmetic) for plan in plans]
        distinct = list(dict.fromkeys(sources))
        layouts = dict(zip(distinct, map(json.loads, render(distinct, "json0"))))
        return [self._view(plan, layouts[source], inner_view) for plan, source in zip(plans, sources)]

    def _picture(self, folding: Folding) -> Picture:
        return Painter(folding, self._words, {}, names_all=True).picture()

    def _view(self, plan: Plan, layout: dict[str, Any], inner_view: dict[Box, int]) -> dict[str, object]:
        picture, index = plan.picture, self._index
        _, _, width, height = map(float, layout["bb"].split(","))

        def point(text: str) -> Point:
            x, y = map(float, text.split(",")[-2:])
            return [round(x, 1), round(height - y, 1)]  # Graphviz's y points up

        placed = {item["name"]: point(item["pos"]) for item in layout["objects"] if "pos" in item}
        routes = {item["id"]: item for item in layout.get("edges", [])}
        boxes, places = [], {box: at for at, box in enumerate(picture.boxes)}
        for box, look in plan.looks.items():
            x, y = placed[f"n{places[box]}"]
            is_an_operand = plan.owner is not None and box.unit.nodes[0] not in set(plan.owner.unit.nodes)
            boxes.append(
                {
                    "title": look.title,
                    "fullTitle": box.title,
                    "heading": look.heading,
                    "role": box.role,
                    "node": index[box.unit.shown[0]],
                    "members": [index[node] for node in box.unit.nodes],
                    "isComputedHere": not is_an_operand,
                    "opens": inner_view.get(box),
                    "isOff": box.is_off and not box.unit.shown[0].grad,
                    "isSlim": look.is_slim,
                    "gradientWidth": look.gradient_width,
                    "centre": [x, y + HEADING_HEIGHT / 2 * bool(look.heading)],
                    "size": [look.width, look.height],
                }
            )

        def outline(arrow: Arrow, route: dict[str, str]) -> tuple[str, Point]:
            """Its SVG path, and the place for its label."""
            if not plan.is_straight:
                tip, start, *curve = map(point, route["pos"].split())
                curves = " ".join(f"{x},{y}" for x, y in curve)
                return f"M{start[0]},{start[1]} C{curves} L{tip[0]},{tip[1]}", point(
                    route["lp"]
                ) if "lp" in route else tip
            stops = [arrow.source, *([plan.by_way_of[arrow]] if arrow in plan.by_way_of else []), arrow.target]
            legs = [(side(start, 1), side(end, -1)) for start, end in zip(stops, stops[1:])]
            (x0, y0), (x1, y1) = legs[-1]
            return " ".join(f"M{a[0]},{a[1]} L{b[0]},{b[1]}" for a, b in legs), [(x0 + x1) / 2, (y0 + y1) / 2 - 9]

        def side(box: Box, sign: int) -> Point:
            x, y = placed[f"n{places[box]}"]
            return [
                round(x + sign * plan.looks[box].width / 2, 1),
                y + HEADING_HEIGHT / 2 * bool(plan.looks[box].heading),
            ]

        arrows, largest = [], max((abs(arrow.weight or 0) for arrow in picture.arrows), default=0)
        for at, arrow in enumerate(picture.arrows):
            path, label_at = outline(arrow, routes[f"e{at}"])
            has_a_label = bool(arrow.label) and not plan.looks[arrow.source].is_slim
            arrows.append(
                {
                    "source": places[arrow.source],
                    "target": places[arrow.target],
                    "links": [[index[node], position] for node, position in arrow.links],
                    "path": path,
                    "label": arrow.label * has_a_label,
                    "labelAt": label_at if has_a_label else None,
                    "isOff": arrow.is_off,
                    "weight": None if arrow.weight is None else colors.of_weight(arrow.weight, largest),
                }
            )
        return {
            "title": plan.owner.title if plan.owner else "",
            "notes": picture.caption + self._notes_on_other_uses(plan),
            "size": [width, height],
            "boxes": boxes,
            "arrows": arrows,
        }

    def _notes_on_other_uses(self, plan: Plan) -> list[str]:
        """Inside a neuron, a weight's gradient may be more than the arrow there brings."""
        neuron = plan.owner and plan.owner.unit.neuron
        if not neuron or (count := self._use_counts[neuron.weights[0]]) < 2:
            return []
        shared = f"These weights are used {count} times, once for each row or step. Their gradients add up."
        is_silent = not any(node.grad for node in neuron.nodes[1:] or neuron.nodes)
        return [shared + " This use sends them nothing, so what they have comes from the others." * is_silent]


def _opened(unit: Unit) -> Folding:
    nodes = {value: None for node in unit.nodes for value in (*node.operands, node) if not value.is_constant}
    return Folding([single(node) for node in sorted(nodes, key=lambda node: node.serial)], is_whole=False)
