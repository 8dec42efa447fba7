"""What a function's code mentions. That is enough to say what it may use, though not what it does use."""

import sys
from functools import lru_cache
from types import CodeType, ModuleType
from typing import NamedTuple

# With these, code can reach an attribute without naming it.
REFLECTION = {"getattr", "setattr", "delattr", "vars", "__dict__", "__getattribute__", "attrgetter", "methodcaller"}
REFLECTION |= {"getmembers", "eval", "exec"}


class Mentions(NamedTuple):
    """What is mentioned in one function, or in the functions that are defined inside it."""

    codes: list[CodeType]  # its own first
    names: set[str]  # of globals and of attributes
    strings: set[str]  # which `getattr` or an import may use as names


@lru_cache(1024)
def mentions_in(code: CodeType) -> Mentions:
    """For `lambda x: model.rate * x`, the names are `model` and `rate`."""
    found = Mentions([code], set(), set())
    for each in found.codes:  # the list grows as it is read
        found.names.update(each.co_names)
        found.strings.update(constant for constant in each.co_consts if isinstance(constant, str))
        found.codes.extend(constant for constant in each.co_consts if isinstance(constant, CodeType))
    return found


def importable_modules(names: set[str], package: str) -> list[ModuleType]:
    """The loaded modules that an `import` of one of these names may mean, inside a function of that package."""
    candidates = names | {name.partition(".")[0] for name in names}
    while package:
        candidates |= {f"{package}.{name}".rstrip(".") for name in names}  # `from . import config` has an empty name
        package = package.rpartition(".")[0]
    return [module for module in map(sys.modules.get, candidates) if isinstance(module, ModuleType)]
