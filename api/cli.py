"""The `cleargrad` command. Its first word is either a subcommand, such as `playground`, or a formula.

To add a subcommand, write a function that takes the remaining words, and enter it in `SUBCOMMANDS`. It reads them with
a `_Parser`, and raises ValueError for a user's mistake, which `main` prints as one line with exit status 2.
"""

import argparse
import importlib
import os
import re
import secrets
import sys
import webbrowser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from . import Value, __version__, derive, explain, viz
from .assignment import check_file, write_assignment
from .console import fall_back_to_ascii
from .debugger import debug
from .engine.paper.formula import read_formula, read_number
from .engine.paper.normalising import plain_letters
from .engine.paper.tokenizer import NAME
from .viz.diagram.drawing import FORMATS
from .viz.playground import serve, start
from .viz.playground.tables import open_sheet
from .viz.replay import page_of, run_script
from .viz.sheet.exercises import make_section
from .viz.sheet.files import key_path, save_together
from .viz.sheet.forms import LEVELS


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command with these arguments, or with those of the process."""
    fall_back_to_ascii()
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = SUBCOMMANDS[words.pop(0)] if words and words[0] in SUBCOMMANDS else _formula
    try:
        try:
            command(words)
        finally:
            sys.stdout.flush()  # so that a closed pipe shows here, and not while Python exits
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (FloatingPointError, OSError, RuntimeError, ValueError) as error:
        _Parser().error(str(error))


class _Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"cleargrad: {' '.join(message.split())}\n")


# ---- Subcommands ----


def _playground(words: list[str]) -> None:
    parser = _Parser(prog="cleargrad playground", description="Watch a network learn, in your browser.")
    parser.add_argument("table", nargs="?", metavar="TABLE.csv", help="data to start with, in place of XOR")
    parser.add_argument("--port", type=int, default=0, help="default: any that is free")
    parser.add_argument("--no-browser", action="store_true", help="only print the URL")
    options = parser.parse_args(words)
    if not 0 <= options.port < 2**16:
        parser.error(f"the port must be from 0 to 65535, not {options.port}")
    try:
        sessions = start(sheet=None if options.table is None else open_sheet(options.table))
    except (OSError, ValueError) as error:
        parser.error(f"{options.table}: {getattr(error, 'strerror', error)}")
    try:
        serve(sessions, options.port, opens_browser=not options.no_browser)
    except OSError as error:
        parser.error(f"cannot listen on port {options.port}: {error.strerror}. Choose another with --port.")


def _homework(words: list[str]) -> None:
    parser = _Parser(prog="cleargrad homework", description="Write an assignment in which one builds an engine.")
    parser.add_argument("folder", nargs="?", type=Path, default="homework", help="default: homework")
    write_assignment(parser.parse_args(words).folder)


def _check(words: list[str]) -> None:
    parser = _Parser(prog="cleargrad check", description="Find the mistakes in an engine; exits with 1 if it has any.")
    parser.add_argument("file", type=Path, metavar="FILE.py", help="it defines a class called Value")
    if not check_file(parser.parse_args(words).file):
        sys.exit(1)


def _sheet(words: list[str]) -> None:
    parser = _Parser(prog="cleargrad sheet", description="Write a sheet of exercises to print, and its worked key.")
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same sheet (default: a new one)")
    parser.add_argument(
        "--level", type=int, nargs="+", action="extend", choices=LEVELS, help="1 is the easiest (default: all three)"
    )
    parser.add_argument("--derivatives", type=int, default=4, metavar="N", help="how many at each level (default 4)")
    parser.add_argument("--graphs", type=int, default=2, metavar="N", help="how many at each level (default 2)")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default="sheet.html",
        metavar="NAME.html",
        help="the key goes beside it, in NAME-key.html (default: sheet.html)",
    )
    options = parser.parse_args(words)
    _require_html(parser, options.output)
    seed = secrets.randbelow(100_000) if options.seed is None else options.seed
    levels = sorted(set(options.level or LEVELS))
    sections = [make_section(seed, level, options.derivatives, options.graphs) for level in levels]
    pages = importlib.import_module("cleargrad.viz.sheet.pages")  # only now, since SymPy is slow to import
    sheet, key = pages.sheet_and_key(seed, sections)
    save_together({options.output: sheet, key_path(options.output): key})
    print(f"Wrote {options.output} and its key, {key_path(options.output)}, with seed {seed}.")


def _step(words: list[str]) -> None:
    parser = _script_parser("step", "Run a script, and replay it step by step on a page.")
    parser.add_argument("-o", "--output", type=Path, metavar="PAGE.html", help="default: SCRIPT.steps.html, here")
    parser.add_argument("--no-browser", action="store_true", help="only write the page")
    options, arguments = _read_script_and_arguments(parser, words)
    # The script may change the working directory.
    output = (options.output or Path(f"{options.script.stem}.steps.html")).absolute()
    _require_html(parser, output)
    recorder, status = run_script(options.script, arguments)
    page_of(recorder).save(output)
    print(f"Wrote {output}", file=sys.stderr)  # the standard output is the script's alone
    if not options.no_browser:
        webbrowser.open(output.as_uri())
    if status:
        sys.exit(status)


def _debug(words: list[str]) -> None:
    parser = _script_parser("debug", "Run a script in pdb, which stops only in the script and in the lesson.")
    options, arguments = _read_script_and_arguments(parser, words)
    debug(options.script, arguments)


def _require_html(parser: _Parser, output: Path) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        parser.error(f"the page's name has to end with .html, and {output.name!r} does not")


def _script_parser(command: str, description: str) -> _Parser:
    parser = _Parser(prog=f"cleargrad {command}", description=description, epilog="Words after -- go to the script.")
    parser.add_argument("script", type=Path, metavar="SCRIPT.py")
    return parser


def _read_script_and_arguments(parser: _Parser, words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The command's own options, and the words after `--`, which are the script's."""
    end = words.index("--") if "--" in words else len(words)
    options, unknown = parser.parse_known_args(words[:end])
    if unknown:
        parser.error(f"{unknown[0]} is not an option of this command. If it is the script's, put -- before it.")
    if not options.script.is_file():
        parser.error(f"there is no file called {options.script}")
    if options.script.suffix.lower() in (".ipynb", ".html"):
        parser.error(f"{options.script} is not a Python script. If it is a notebook, save its code as a .py file.")
    return options, words[end + 1 :]


SUBCOMMANDS: dict[str, Callable[[list[str]], None]] = {
    "check": _check,
    "debug": _debug,
    "homework": _homework,
    "playground": _playground,
    "sheet": _sheet,
    "step": _step,
}

# ---- A formula ----


def _formula(words: list[str]) -> None:
    parser = _Parser(
        prog="cleargrad",
        description="Work out the derivative of a formula: on paper, or with numbers as a backward pass.",
        epilog='Examples: cleargrad "x^2 sin(x)", and cleargrad "tanh(w*x + b)" w=-3 x=2 b=6.5 -o neuron.svg. '
        f"The other commands are {', '.join(SUBCOMMANDS)}; each has its own --help.",
    )
    parser.add_argument("formula", help='such as "L = (2x + b)^2" or "ln(1 + e^x)"')
    parser.add_argument("values", nargs="*", metavar="NAME=NUMBER", help="a value for each variable")
    parser.add_argument(
        "-o", "--output", type=Path, help="write a diagram (.svg, .png, .pdf, .dot) or the page (.html)"
    )
    parser.add_argument("--wrt", metavar="NAME", help="on paper, the variable to differentiate by (default: each)")
    parser.add_argument("--check", metavar="ANSWER", help="on paper, judge your answer; exits with 1 if it is wrong")
    parser.add_argument("--precision", type=int, default=4, help="significant digits (default 4)")
    parser.add_argument("--version", action="version", version=f"cleargrad {__version__}")
    # A leading space keeps argparse from taking a formula such as -x^2 for an option.
    options = parser.parse_intermixed_args(
        [re.sub(r"^-(?![oh]$|-[a-z]{2})", " -", word) for word in words if word != "--"]
    )
    if options.values and (options.wrt is not None or options.check is not None):
        parser.error("--wrt and --check are for a derivative on paper: leave out the numbers")
    if options.values or options.output:
        _backward_pass(options.formula, options.values, options.output, options.precision)
    else:
        _on_paper(options.formula, options.wrt, options.check)


def _on_paper(text: str, wrt: str | None, answer: str | None) -> None:
    """Print the derivative by `wrt`, or else by each variable. Given an answer, judge that instead."""
    formula = read_formula(text, [wrt] if wrt else [])
    names = formula.variables
    has_several = len(names) > 1 and not (wrt or formula.wrt)
    if answer is None:
        print(*[derive(text, name) for name in (names if has_several else [wrt])], sep="\n\n")
        return
    if has_several:
        raise ValueError(f"there are several variables, {', '.join(names)}: choose one, as in --wrt {names[0]}")
    verdict = derive(text, wrt).check(answer)
    print(verdict)
    if not verdict:
        sys.exit(1)


def _backward_pass(text: str, assignments: Sequence[str], output: Path | None, precision: int) -> None:
    """Print the backward pass in words, and write its diagram or its page to `output`."""
    suffix = output.suffix.lower()[1:] if output else None
    if output and suffix not in (*FORMATS, "html"):
        raise ValueError(
            f"cannot tell a format from {output.name!r}: end the name with .{', .'.join(FORMATS)} or .html"
        )
    variables = _read_assignments(assignments)
    formula = read_formula(text, variables)
    result = formula.at(variables)
    if not isinstance(result, Value):
        raise ValueError(f"the formula has no variable to differentiate by: it is just {result:g}")
    if formula.name and result.op:
        result.label = formula.name
    explanation = explain(result, precision=precision)
    if suffix == "html":
        viz.explore(result, output, precision=precision)
    elif output:
        result.backward()
        viz.draw(result, output, precision=precision)

    print(explanation)
    for unused in sorted(variables.keys() - formula.variables):
        print(f"  {unused} is not in the formula, so its gradient is 0")
    if output:
        print(f"\nWrote {output}")


def _read_assignments(assignments: Sequence[str]) -> dict[str, Value]:
    variables: dict[str, Value] = {}
    # They are joined and split again, so that "x = 2, y = 3" is read however the shell cut it up.
    for assignment in re.sub(r"\s*=\s*", "=", plain_letters(" ".join(assignments))).split():
        found = re.fullmatch(rf"({NAME})=(.+?)[,;]?", assignment)
        if not found:
            raise ValueError(f"expected NAME=NUMBER, not {assignment!r}; if the formula has spaces, put it in quotes")
        name, text = found.groups()
        if name in variables:
            raise ValueError(f"{name} is given twice")
        variables[name] = Value(read_number(name, text), label=name)
    return variables
