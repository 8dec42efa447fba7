"""What a piece of Python code reads, going by its bytecode."""

import dis
from dataclasses import dataclass, field
from itertools import takewhile
from types import CodeType
from typing import NamedTuple
from weakref import WeakKeyDictionary

_LOADS_OF_ATTRIBUTES = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"}
_LOADS_OF_CONSTANTS = {"LOAD_CONST", "LOAD_SMALL_INT"}


class Key(NamedTuple):
    """A step such as `["rate"]` or `.get("rate")`."""

    key: object
    method: str = "__getitem__"


class Path(NamedTuple):
    """`config.loss["rate"]`: a variable from outside, then attributes and keys. `len(x)` ends in `__len__`."""

    variable: str
    is_global: bool
    steps: tuple[str | Key, ...]
    line: int


@dataclass
class Reads:
    """For one function, and those defined inside it."""

    paths: list[Path] = field(default_factory=list)
    attributes: set[str] = field(default_factory=set)  # of objects that no path tells us, such as `self`
    strings: set[str] = field(default_factory=set)  # any of them may be given to getattr
    stored: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    numbers: set[float] = field(default_factory=set)  # where its branches are likeliest to turn
    handlers: list[int] = field(default_factory=list)  # the line of each `except`


_known: WeakKeyDictionary[CodeType, Reads] = WeakKeyDictionary()


def reads_of(code: CodeType) -> Reads:
    """What `code` reads."""
    if code not in _known:
        _add(code, set(code.co_freevars), reads := Reads())
        _known[code] = reads
    return _known[code]


def _add(code: CodeType, outer_variables: set[str], reads: Reads) -> None:
    listing = [line for line in dis.get_instructions(code) if line.opname not in ("EXTENDED_ARG", "PRECALL", "NOP")]
    index = 0
    while index < len(listing):
        instruction = listing[index]
        kind, name = instruction.opname, instruction.argval
        is_global = kind in ("LOAD_GLOBAL", "LOAD_NAME")
        if is_global and name == "getattr" and _names_one_attribute(listing[index + 1 : index + 5]):
            pass  # the name is among the strings
        elif is_global or (kind == "LOAD_DEREF" and name in outer_variables):
            steps, end = _steps(listing, index)
            reads.paths.append(Path(name, is_global, steps, _line(instruction, code)))
            index = end
        elif kind in _LOADS_OF_ATTRIBUTES:
            reads.attributes.add(name)
        elif kind == "LOAD_SMALL_INT":  # which Python 3.14 keeps out of co_consts
            reads.numbers.add(name)
        elif kind == "STORE_ATTR":
            reads.stored.add(name)
        elif kind == "IMPORT_NAME":
            reads.imports |= {name, name.partition(".")[0]}
        elif kind == "PUSH_EXC_INFO" and listing[index + 1].opname != "WITH_EXCEPT_START":
            reads.handlers.append(_line(listing[index + 1], code))
        index += 1
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            _add(constant, outer_variables.intersection(constant.co_freevars), reads)
        else:
            texts = constant if isinstance(constant, tuple) else (constant,)
            reads.strings.update(text for text in texts if isinstance(text, str) and text.isidentifier())
            reads.numbers.update(number for number in texts if type(number) in (int, float))


def _line(instruction: dis.Instruction, code: CodeType) -> int:
    return (instruction.positions and instruction.positions.lineno) or code.co_firstlineno


def _constant_arguments(listing: list[dis.Instruction]) -> list[object]:
    """Those of a call that has only one or two constants still to come. Otherwise none."""
    constants = list(takewhile(lambda instruction: instruction.opname in _LOADS_OF_CONSTANTS, listing[:-1]))
    is_call = bool(constants) and listing[len(constants)].opname == "CALL"
    return [constant.argval for constant in constants] if is_call else []


def _names_one_attribute(listing: list[dis.Instruction]) -> bool:
    """As `getattr(self, "rate", 1)` does."""
    return listing[0].opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and bool(_constant_arguments(listing[1:]))


def _steps(listing: list[dis.Instruction], start: int) -> tuple[tuple[str | Key, ...], int]:
    """The steps that follow the variable loaded at `start`, and the index of the last one's instruction."""
    steps: list[str | Key] = []
    end = start
    while end + 2 < len(listing):
        first, second = listing[end + 1 : end + 3]
        is_subscript = second.opname == "BINARY_SUBSCR" or second.argrepr == "[]"
        if first.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            if first.argval == "get" and (arguments := _constant_arguments(listing[end + 2 : end + 5])):
                return (*steps, Key(arguments[0], "get")), end + 1
            steps.append(first.argval)
            end += 1
        elif first.opname in _LOADS_OF_CONSTANTS and is_subscript and not isinstance(first.argval, slice):
            steps.append(Key(first.argval))
            end += 2
        else:
            break
    is_measured = listing[start - 1].argval == "len" and listing[end + 1].opname == "CALL"
    return (*steps, *["__len__"] * is_measured), end
