"""Turns the log into the steps of the replay, each with the state that it leaves. replay.js lists a step's fields.

A line gives a step for each operation, rule, zeroing and update in it, or one step if it has none. So `z = w * x + b`
gives two, and `L.backward()` one for the seed and one for each rule.
"""

import math
from bisect import bisect_left
from collections import Counter
from typing import Any

from ...engine.core.numbers import is_number
from ...engine.explain.wording import Wording
from ..diagram.folding import counted
from ..diagram.picture import printable
from .graphs import Graph, Graphs, operands_of
from .log import GLOBALS, Entry, Gap, Line, Pass, Scope, Turn, Variables
from .statements import Statement
from .variables import NOTHING, Thing, is_node, nodes_in, text_of

_MOST_CHANGES = 100  # a line that changes more numbers is one step
_MOST_ROWS_OF_A_LIST, _MOST_WEIGHTS = 8, 40

Row = tuple[str, ...]  # a heading; a name and a text; or a name, a number and a gradient


class Steps:
    """The `steps`, and the `tables` of variables that they refer to. A table lists indices into `rows`."""

    def __init__(self, entries: list[Entry], graphs: Graphs, files: list[str]) -> None:
        self.steps: list[dict[str, Any]] = []
        self.rows: dict[Row, int] = {}
        self.tables: dict[tuple[int, ...], int] = {}
        self.places: dict[int, Statement] = {}  # the statement that made each node, by id
        self._graphs, self._files, self._words = graphs, files, Wording([])
        self._variables: Variables = {}
        self._numbers: dict[int, tuple[float, float]] = {}
        self._so_far: dict[int, str] = {}  # gradients in the middle of a pass, as the story writes them
        self._graph = next(iter(graphs.all), None)
        self._has_gone_backward = False
        self._scope, self._serial, self._printed = GLOBALS, -1, 0
        self._statement: Statement | None = None
        self._scopes: dict[tuple[str, int], Scope] = {}  # the one in which each line last ran
        self._turn: Turn | None = None
        self._visit = 0  # counts the lines that have run
        self._loops_begun: set[Statement] = set()
        self._graph_numbers = {graph: number for number, graph in enumerate(graphs.all)}
        self._indices = {graph: {id(node): at for at, node in enumerate(graph.nodes)} for graph in graphs.all}
        self._births = sorted(
            {id(node): (graphs.serial_of(node), id(node)) for graph in graphs.all for node in graph.nodes}.values()
        )
        self._graphs_of: dict[int, list[Graph]] = {}
        for graph in sorted(graphs.all, key=lambda graph: not graph.backward):
            for node in graph.nodes:
                self._graphs_of.setdefault(id(node), []).append(graph)

        self.add("start", "The script is about to run", ["Press Next or → for one step, and Back or ← to undo it."])
        for at, entry in enumerate(entries):
            if isinstance(entry, Line):
                self._line(entry)
            elif isinstance(entry, Pass):
                # The line is logged only after its pass, but it may have made nodes before it: (w * x).backward().
                self._move_to(entry.statement)
                self._operations(graphs.serial_of(entry.result) + 1)
                self._backward(entry)
            elif isinstance(entry, Turn):
                self._begin_turn(entry, entries[at:])
            else:
                self._gap(entry, entries[at + 1 :])

    def add(self, kind: str, title: str = "", lines: list[str] | None = None, **more: object) -> None:
        """Add a step at the present line, with the present state."""
        graph, statement = self._graph, self._statement
        self.steps.append(
            {
                "kind": kind,
                "place": statement and self.place(statement),
                "visit": self._visit,
                "turn": self._turn and self._turn.number,
                "graph": graph and self._graph_numbers[graph],
                "made": bisect_left(graph.serials, self._serial) if graph else 0,
                "hasGoneBackward": self._has_gone_backward,
                "table": self._table(),
                "printed": self._printed,
                **({"title": title, "lines": lines or []} if title else {}),
                **more,
            }
        )

    def end(self, kind: str, title: str, lines: list[str], statement: Statement | None, printed: int) -> None:
        """Add the last step."""
        self._statement, self._printed, self._turn = statement, printed, self._turn if statement else None
        if statement:  # an error has unwound the calls since, but their variables are what explains it
            self._scope = self._scopes.get((statement.file, statement.line), self._scope)
        self._visit += 1
        self.add(kind, title, lines)

    def place(self, statement: Statement) -> list[int]:
        """The number of its file, and its first and last line."""
        return [self._files.index(statement.file), statement.line, statement.last_line]

    def name_of(self, node: Any) -> str:
        """What the page calls a node."""
        for graph in self._graphs_of.get(id(node), ()):
            if graph.story:
                return str(graph.story["nodes"][self._indices[graph][id(node)]]["name"])
        return printable(str(getattr(node, "label", "") or self._graphs.names.get(id(node), "a weight")))

    # ---- Entries ----

    def _move_to(self, statement: Statement) -> None:
        if statement is not self._statement:
            self._statement = statement
            self._visit += 1

    def _line(self, line: Line) -> None:
        statement, count, is_new = line.statement, len(self.steps), line.statement is not self._statement
        self._move_to(statement)
        self._scope = self._scopes[statement.file, statement.line] = line.scope
        if line.is_entry:
            self._variables = {key: held for key, held in self._variables.items() if key[0][0] < line.scope[0]}
        if self._turn and self._has_left(self._turn.loop, line):
            self._turn = None
        changes = self._changes(line)
        if line.tool:
            self._serial = line.serial
        else:
            self._operations(line.serial)
        has_printed, self._printed = line.printed > self._printed, line.printed
        bound = [key for key, held in line.variables.items() if self._is_news(key, held)]
        self._variables.update(line.variables)

        if line.tool or len(changes) > _MOST_CHANGES:
            self._numbers.update((id(node), numbers) for node, numbers in changes)
            lines = ["It changes the .data or .grad of some nodes."] if changes else []
            if self.steps[-1].get("title") == f"Line {statement.line}":  # it has only worked out the arguments so far
                self.steps.pop()
            title = f"{line.tool} runs as one step" if line.tool else "Many numbers change at once"
            self.add("line", title, lines + self._bindings(bound))
            return
        for node, numbers in changes:
            self._change(node, *numbers)
        if len(self.steps) == count:
            is_repeated = statement.is_loop and statement in self._loops_begun
            is_in_the_script = statement.file == self._files[0]  # a module beside it shows only its mathematics
            is_shown = self.steps[-1]["visit"] == self._visit
            is_worth_a_step = (is_new or bound) and not (is_repeated or statement.is_declaration or is_shown)
            if is_in_the_script and (has_printed or is_worth_a_step):
                lines = self._bindings(bound)
                if has_printed:
                    lines.append("It prints.")
                elif not lines and "grad" in statement.attributes_set:
                    lines.append("No gradient changes.")
                self.add("line", f"Line {statement.line}", lines)
            elif is_in_the_script and line.is_entry:
                self.add("line", f"{line.scope[1]} is called", self._bindings(bound))
        if self.steps[-1]["visit"] == self._visit:  # the line's last step shows the variables that it has bound
            self.steps[-1].update(table=self._table(), printed=self._printed)
        if statement.is_loop:
            self._loops_begun = {loop for loop in self._loops_begun if loop.loop is not statement} | {statement}

    def _has_left(self, loop: Statement, line: Line) -> bool:
        """Whether the turn is over: the loop's head has come round again, or the script has gone on after the loop."""
        if line.statement is loop:
            return loop in self._loops_begun and self._has_gone_backward
        depth, _ = self._scopes.get((loop.file, loop.line), GLOBALS)
        return line.scope[0] <= depth and not (line.statement.loop or line.statement.is_loop)

    def _is_news(self, key: Any, held: Any) -> bool:
        old = self._variables.get(key, NOTHING)
        if held is NOTHING or old is held:
            return False
        return is_node(held) or old is NOTHING or text_of(held) != text_of(old)

    def _bindings(self, keys: list[Any]) -> list[str]:
        return [f"{name} = {self._text(self._variables[scope, name])}" for scope, name in keys[:6]]

    def _operations(self, serial: int) -> None:
        """A step for each op that was made before this serial number, and has no step yet."""
        start, end = (bisect_left(self._births, (limit, 0)) for limit in (max(self._serial, 0), serial))
        undrawn = Counter[Graph]()
        for birth, key in self._births[start:end]:
            assert self._statement
            self.places[key] = self._statement
            graphs = self._graphs_of[key]
            graph = self._graph if self._graph in graphs and not self._has_gone_backward else graphs[0]
            assert graph
            index = self._indices[graph][key]
            is_an_op = bool(operands_of(graph.nodes[index]))
            if is_an_op or graph.story:
                self._show(graph)
            if is_an_op and graph.story:
                self._serial = birth + 1
                self.add("operation", node=index)
            elif is_an_op:
                undrawn[graph] += 1
        self._serial = max(self._serial, serial)
        if undrawn:
            self.add("line", "Forward", [f"This line does {counted(undrawn.total(), 'operation')}."])

    def _show(self, graph: Graph) -> None:
        if graph is not self._graph:
            self._graph, self._has_gone_backward = graph, False

    def _backward(self, entry: Pass) -> None:
        graph = next(graph for graph in self._graphs.all if graph.backward is entry)
        self._show(graph)
        after = {id(node): _as_floats(numbers) for node, numbers in zip(entry.nodes, entry.numbers)}
        for key, gradient in entry.earlier.items():
            self._numbers[key] = _as_floats((after[key][0], gradient))
        if graph.story:
            self._so_far = {id(node): "0" for node in graph.nodes if node is not None and operands_of(node)}
            self._so_far[id(graph.result)] = "1"
            self.add("seed", rule=0)
            for number, step in enumerate(graph.story["steps"], 1):
                self._so_far.update((id(graph.nodes[each["operand"]]), each["total"]) for each in step["updates"])
                self.add("rule", rule=number, node=step["node"])
        self._so_far, self._has_gone_backward = {}, True
        self._numbers.update(after)
        if not graph.story:
            self.add("line", "The backward pass", [f"It goes through {counted(len(graph.nodes), 'node')}."])

    def _begin_turn(self, turn: Turn, following: list[Entry]) -> None:
        self._turn, self._statement = turn, None
        self._loops_begun.clear()
        backward = next((entry for entry in following if isinstance(entry, Pass)), None)
        for graph in self._graphs.all:
            if backward and graph.backward is backward:
                self._show(graph)

    def _gap(self, gap: Gap, following: list[Entry]) -> None:
        self._variables.update(gap.variables)
        for entry in gap.latest:
            self._numbers.update(zip(map(id, entry.nodes), map(_as_floats, entry.numbers)))
            if isinstance(entry, Line):
                self._serial, self._printed, self._scope = entry.serial, entry.printed, entry.scope
        self._visit += 1
        title, after = "Many lines are left out", following[0]
        if self._turn and isinstance(after, Turn):
            first, last = self._turn.number + 2, after.number
            title = f"Turns {first:,} to {last:,} are left out" if first < last else f"Turn {last:,} is left out"
            self._begin_turn(after, following)
            self._turn = None  # the next turn has not begun, so this step belongs to none
        self.add("gap", title, ["The script ran in full, but its replay keeps only the beginning and the end."])

    # ---- Zeroing and updating ----

    def _changes(self, line: Line) -> list[tuple[Any, tuple[float, float]]]:
        """The nodes whose numbers this line has set. Those that are seen for the first time are only noted."""
        statement, changes = line.statement, {}
        # `p.grad = 0` is a step even if the gradient was 0 already.
        is_aimed_at_one = len(line.nodes) == 1 and not statement.attributes_set.isdisjoint({"data", "grad"})
        for node, numbers in zip(line.nodes, map(_as_floats, line.numbers)):
            old = self._numbers.setdefault(id(node), numbers)
            if repr(old) != repr(numbers) and old != numbers or (is_aimed_at_one and not statement.is_loop):
                changes[id(node)] = node, numbers
        return list(changes.values())

    def _change(self, node: Any, data: float, gradient: float) -> None:
        assert self._statement
        (old_data, old_gradient), number, name = self._numbers[id(node)], self._words.number, self.name_of(node)
        self._numbers[id(node)] = data, gradient
        if data != old_data or (gradient == old_gradient and "data" in self._statement.attributes_set):
            kind, title = "update", f"Update {name}"
            sign = "+" if data > old_data else "−"
            lines = [f"{name}.data = {number(old_data)} {sign} {number(abs(data - old_data))} = {number(data)}"]
            is_uphill = (data - old_data) * old_gradient > 0
            if not old_gradient and data == old_data and not self._statement.overwrites_data:
                lines.append("Its gradient is 0, so it stays. Was that zeroed after backward(), or never reached?")
            elif is_uphill and not (self._statement.overwrites_data or "grad" in self._statement.attributes_read):
                lines.append("This goes with the gradient and not against it, as a step with momentum may.")
            elif old_gradient and data != old_data and not self._statement.overwrites_data:
                rate, direction = (data - old_data) / old_gradient, "positive" if old_gradient > 0 else "negative"
                lines.append(
                    f"The change is {number(rate)} × its gradient of {number(old_gradient)}. The gradient is "
                    f"{direction}, so this step goes {'downhill' if rate < 0 else 'uphill'}."
                )
        else:
            kind, title = "zeroing", f"{'Set' if gradient else 'Zero'} the gradient of {name}"
            lines = [f"{name}.grad was {number(old_gradient)}, and is now {number(gradient)}."]
            if not gradient:
                lines.append("A backward pass adds to .grad, so it has to start from 0.")
        index = self._indices[self._graph].get(id(node)) if self._graph and self._graph.story else None
        shown = {} if index is None else {"node": index, "numbers": [number(data), number(gradient)]}
        self.add(kind, title, lines, **shown)

    # ---- Variables ----

    def _table(self) -> int:
        rows: list[Row] = []
        listed: set[int] = set()
        for scope in dict.fromkeys([self._scope, GLOBALS]):
            if self._scope != GLOBALS:
                rows.append(("In the script" if scope == GLOBALS else f"In {scope[1]}",))
            for (owner, name), held in self._variables.items():
                if owner != scope or held is NOTHING or name.startswith("_"):
                    continue
                is_optimizer = type(held) is Thing and held.kind == "optimizer"
                nodes = [] if is_optimizer else list(nodes_in(name, held))
                rows += [(path, *self._texts(node)) for path, node in nodes[:_MOST_ROWS_OF_A_LIST]]
                listed.update(
                    id(node)
                    for _, node in nodes[:_MOST_ROWS_OF_A_LIST]
                    if type(held) is Thing or name == self.name_of(node)
                )
                if not nodes or len(nodes) > _MOST_ROWS_OF_A_LIST:
                    rows.append((name, f"… {held.size:,} in all" if nodes else text_of(held)))
        if rows[-1:] == [("In the script",)]:
            rows.pop()
        weights = [node for node in self._weights() if id(node) not in listed]
        if weights:
            rows += [("Other leaves",), *((self.name_of(node), *self._texts(node)) for node in weights)]
        table = tuple(self.rows.setdefault(row, len(self.rows)) for row in rows)
        return self.tables.setdefault(table, len(self.tables))

    def _weights(self) -> list[Any]:
        """The leaves of the present graph that exist by now and have a name, such as those inside a model."""
        backward = self._graph and self._graph.backward
        leaves = backward.nodes[: min(len(backward.earlier), 5 * _MOST_WEIGHTS)] if backward else []
        named = [leaf for leaf in leaves if getattr(leaf, "label", "") or id(leaf) in self._graphs.names]
        serial_of = self._graphs.serial_of
        return sorted((leaf for leaf in named if serial_of(leaf) < self._serial), key=serial_of)[:_MOST_WEIGHTS]

    def _texts(self, node: Any) -> tuple[str, str]:
        """A node's data and gradient. One that has not been read yet is as its first backward pass found it."""
        key = id(node)
        if key not in self._numbers:
            graph = next(iter(self._graphs_of.get(key, ())), None)
            data, _ = graph.numbers.get(key, (node.data, 0)) if graph else (getattr(node, "data", math.nan), 0)
            earlier = graph.backward.earlier.get(key, 0) if graph and graph.backward else 0
            self._numbers[key] = _as_floats((data, earlier))
        data, gradient = self._numbers[key]
        return self._words.number(data), self._so_far.get(key) or self._words.number(gradient)

    def _text(self, held: Any) -> str:
        return f"Value({self._texts(held)[0]})" if is_node(held) else text_of(held)


def _as_floats(numbers: tuple[Any, Any]) -> tuple[float, float]:
    """A learner's node may hold anything. Its gradient may be None until it arrives."""
    data, gradient = numbers[0], 0.0 if numbers[1] is None else numbers[1]
    return float(data) if is_number(data) else math.nan, float(gradient) if is_number(gradient) else math.nan
