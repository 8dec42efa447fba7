"""Follows a script from line to line, as a debugger does, and fills a log.

The engine has no hook for this. Serial numbers rise, so taking one after each line ties every node to the line that
made it. A learner's own nodes have none, so each gets one of ours when its `__init__` is called.
"""

import inspect
import linecache
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from ...engine.backward import backward
from ...engine.core.node import serials
from ...engine.core.numbers import is_number
from ...engine.explain.foreign_nodes import is_foreign
from .graphs import operands_of, walk
from .log import GLOBALS, Line, Log, Numbers, Pass, Scope, Variables
from .mistakes import Mistakes
from .statements import Source, Statement
from .variables import NOTHING, Copier

Tracer = Callable[[FrameType, str, Any], Any]

MOST_WATCHED = 500  # nodes whose numbers are read after a line that may have changed any
# A call into one of these is one step, whatever it runs. The rest of cleargrad only makes nodes and sets numbers.
_TOOLS = tuple(
    f"cleargrad.{name}"
    for name in (
        *("viz", "derivatives", "nn.regression", "nn.saving", "nn.training"),
        *("engine.calculus", "engine.checker", "engine.compiler", "engine.explain", "engine.paper"),
    )
)
_NOT_TOOLS = "cleargrad.nn.training.losses", "cleargrad.nn.training.optimizers", __package__
_COMPREHENSIONS = "<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"
_BACKWARD = backward.__code__
_numbers_of = attrgetter("data", "grad")


@dataclass(slots=True)
class _Call:
    """A call of one of the script's functions that has not yet returned, or the script itself."""

    statements: dict[int, Statement]
    scope: Scope
    running: Statement | None = None


class Recorder:
    """Records one run of the script `file`. Modules in `folder` count as part of it."""

    def __init__(self, file: str, text: str, folder: Path | None = None) -> None:
        self.file, self.sources = file, {file: Source(file, text)}
        self.log, self.mistakes = Log(), Mistakes()
        self.printed: list[str] = []
        self.notes: dict[str, None] = {}  # what the replay leaves out, as an ordered set
        self.error: BaseException | None = None
        self.variables: dict[str, Any] = {}  # the script's globals
        self._folder, self._copier = folder, Copier()
        self._calls: list[_Call] = []
        self._watched: dict[int, Any] = {}
        self._made: list[tuple[Any, int]] = []
        self._serial = next(serials)
        self._tool = ""
        self._plain_files: set[str] = set()  # those in which no call is of interest
        self._tool_files: set[str] = set()
        self._other_files = {_BACKWARD.co_filename}  # any of these may hold an engine

    def run(self, code: CodeType, variables: dict[str, Any]) -> None:
        """Execute `code`. What it raises is noted, and raised again."""
        stream, write, earlier_tracer = sys.stdout, sys.stdout.write, sys.gettrace()

        def write_and_note(text: str) -> int:
            count = write(text)
            self.printed.append(text)
            return count

        def note_a_thread(frame: FrameType, *_event: object) -> None:
            if frame.f_code.co_filename in self.sources:  # a library's own threads are of no interest
                self.notes["The script's code ran in several threads. Only the main thread is replayed."] = None
                sys.settrace(None)

        self.variables, tracer, earlier_for_threads = variables, self._make_tracer(), threading.gettrace()
        stream.write = write_and_note  # type: ignore[method-assign]  # so sys.stdout stays the object that it was
        threading.settrace(note_a_thread)
        sys.settrace(tracer)
        try:
            exec(code, variables)
        except BaseException as error:
            self.error = error
            raise
        finally:
            was_traced_to_the_end = sys.gettrace() is tracer
            sys.settrace(earlier_tracer)
            threading.settrace(earlier_for_threads)  # type: ignore[arg-type]
            vars(stream).pop("write", None)
            if sys.stdout is not stream:
                self.notes["The script replaced sys.stdout, and what it printed after that is not shown."] = None
            if not (was_traced_to_the_end or self.error):
                self.notes["The replay ends early, because a debugger or an interruption ended the recording."] = None

    # ---- Which calls are followed ----

    def _make_tracer(self) -> Tracer:
        plain_files, lesson, on_call = self._plain_files, _BACKWARD.co_filename, self._on_call

        def tracer(frame: FrameType, _event: str, _argument: object) -> Tracer | None:
            # This runs four times for each op of the script, so it has to say no quickly.
            code = frame.f_code
            file = code.co_filename
            if file in plain_files or (file is lesson and code is not _BACKWARD):
                return None
            return on_call(frame, code, file)

        return tracer

    def _on_call(self, frame: FrameType, code: CodeType, file: str) -> Tracer | None:
        if code is _BACKWARD:
            return self._as_one_step(frame, self._after_our_pass)
        if not (file in self.sources or file in self._tool_files or file in self._other_files):
            self._classify(file, str(frame.f_globals.get("__name__")))
            return None if file in self._plain_files else self._on_call(frame, code, file)
        name = code.co_name
        if file in self._tool_files:
            self._tool = self._tool or self._name_of_the_tool(frame)
            return self._as_one_step(frame, lambda _frame: None)
        if name == "__init__" and "grad" in code.co_names and code.co_argcount:
            return self._on_construction(frame, frame.f_locals[code.co_varnames[0]])
        if name == "backward" and code.co_argcount:
            result = frame.f_locals.get(code.co_varnames[0])
            if type(result) in self._copier.node_types:
                return self._on_their_pass(frame, result)
        source = self.sources.get(file)
        if source is None or name in _COMPREHENSIONS:
            return None
        if name != "<module>" and (
            code.co_firstlineno in source.engine_lines or not code.co_flags & inspect.CO_OPTIMIZED
        ):
            return None  # it is an op of their engine, or the body of a class
        return self._enter(frame, source)

    def _classify(self, file: str, module: str) -> None:
        if module.partition(".")[0] == "cleargrad":
            is_a_tool = module.startswith(_TOOLS) and not module.startswith(_NOT_TOOLS)
            (self._tool_files if is_a_tool else self._plain_files).add(file)
            return
        path = Path(file)
        is_beside_it = self._folder and path.is_relative_to(self._folder) and "site-packages" not in path.parts
        is_standard = module.partition(".")[0] in sys.stdlib_module_names
        if is_beside_it and not is_standard and (lines := linecache.getlines(file)):
            self.sources[file] = Source(file, "".join(lines))
        else:
            (self._plain_files if is_standard else self._other_files).add(file)

    def _name_of_the_tool(self, frame: FrameType) -> str:
        """The function that the script itself has called. A constructor, such as that of an optimizer, is no tool."""
        while frame.f_back and frame.f_back.f_code.co_filename not in self.sources:
            frame = frame.f_back
        name = frame.f_code.co_name
        if name == "__init__":
            return ""
        return name if name.isidentifier() and not name.startswith("_") else "This call"

    def _as_one_step(self, frame: FrameType, after: Callable[[FrameType], None]) -> Tracer:
        """Follow nothing until this call ends. Unless it raises, `after` is then called."""
        has_raised, tracer = False, sys.gettrace()

        def on_event(frame: FrameType, event: str, _argument: object) -> None:
            nonlocal has_raised
            if event == "exception":
                has_raised = True
            elif event == "return":
                sys.settrace(tracer)
                if not has_raised:
                    after(frame)

        frame.f_trace_lines = False
        sys.settrace(_follow_nothing)
        return on_event

    # ---- Lines ----

    def _enter(self, frame: FrameType, source: Source) -> Tracer:
        code = frame.f_code
        if self._calls:
            self._log_line(self._calls[-1], {})
        call = _Call(source.statements, (len(self._calls), code.co_name) if self._calls else GLOBALS)
        self._calls.append(call)
        if code.co_name != "<module>":
            call.running = source.statements.get(frame.f_lineno)
            arguments = {(call.scope, name): self._copier.copy(held) for name, held in frame.f_locals.items()}
            self._log_line(call, arguments, is_entry=True)
            call.running = None
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, _argument: object) -> None:
        """A line is about to run, or the call to return. So the line before it has finished."""
        if event == "exception":
            return
        call = self._calls[-1]
        if call.running:
            variables: Variables = {}
            own, copy = frame.f_locals, self._copier.copy
            for name in call.running.changed_names:
                if name in own:
                    variables[call.scope, name] = copy(own[name])
                elif frame.f_globals is self.variables:
                    variables[GLOBALS, name] = copy(self.variables.get(name, NOTHING))
            self._log_line(call, variables)
        if event == "line":
            call.running = call.statements.get(frame.f_lineno)
        else:
            self._calls.pop()

    def _log_line(self, call: _Call, variables: Variables, is_entry: bool = False) -> None:
        statement, nodes, watched = call.running, self._copier.nodes, self._watched
        if statement is None:
            return
        self._copier.nodes, serial = [], next(serials)
        has_made_nodes, self._serial = serial > self._serial + 1, serial
        if len(watched) < MOST_WATCHED:
            for node in nodes:
                watched[id(node)] = node
        if self._tool or statement.may_change_any_node or (statement.has_call and not has_made_nodes):
            nodes = [*watched.values(), *nodes]
        nodes, numbers = _read(nodes)
        if statement.overwrites_data:
            self.mistakes.note_inputs(nodes, numbers)
        if statement.replaced_weight and has_made_nodes:
            self.mistakes.note_replaced_weight(statement)
        made, self._made = self._made, []
        self.log.add(
            Line(
                statement, call.scope, serial, len(self.printed), variables, nodes, numbers, made, self._tool, is_entry
            )
        )
        self._tool = ""

    # ---- Nodes and backward passes ----

    def _on_construction(self, frame: FrameType, node: Any) -> Tracer | None:
        """An `__init__` that sets a `.grad` is called. Once the first has returned, we can tell if it makes nodes."""

        def after_the_first(_frame: FrameType) -> None:
            if is_foreign(node) and is_number(node.data):
                self._copier.node_types.add(type(node))
                self._made.append((node, next(serials)))

        if type(node) not in self._copier.node_types:
            return self._as_one_step(frame, after_the_first)
        self._made.append((node, next(serials)))
        return None

    def _after_our_pass(self, frame: FrameType) -> None:
        variables = frame.f_locals  # the pass has found the leaves already, which saves a walk at every turn
        earlier = variables["earlier_gradients"]
        self._log_pass(variables["result"], list(earlier), list(earlier.values()), [])

    def _on_their_pass(self, frame: FrameType, result: Any) -> Tracer:
        nodes = walk(result)
        leaves = [node for node in nodes if not operands_of(node)]
        earlier = [leaf.grad for leaf in leaves]
        return self._as_one_step(frame, lambda _frame: self._log_pass(result, leaves, earlier, nodes))

    def _log_pass(self, result: Any, leaves: list[Any], earlier: list[Any], others: list[Any]) -> None:
        running = [call.running for call in self._calls if call.running]
        if not running:
            return
        nodes, numbers = _read([*leaves, *others, *self._watched.values()])
        entry = Pass(result, running[-1], dict(zip(map(id, leaves), earlier)), nodes, numbers)
        self.mistakes.note_pass(entry)
        loops = [statement if statement.is_loop else statement.loop for statement in reversed(running)]
        if loop := next(filter(None, loops), None):
            self.log.begin_turn(loop, entry)
        self.log.add(entry)

        # A learner's engine wraps every plain number in a leaf, so the leaves that last from pass to pass come first.
        lasting = [leaf for leaf in leaves if id(leaf) in self._watched]
        named = [held for held in list(self.variables.values()) if type(held) in self._copier.node_types]
        self._watched = {id(node): node for node in [*named, *lasting, *leaves][: 2 * MOST_WATCHED]}
        if len(leaves) > MOST_WATCHED:
            self.notes[f"A call such as step() is seen to change only the first {MOST_WATCHED} weights or so."] = None


def _follow_nothing(_frame: FrameType, _event: str, _argument: object) -> None:
    """The tracer inside a call that is one step. With none at all, the end of that call would go unnoticed."""


def _read(nodes: list[Any]) -> tuple[list[Any], Numbers]:
    """The nodes and their numbers, without any whose `__init__` has yet to set those."""
    try:
        return nodes, list(map(_numbers_of, nodes))
    except AttributeError:
        return _read([node for node in nodes if hasattr(node, "data") and hasattr(node, "grad")])
