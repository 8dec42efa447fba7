"""`Branches` answers when Python needs to know something about a symbol, and decides which call to fork for it.

Each `if` doubles the paths through the call that is forked, so that call should be as small as possible. It is the
innermost of these:

- the whole function, an activation, a loss, a function that is marked with `cg.branching`, or any other that is given
  to `fork`
- a *helper*: any other function of the user's that branches. It is found at its first branch, and the recording starts
  again with a stand-in for it. If its paths turn out not to join, the recording starts again without.

`max`, `min` and the functions of `math` get stand-ins too, and need no fork at all.
"""

import math
import operator
import sys
import traceback
from collections.abc import Callable, Sequence, Sized
from functools import cached_property, partial
from types import CodeType, FrameType, FunctionType
from typing import Any, TypeVar

from ...core.numbers import is_number
from ...core.primitives import Primitive
from ...ops.branching import brancher
from ...state import State
from ...state.stand_ins import Binding, with_stand_ins
from ...value import Value, as_value
from .branch_effects import NoEffects
from .joining import chosen, is_scalar
from .paths import MOST_PATHS, Effects, Fork, Question, side_effect, too_many_paths
from .python_functions import MATH, IndexableList, record_math
from .recording import Recording
from .refusals import CannotJoin, NotCompilable, SourceLine, is_users, users_line_now
from .row_value import RowValue, as_row_value, plain_number_of
from .symbols import Symbol

Result = TypeVar("Result")
Item = TypeVar("Item")

_COMPARISONS: dict[object, Callable[[Any, Any], Any]] = {max: operator.gt, min: operator.lt}
_PRINT, _FSUM = print, math.fsum  # taken now, since a stand-in may have these names later
_INTERCEPTED = {*MATH, *_COMPARISONS, _PRINT}


class Branches:
    """The `brancher` of one run on symbols.

    `helpers` tells of each helper found so far whether it can be forked on its own, and lasts from run to run.
    `may_be_assumed` tells whether a position depends only on captured Values, whose numbers Python can simply be given.
    `scans` grows as the run's scans are recorded.
    """

    def __init__(
        self,
        recording: Recording,
        state: State,
        helpers: dict[CodeType, bool],
        may_be_assumed: Callable[[int], bool],
        scans: Sized,
    ) -> None:
        self._scans = scans
        self._recording, self._helpers, self._may_be_assumed = recording, helpers, may_be_assumed
        self._bindings = state.bindings if state.has_users_code else []
        self._tests_types = "type" in state.names
        self._forks: list[Fork] = []  # those that are running, outermost first
        self._states: dict[int, State] = {}
        self._joined: set[Value] = set()
        self.has_branched = self.has_repeated_a_scan = False
        self.errors: list[Exception] = []  # that have ended a path

    def run(self, job: Callable[[], Result]) -> Result:
        """Do `job`, with this taking its branches. Call it in a context of its own."""
        brancher.set(self)
        return with_stand_ins([binding for binding in self._bindings if self._needs_a_stand_in(binding)], job)

    def fork(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result:
        """Run `function` along each of its paths, and join the numbers that they return, however those are nested."""
        effects = NoEffects(function, [*arguments, *options.values()], self._states, may_copy_results=True)
        return self.fork_with(effects, partial(function, *arguments, **options))

    def fork_with(self, effects: Effects, call: Callable[[], Result]) -> Result:
        """`fork`, with `effects` to say what the call may change."""
        fork = Fork(call, self._recording, effects, self._choose)
        self._forks.append(fork)
        scan_count = len(self._scans)
        try:
            return fork.run()
        finally:
            self._forks.pop()
            self.errors += fork.errors
            self.has_branched |= fork.has_branched
            self.has_repeated_a_scan |= fork.has_branched and len(self._scans) > scan_count

    def intercept(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        """Take a call from a stand-in, or one of a Module."""
        if type(function) is FunctionType:
            if self._helpers.get(function.__code__):
                return self._fork_helper(function, arguments, options)
        elif function is _PRINT:
            if any(fork.path for fork in self._forks):
                raise side_effect(users_line_now())
        elif type(function) is type(_PRINT):
            if function in _COMPARISONS:
                return self._extreme(function, arguments, options)
            if function in MATH:
                return self._math(function, arguments, options)
        return function(*arguments, **options)

    def indexable(self, items: list[Item]) -> list[Item]:
        """The same items, in a list that takes a row's number as an index, unless the code might notice."""
        return items if self._tests_types else IndexableList(items)

    def decide(self, symbol: Symbol, is_for_an_index: bool, refusal: str) -> int:
        """Whether `symbol` is true on the present path, or which whole number it is there."""
        recording, frame = self._recording, _asking_frame()
        if self._may_be_assumed(symbol.position):
            recording.undecidable(symbol.position, refusal)
        return self._answer(symbol.position, is_for_an_index, refusal, frame)

    def allows_text(self) -> bool:
        """Whether a symbol may become text for now. Under a branch, that may be for the message of an error."""
        branched = [fork for fork in self._forks if fork.path]
        if branched:
            branched[-1].line_of_text = users_line_now()
        return bool(branched)

    def before_writing(self, value: Value) -> None:
        """Refuse a change to a Value that other paths have too."""
        self.before_reading_grad(value)
        if any(fork.has_branched and value.serial < fork.start for fork in self._forks):
            raise side_effect(users_line_now())

    def before_reading_grad(self, value: Value) -> None:
        """Eagerly, a branch gives the very Value that it chose. Here it gives a new one, with only the same number."""
        if value in self._joined:
            raise NotCompilable("cannot compile using the .grad, or setting the .data, of a Value that a branch chose")

    # ---- Questions ----

    def _answer(self, position: int, is_for_an_index: bool, refusal: str, frame: FrameType) -> int:
        recording = self._recording
        operation, symbol = recording.operations[position], Symbol(recording, position)
        if operation.kind is Primitive.NOT:
            return not self._answer(operation.arguments[0], False, refusal, frame)
        if is_for_an_index and operation.kind is Primitive.WHERE:  # as `max(range(n), key=...)` gives
            condition, if_true, if_false = operation.arguments
            side = if_true if self._answer(condition, False, refusal, frame) else if_false
            is_whole = recording.constants.get(side, math.nan).is_integer()
            return int(recording.constants[side]) if is_whole else self._answer(side, True, refusal, frame)
        if symbol._is_logical():
            is_for_an_index = False
        elif not is_for_an_index:
            position = (symbol != 0).position

        so_far = [step for fork in self._forks for step in fork.path]
        for question, answer in so_far:
            if question.position == position:
                return answer
        # A library may treat a symbol otherwise than a float, as NumPy does when it sorts NaNs.
        if not (self._forks and is_users(frame)):
            raise NotCompilable(refusal)
        if len(so_far) >= MOST_PATHS:  # as in a recursion that has no end
            raise too_many_paths(so_far)
        self._look_for_a_helper(frame)
        place = SourceLine(frame.f_code.co_filename, frame.f_lineno)
        return self._forks[-1].answer(Question(position, is_for_an_index, place, _function_name(frame)))

    def _choose(self, condition: Symbol, if_true: Any, if_false: Any) -> Any:
        result = chosen(condition, if_true, if_false)
        if type(result) is Value and result is not if_true:
            self._joined.add(result)
        return result

    # ---- Helpers ----

    def _needs_a_stand_in(self, binding: Binding) -> bool:
        function = binding.function
        if type(function) is FunctionType:
            return self._helpers.get(function.__code__, False)
        return function in _INTERCEPTED

    def _look_for_a_helper(self, asking: FrameType) -> None:
        """Start again if there is a smaller call to fork than the present one."""
        for frame, _ in traceback.walk_stack(asking):
            code, caller = frame.f_code, frame.f_back
            if caller is None or code in _RUN_A_PATH or caller.f_code in _RUN_A_PATH:
                return
            can_be_intercepted = code.co_name == "__call__" or code in self._bound_codes
            if can_be_intercepted and code not in self._helpers and is_users(frame):
                self._helpers[code] = True
                self._recording.abandon()

    @cached_property
    def _bound_codes(self) -> set[CodeType]:
        """The code of each function that could be given a stand-in."""
        return {function.__code__ for _, _, function in self._bindings if type(function) is FunctionType}

    def _fork_helper(self, function: FunctionType, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        effects = NoEffects(function, [*arguments, *options.values()], self._states, may_copy_results=False)
        try:
            return self.fork_with(effects, partial(function, *arguments, **options))
        except CannotJoin:  # its caller's paths may, as when it changes a list of the caller's own
            self._helpers[function.__code__] = False
            self._recording.abandon()

    # ---- Python's own functions ----

    def _extreme(self, function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        """`max` or `min` as Python does it: an item takes the lead only if it beats the best so far."""
        has_several = len(arguments) > 1
        if not arguments or not options.keys() <= ({"key"} if has_several else {"key", "default"}):
            return function(*arguments, **options)  # for Python's own error
        key, beats = options.get("key"), _COMPARISONS[function]
        best = best_key = nothing = object()
        for item in arguments if has_several else arguments[0]:
            item_key = item if key is None else key(item)
            wins: Any = best is nothing or beats(item_key, best_key)
            can_join = type(wins) is Symbol and all(map(is_scalar, (item, item_key, best, best_key)))
            if can_join and not self._may_be_assumed(wins.position):
                best = self._choose(wins, item, best)
                best_key = best if key is None else self._choose(wins, item_key, best_key)
            elif wins:
                best, best_key = item, item_key
        return function((), **options) if best is nothing else best

    def _math(self, function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        given = arguments
        if function is _FSUM and len(arguments) == 1:
            given = list(arguments[0])
            arguments = [given]
        numbers = list(map(plain_number_of, given))
        symbols = [number for number in numbers if type(number) is Symbol]
        if not all(map(is_number, numbers)) or all(self._may_be_assumed(symbol.position) for symbol in symbols):
            return function(*arguments, **options)
        result = record_math(function, numbers, options)
        is_a_condition = type(result) is Symbol and result._is_logical()
        return as_row_value(as_value(result)) if RowValue in map(type, given) and not is_a_condition else result


_RUN_A_PATH = {Fork._follow.__code__, Recording.repeat.__code__}
# These only pass a question on.
_GO_BETWEENS = {"__bool__", "__int__", "__float__", "__index__", "_extreme", "intercept", "intercepted", "__call__"}


def _asking_frame() -> FrameType:
    """The frame of the code that wants to know about a symbol."""
    frame = sys._getframe(3)  # past `decide`, both here and in the recording
    while frame.f_back and frame.f_code.co_name in _GO_BETWEENS and not is_users(frame):
        frame = frame.f_back
    return frame


def _function_name(frame: FrameType) -> str:
    """The name of the function that is running there. A comprehension is part of the function around it."""
    while frame.f_back and frame.f_code.co_name in ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"):
        frame = frame.f_back
    return frame.f_code.co_name
