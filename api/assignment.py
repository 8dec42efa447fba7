"""What `cleargrad homework` and `cleargrad check` do. The assignment's own files are in homework/."""

import io
import sys
import traceback
from contextlib import redirect_stdout
from importlib import resources
from pathlib import Path
from types import ModuleType

from .engine.checker import check_engine

_FILES = "README.md", "engine.py", "nn.py", "test_stages.py", "pytest.ini"


def write_assignment(folder: Path) -> None:
    """Write the skeleton, the instructions and the tests. Nothing is written if that would replace a file."""
    if taken := [name for name in _FILES if (folder / name).exists()]:
        raise ValueError(f"{folder} already has {', '.join(taken)}. To keep that work, choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in _FILES:
        (folder / name).write_bytes((resources.files("cleargrad.homework") / name).read_bytes())
    print(f"Wrote the assignment to {folder}. Start with {folder / 'README.md'}.")


def check_file(path: Path) -> bool:
    """Run a Python file, and print what is wrong with the `Value` that it defines. Gives whether nothing is."""
    source, module = path.read_bytes(), ModuleType("_checked_engine")
    module.__file__, sys.modules[module.__name__] = str(path), module
    sys.path.insert(0, str(path.resolve().parent))
    with redirect_stdout(io.StringIO()):  # what the file prints would bury the report
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
            stopped = ""
        except (Exception, SystemExit) as error:  # a demo below the class may fail for the very fault that is sought
            their_part = error.__traceback__.tb_next if error.__traceback__ else None
            stopped = "".join(traceback.format_exception(type(error), error, their_part, limit=-3))
        engine = vars(module).get("Value")
        report = check_engine(engine) if callable(engine) else None
    if stopped:
        print(f"{path} stops with an error:\n{stopped}")
    print(f"{path} does not define a class called Value." if report is None else report)
    return bool(report) and not stopped
