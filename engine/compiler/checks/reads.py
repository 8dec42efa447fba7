"""What a piece of Python code reads, going by its bytecode."""

import dis
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple
from weakref import WeakKeyDictionary

_LOADS_OF_ATTRIBUTES = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"}


class Key(NamedTuple):
    """A step such as `["rate"]`."""

    key: object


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
        if is_global or (kind == "LOAD_DEREF" and name in outer_variables):
            steps, end = _steps(listing, index)
            line = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
            reads.paths.append(Path(name, is_global, steps, line))
            index = end
        elif kind in _LOADS_OF_ATTRIBUTES:
            reads.attributes.add(name)
        elif kind == "STORE_ATTR":
            reads.stored.add(name)
        elif kind == "IMPORT_NAME":
            reads.imports |= {name, name.partition(".")[0]}
        index += 1
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            _add(constant, outer_variables.intersection(constant.co_freevars), reads)
        else:
            texts = constant if isinstance(constant, tuple) else (constant,)
            reads.strings.update(text for text in texts if isinstance(text, str) and text.isidentifier())


def _steps(listing: list[dis.Instruction], start: int) -> tuple[tuple[str | Key, ...], int]:
    """The steps that follow the variable loaded at `start`, and the index of the last one's instruction."""
    steps: list[str | Key] = []
    end = start
    while end + 2 < len(listing):
        first, second = listing[end + 1 : end + 3]
        is_subscript = second.opname == "BINARY_SUBSCR" or second.argrepr == "[]"
        if first.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            steps.append(first.argval)
            end += 1
        elif first.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and is_subscript:
            steps.append(Key(first.argval))
            end += 2
        else:
            break
    is_measured = listing[start - 1].argval == "len" and listing[end + 1].opname == "CALL"
    return (*steps, *["__len__"] * is_measured), end
