"""The `cleargrad` command: a formula's derivative on paper, or its backward pass in words, a diagram or a page."""

import argparse
import codecs
import os
import re
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

from . import Value, __version__, derive, explain, viz
from .engine.paper.formula import read_formula, read_number
from .engine.paper.words import NAME, FormulaError, plain_letters
from .viz.diagram.drawing import FORMATS
from .viz.playground import serve, start
from .viz.playground.tables import open_sheet

_IN_ASCII = dict(
    zip(
        "∂×·−′≤≥≠…σΦφψπ√∛",
        ["d", "*", "*", "-", "'", "<=", ">=", "!=", "...", "sigmoid", "Phi", "phi", "psi", "pi", "sqrt", "cbrt"],
    )
)
_RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ", "0123456789-n"))
_OPTION = re.compile(r"-[oh]$|--[a-z]{2}")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"cleargrad: {' '.join(message.split())}\n")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    codecs.register_error("cleargrad", _spell_in_ascii)
    for stream in sys.stdout, sys.stderr:
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="cleargrad")

    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] == ["playground"]:
        return _playground(words[1:])
    parser = _Parser(
        prog="cleargrad",
        description="Work out the derivative of a formula: on paper, or with numbers as a backward pass.",
        epilog='Examples: cleargrad "x^2 sin(x)", and cleargrad "tanh(w*x + b)" w=-3 x=2 b=6.5 -o neuron.svg. '
        "To watch a network learn, run cleargrad playground.",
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
        [f" {word}" if word.startswith("-") and not _OPTION.match(word) else word for word in words if word != "--"]
    )
    try:
        if options.values and (options.wrt is not None or options.check is not None):
            raise ValueError("--wrt and --check are for a derivative on paper: leave out the numbers")
        if options.values or options.output:
            _with_numbers(options.formula, options.values, options.output, options.precision)
        elif not _on_paper(options.formula, options.wrt, options.check):
            parser.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader, such as `head`, has had enough
    except (FloatingPointError, OSError, RuntimeError, ValueError) as error:
        parser.error(str(error))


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


def _on_paper(formula: str, wrt: str | None, answer: str | None) -> bool:
    """Says whether the answer, if there is one, is right."""
    writing = read_formula(formula, [wrt] if wrt else [])
    names = [wrt] if wrt else [writing.wrt] if writing.wrt else writing.variables or ["x"]
    if answer is None:
        print(*[derive(formula, name if len(names) > 1 else wrt) for name in names], sep="\n\n", flush=True)
        return True
    if len(names) > 1:
        raise ValueError(f"there are several variables, {', '.join(names)}: choose one, as in --wrt {names[0]}")
    print(verdict := derive(formula, wrt).check(answer), flush=True)
    return bool(verdict)


def _with_numbers(formula: str, assignments: Sequence[str], output: Path | None, precision: int) -> None:
    if output and output.suffix.lower()[1:] not in (*FORMATS, "html"):
        raise ValueError(
            f"cannot tell a format from {output.name!r}: end the name with .{', .'.join(FORMATS)} or .html"
        )
    variables = _variables(assignments)
    writing = read_formula(formula, variables)
    result = writing.at(variables)
    if not isinstance(result, Value):
        raise FormulaError(f"the formula has no variable to differentiate by: it is just {result:g}")
    if writing.name and result.op:
        result.label = writing.name
    explanation = explain(result, precision=precision)
    if output and output.suffix.lower() == ".html":
        viz.explore(result, output, precision=precision)
    elif output:
        result.backward()
        viz.draw(result, output, precision=precision)

    print(explanation)
    for unused in sorted(variables.keys() - writing.variables):
        print(f"  {unused} is not in the formula, so its gradient is 0")
    if output:
        print(f"\nWrote {output}")
    sys.stdout.flush()


def _variables(assignments: Sequence[str]) -> dict[str, Value]:
    variables: dict[str, Value] = {}
    # Joined and split again, so that "x = 2, y = 3" is read however the shell cut it up.
    for assignment in re.sub(r"\s*=\s*", "=", plain_letters(" ".join(assignments))).split():
        found = re.fullmatch(rf"({NAME})=(.+?)[,;]?", assignment)
        if not found:
            raise FormulaError(f"expected NAME=NUMBER, not {assignment!r}; if the formula has spaces, put it in quotes")
        name, text = found.groups()
        if name in variables:
            raise FormulaError(f"{name} is given twice")
        variables[name] = Value(read_number(name, text), label=name)
    return variables


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    if exponent := "".join(map(_RAISED.__getitem__, takewhile(_RAISED.__contains__, error.object[error.start :]))):
        return f"^{exponent}" if exponent.isalnum() else f"^({exponent})", error.start + len(exponent)
    if character.isdigit():  # the base of log₂
        return "_" * error.object[: error.start].endswith("log") + plain_letters(character), error.start + 1
    return _IN_ASCII.get(character) or character.encode("ascii", "backslashreplace").decode(), error.start + 1
