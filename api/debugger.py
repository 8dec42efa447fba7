"""`cleargrad debug`: pdb, stopping only in the user's own code and in the lesson.

A frame is *shown* if its code is the user's, the lesson's or a rule's, and every call that led to it is *transparent*.
`model(x)` is transparent: its own lines are hidden, but the arithmetic that it does is the user's forward pass.
`explain(L)` is not: it runs the same rules, but for a purpose of its own, so all of it is one step.
"""

import ast
import builtins
import inspect
import pdb
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from types import CodeType, FrameType, ModuleType, TracebackType
from typing import Any

from . import engine
from .engine.backward import backward
from .engine.explain.debugging import failed_frame, frames_from, which
from .engine.explain.steps import backward_steps
from .engine.ops.registry import OPS

_LESSON = "cleargrad.engine.value", "cleargrad.engine.rules", "cleargrad.engine.backward"
_RULES = {op.rule.__code__ for op in OPS.values()}

# These run the user's functions over again, often on symbols or made-up numbers. No breakpoint stops inside them.
_TOOLS = (
    "cleargrad.engine.calculus.gradcheck",
    "cleargrad.engine.checker",
    "cleargrad.engine.compiler",
    "cleargrad.engine.core.checks",
    "cleargrad.engine.core.passes",
    "cleargrad.engine.explain",
    "cleargrad.engine.paper",
    "cleargrad.viz",
)
# These are one step too, but a breakpoint in the user's code does stop inside them, as in a callback of `fit`.
_ONE_STEP = (
    *_TOOLS,
    "cleargrad.derivatives",
    "cleargrad.engine.calculus",
    "cleargrad.nn.regression",
    "cleargrad.nn.running",
    "cleargrad.nn.saving",
    "cleargrad.nn.training",
    "importlib._bootstrap",
)


def debug(script: Path, arguments: list[str]) -> None:
    """Run a script under pdb, with these command-line arguments, and run it again until the user quits."""
    if not script.is_file():
        raise ValueError(f"{script} is a folder, not a script" if script.is_dir() else f"there is no file {script}")
    sys.argv = [str(script), *arguments]
    script = script.resolve()
    sys.path.insert(0, str(script.parent))
    debugger = _Debugger(script)
    vars(pdb)["set_trace"] = debugger.stop_in_caller  # `breakpoint()` calls this, and would start a plain pdb
    while not debugger.has_quit:
        loaded_before = set(sys.modules)
        with suppress(pdb.Restart):
            debugger.run_script(_compile(script))
        for name in sys.modules.keys() - loaded_before:  # so that the next run sees edits to the user's modules
            file = inspect.getattr_static(sys.modules[name], "__file__", None)
            if file and Path(file).is_relative_to(script.parent) and _is_users(name, file):
                del sys.modules[name]
        if not debugger.has_quit:
            debugger.message(f"Restarting {script.name}. Type q to quit.")


def _compile(script: Path) -> CodeType:
    try:
        return compile(script.read_bytes(), str(script), "exec", dont_inherit=True)
    except SyntaxError as error:
        place = f"{script.name}, line {error.lineno}" if error.lineno else script.name
        raise ValueError(f"{place}: {error.msg}") from None


class _Debugger(pdb.Pdb):
    """pdb, for which the frames that are not shown do not exist."""

    def __init__(self, script: Path) -> None:
        super().__init__()
        self.mainpyfile = self.canonic(str(script))
        self.has_quit = False
        self._clearing_loop = _lines_of_clearing_loop()
        self._last_stop: tuple[FrameType | None, int] = None, 0
        self._entered: set[FrameType] = set()  # shown whatever called them, because we have stopped inside them
        self._callers: set[FrameType] = set()  # of the frame in which `n`, `r` or `until` is waiting to stop
        self._must_stop = False

    # ---- Running ----

    def run_script(self, code: CodeType) -> None:
        """Run the script once as `__main__`. If it raises an error, let the user look around."""
        module = sys.modules["__main__"] = ModuleType("__main__")
        module.__file__ = code.co_filename
        getattr(self, "_file_mtime_table", {}).clear()  # or newer Pythons warn that an edited script is stale
        try:
            self.run(code, vars(module))
        except pdb.Restart:
            raise
        except SystemExit as exit_:
            self.message(f"The script called sys.exit({'' if exit_.code is None else repr(exit_.code)}).")
        except BaseException as error:
            if not self.has_quit:
                self._post_mortem(error, code)
        else:
            if not self.has_quit:
                self.message("The script has finished.")

    def _post_mortem(self, error: BaseException, script: CodeType) -> None:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code is not script:
            trace = trace.tb_next
        if trace is None:  # it did not come from the script
            raise error
        traceback.print_exception(type(error), error, trace)
        self.message("The script stopped with this error. You can still look at its variables; c starts it again.")
        frames = [frame for frame, _ in traceback.walk_tb(trace)]
        variables: dict[str, object] = {}
        for frame in filter(self._is_users, frames):
            variables.update(frame.f_globals, **frame.f_locals)
        self.reset()
        token = failed_frame.set(frames[-1])
        try:
            # `which()` looks for names on the call stack, so the prompt is called from a frame that has the user's.
            eval("_prompt(None, _trace)", variables | {"_prompt": self.interaction, "_trace": trace})
        finally:
            failed_frame.reset(token)

    def stop_in_caller(self, *, header: str | None = None, **options: Any) -> None:
        """Stands in for `pdb.set_trace`."""
        if header is not None:
            self.message(header)
        self.set_trace(sys._getframe(1), **options)

    def set_trace(self, *arguments: Any, **options: Any) -> None:
        """`breakpoint()` and Ctrl-C stop at once, wherever they happen."""
        self._must_stop = True
        super().set_trace(*arguments, **options)

    def set_quit(self) -> None:
        self.has_quit = True
        super().set_quit()

    # ---- What is shown ----

    def _frames(self, frame: FrameType | None) -> Iterator[FrameType]:
        """This frame and its callers, as far as the script's first."""
        return takewhile(lambda caller: caller.f_code is not _Debugger.run_script.__code__, frames_from(frame))

    def _is_users(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return self.canonic(file) == self.mainpyfile or _is_users(_module_of(frame), file)

    def _is_shown(self, frame: FrameType) -> bool:
        if frame in self._entered:
            return True
        if not (_is_lesson(frame) or self._is_users(frame)):
            return False
        for caller in self._frames(frame.f_back):
            if caller in self._entered:
                return True
            is_making_weights = caller.f_code.co_name == "__init__" and _module_of(caller).startswith("cleargrad.nn")
            if is_making_weights or _is_in(_ONE_STEP, caller):
                return False
        return True

    def get_stack(self, f: FrameType | None, t: TracebackType | None) -> tuple[list[tuple[FrameType, int]], int]:
        """The frames for `where`, `up` and `down`, and the one to start in: after an error, the user's innermost."""
        whole_stack, _ = super().get_stack(f, t)
        running = set(self._frames(f))
        launchers = set(frames_from(f)) - running  # such as the `cleargrad` command itself
        stack = [
            (frame, line)
            for frame, line in whole_stack
            if frame not in launchers and (self._is_users(frame) or self._is_shown(frame))
        ]
        starts = [at for at, (frame, _) in enumerate(stack) if (frame in running if f else self._is_users(frame))]
        return (stack, starts[-1]) if starts else super().get_stack(f, t)

    # ---- Where to stop ----

    def stop_here(self, frame: FrameType) -> bool:
        """Whether `s`, `n`, `r` or `until` ends here."""
        if self._must_stop:
            return _module_of(frame) not in ("bdb", "pdb", __name__)
        # The frame that pdb is waiting for may be hidden, or a generator that ends. Then its callers stand in for it.
        if not (super().stop_here(frame) or frame in self._callers):
            return False
        return self._is_shown(frame) and not self._is_still_clearing(frame)

    def _is_still_clearing(self, frame: FrameType) -> bool:
        """Clearing the gradients is one step, however many nodes there are."""
        last_frame, last_line = self._last_stop
        is_same_pass = frame is last_frame and frame.f_code is backward.__code__
        return is_same_pass and last_line in self._clearing_loop and frame.f_lineno in self._clearing_loop

    def break_here(self, frame: FrameType) -> bool:
        """Whether a breakpoint stops here. One that may not is left untouched, with its count of hits."""
        if not self.break_anywhere(frame):
            return False
        callers_are_tools = (_is_in(_TOOLS, caller) for caller in self._frames(frame.f_back))
        if not self._is_shown(frame) and (_is_lesson(frame) or any(callers_are_tools)):
            return False
        with _names_for_the_prompt():  # the breakpoint's condition may use them
            stops = super().break_here(frame)
        if stops:
            self._entered.add(frame)
        return stops

    def user_exception(self, frame: FrameType, exc_info: Any) -> None:
        """pdb reports the end of a generator to whichever frame was reading it, without asking `stop_here`."""
        if self._is_shown(frame):
            super().user_exception(frame, exc_info)

    def interaction(self, frame: FrameType | None, trace: Any) -> None:
        """Give the user the prompt."""
        self._must_stop = False
        self._entered = {caller for caller in self._frames(frame) if self._is_users(caller) or self._is_shown(caller)}
        for caller in self._entered:  # `continue` does not follow a frame that has no breakpoint
            caller.f_trace = self.trace_dispatch
        if frame and frame.f_code in _RULES and frame is not self._last_stop[0]:
            self.message(which())
        self._last_stop = frame, frame.f_lineno if frame else 0
        with _names_for_the_prompt():
            super().interaction(frame, trace)
        self._callers = self._entered.intersection(frames_from(self.stopframe)) - {self.stopframe}


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_lesson(frame: FrameType) -> bool:
    return _module_of(frame) in _LESSON or frame.f_code in _RULES


def _is_in(modules: tuple[str, ...], frame: FrameType) -> bool:
    """Whether the frame belongs to one of these modules. `backward_steps` is just a backward pass, wherever it is."""
    return _module_of(frame).startswith(modules) and frame.f_code is not backward_steps.__code__


@cache
def _is_users(module: str, file: str) -> bool:
    """Whether a module is the user's own: a real file that is not part of cleargrad, Python or an installed package."""
    if module.partition(".")[0] == "cleargrad" or file.startswith("<"):
        return False
    path = Path(file)
    is_installed = "site-packages" in path.parts or "dist-packages" in path.parts
    return path.is_file() and not is_installed and not path.is_relative_to(sysconfig.get_path("stdlib"))


def _lines_of_clearing_loop() -> range:
    """The line numbers of the first loop in `backward`, which sets every gradient to 0."""
    tree = ast.parse("".join(inspect.findsource(backward)[0]))
    loop = next(node for node in ast.walk(tree) if isinstance(node, ast.For))
    return range(loop.lineno, loop.body[-1].lineno + 1)


@contextmanager
def _names_for_the_prompt() -> Iterator[None]:
    """Within this, `cg`, `which` and the rules are known in every frame. The script itself never sees them."""
    names = {"cg": sys.modules["cleargrad"]} | {name: getattr(engine, name) for name in engine.__all__}
    added = names.keys() - vars(builtins).keys()
    vars(builtins).update({name: names[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            vars(builtins).pop(name, None)
