"""Runs a file as `python script.py` would, with a recorder following it."""

import builtins
import sys
import threading
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from .recorder import Recorder

_INTERRUPTED = 130  # the status that a shell reports after Ctrl-C


def run_script(script: Path, arguments: list[str]) -> tuple[Recorder, int]:
    """The recording of the script, and its exit status. The script takes over this process's `__main__` and argv."""
    content, file, folder = script.read_bytes(), str(script.absolute()), script.resolve().parent
    try:
        text = decode_source(content)
    except (SyntaxError, UnicodeError):  # compiling it will say so
        text = content.decode(errors="replace")
    recorder, main = Recorder(file, text, folder), ModuleType("__main__")
    loader = SourceFileLoader("__main__", file)
    vars(main).update(__file__=file, __cached__=None, __builtins__=builtins, __loader__=loader, __annotations__={})
    sys.modules["__main__"], sys.argv = main, [str(script), *arguments]
    if not sys.flags.safe_path:
        sys.path[0] = str(folder)

    status = 0
    try:
        recorder.run(compile(content, file, "exec", dont_inherit=True), vars(main))
    except BaseException as error:
        recorder.error, status = error, _report(error, file)
    with suppress(KeyboardInterrupt):
        for thread in threading.enumerate():
            # A pool's idle workers end only when Python does, so waiting for them would never end.
            is_a_worker = thread.name.startswith("ThreadPoolExecutor") or type(thread).__module__.startswith(
                "concurrent"
            )
            if not (thread.daemon or is_a_worker or thread is threading.current_thread()):
                thread.join()
    return recorder, status


def _report(error: BaseException, file: str) -> int:
    """Print what Python prints when a script ends with this error, and return the exit status."""
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return error.code or 0
        print(error.code, file=sys.stderr)
        return 1
    calls = error.__traceback__
    while calls and calls.tb_frame.f_code.co_filename != file:  # these frames are ours
        calls = calls.tb_next
    sys.excepthook(type(error), error.with_traceback(calls), calls)
    return _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
