"""Runs one call of a function along each of its paths.

When Python asks whether a symbol is true, it is told yes, and the function goes on to its end. Then the function runs
again, and is told no. For `v if v > 0 else 0.1 * v` the two results are joined as `where(v > 0, v, 0.1 * v)`.

A symbol that is used as an index is answered in the same way, with 0, 1, 2 and so on, until that gives an IndexError.

A path that raises an error gives no result. It adds the requirement that no row takes it, so a row that does is handed
to the eager engine, and gets the real error there.
"""

import linecache
import re
from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial, reduce
from itertools import count
from typing import Any, NamedTuple, Protocol

from ...core.primitives import Primitive
from ...ops.random import drawing_from, go_on_drawing_from, stream
from ...ops.structures import form_of, numbers_in, with_numbers
from ...value import Value
from .joining import SharedNodes, are_same, is_scalar
from .recording import Recording
from .refusals import CannotFork, CannotJoin, NotCompilable, SourceLine, turns_into_text, users_line_now
from .stepping import line_that_changes
from .symbols import Symbol

MOST_PATHS = 64


class Question(NamedTuple):
    """What Python has asked of the symbol at `position`: whether it is true, or else which whole number it is."""

    position: int
    is_for_an_index: bool
    place: SourceLine
    function_name: str


Path = list[tuple[Question, int]]  # with the answers


class Outcome(NamedTuple):
    """What one path has come to, or several that have been joined."""

    result: Any
    requirements: list[int]
    error: Exception | None = None
    draws: tuple[SourceLine | None, ...] = ()  # one for each random number, with its line if under a branch


class Effects(Protocol):
    """Watches what the paths of one call change outside themselves."""

    def at_first_branch(self) -> None:
        """Start to watch."""

    def before_next_path(self) -> None:
        """Get ready for the function to run again."""

    def allows(self, written: Hashable, result: object) -> bool:
        """Whether a path that has ended with this result, or this error, can be joined with the others."""

    def undo(self) -> None:
        """Take back what has changed."""

    def written(self) -> Hashable:
        """Which places have been written to."""


class Fork:
    """One call. `choose` is `where` for two scalars."""

    def __init__(
        self, call: Callable[[], Any], recording: Recording, effects: Effects, choose: Callable[[Symbol, Any, Any], Any]
    ) -> None:
        self._call, self._recording, self._effects, self._choose = call, recording, effects, choose
        self.start = Value(0.0).serial  # any later Value is the call's own
        self.path: Path = []  # of the present run, so far
        self.has_branched = False
        self.errors: list[Exception] = []  # that have ended a path
        self.line_of_text: SourceLine | None = None  # where this path has made text that only an error may have
        self._plan: Path = []  # how the present run is to begin
        self._good_path: Path = []  # the latest that has given a result
        self._written: Hashable = None  # by that path
        self._path_count = 1
        self._outer_stream = stream()
        self._drawn: list[Any] = []  # every path gets the same random numbers
        self._draws: list[SourceLine | None] = []
        self._nodes = SharedNodes(self.start)

    def run(self) -> Any:
        """The call's result, whichever path a row takes."""
        outcome = self._explore([])
        if self._good_path and self._good_path is not self.path and self._effects.written() != self._written:
            self._follow(self._good_path)  # the last path raised, and so has not shown what the function writes to
        self._recording.requirements += outcome.requirements
        if outcome.error:
            raise outcome.error
        if len(outcome.draws) < len(self._drawn):  # a path that raises has taken more
            raise _uneven_draws(self.path[0][0].place)
        return outcome.result

    def answer(self, question: Question) -> int:
        """The answer on the present path. To a new question, that is true or the index 0."""
        if len(self.path) < len(self._plan):
            planned, answer = self._plan[len(self.path)]
            if planned != question:
                raise _does_not_repeat(planned.place)
        else:
            if not self.has_branched:
                self.has_branched = True
                self._effects.at_first_branch()
            answer = 0 if question.is_for_an_index else 1
            self._count_a_path([*self.path, (question, answer)])
        self.path.append((question, answer))
        return answer

    def _count_a_path(self, path: Path) -> None:
        self._path_count += 1
        if self._path_count > MOST_PATHS:
            raise too_many_paths(path)

    def _explore(self, plan: Path) -> Outcome:
        """All the paths that begin with `plan`, joined. The last question is the first to get another answer."""
        outcome = self._follow(plan)
        path = self.path
        for depth in reversed(range(len(plan), len(path))):
            question, _ = path[depth]
            if question.is_for_an_index:
                outcome = self._explore_indices(path[:depth], question, outcome)
            else:
                otherwise = self._explore([*path[:depth], (question, 0)])
                outcome = self._join(Symbol(self._recording, question.position), outcome, otherwise, question.place)
        return outcome

    def _explore_indices(self, before: Path, question: Question, at_zero: Outcome) -> Outcome:
        """Try the indices upward from 0, and then downward, as far as they are in range."""
        cases, path_count = {0: at_zero}, self._path_count
        for step in 1, -1:
            self._path_count = path_count  # a list's negative indices only repeat its others, so they count apart
            for index in count(step, step):
                plan = [*before, (question, index)]
                outcome = self._explore(plan)
                if isinstance(outcome.error, IndexError):
                    break
                self._count_a_path(plan)
                cases[index] = outcome
        number, joined = Symbol(self._recording, question.position), outcome
        for index, case in cases.items():
            joined = self._join(number == index, case, joined, question.place)
        return joined

    def _follow(self, plan: Path) -> Outcome:
        """Run the function once."""
        recording, outer_requirements = self._recording, self._recording.requirements
        if plan:
            self._effects.before_next_path()
        self._plan, self.path, self._draws, recording.requirements = plan, [], [], []
        draw = self._draw
        try:
            go_on_drawing_from(draw)  # Ctrl-C could leave a `with drawing_from` half done
            result, last_stream = recording.repeat(self._call) if plan else self._call(), stream()
            outcome = Outcome(result, recording.requirements, None, tuple(self._draws))
        except Exception as error:
            if not self.has_branched:
                outer_requirements += recording.requirements  # the caller may catch the error and go on
                raise
            outcome, last_stream = self._failure(error), draw
        finally:
            recording.requirements = outer_requirements
            go_on_drawing_from(self._outer_stream)

        if not self.has_branched:
            if last_stream is not draw:  # it has called `cg.seed`
                go_on_drawing_from(last_stream)
            return outcome
        if len(self.path) < len(plan):
            raise _does_not_repeat(plan[len(self.path)][0].place)
        if self.line_of_text and not outcome.error:
            raise turns_into_text().at(self.line_of_text)
        self.line_of_text = None
        written = self._effects.written()
        if last_stream is not draw or not self._effects.allows(written, outcome.error or outcome.result):
            raise side_effect(self._line_of_effect())
        if not outcome.error:
            self._good_path, self._written = self.path, written
        return outcome._replace(result=self._nodes.share(outcome.result))

    def _line_of_effect(self) -> SourceLine:
        """The last two paths have written to different places. Step through both to see where."""
        last_branch, effects = self.path[-1][0].place, self._effects
        seen: set[Hashable] = set()

        def has_written_under_a_branch() -> bool:
            if not self.path:
                seen.clear()
            seen.add(effects.written())
            return len(seen) > 1

        for plan in filter(None, [self.path, self._good_path]):
            effects.undo()
            self._plan, self.path, self._draws = plan, [], []
            seen.clear()
            with drawing_from(self._draw):
                line = line_that_changes(has_written_under_a_branch, partial(self._recording.repeat, self._call))
            if len(seen) > 1:
                return line or last_branch
        return last_branch

    def _failure(self, error: Exception) -> Outcome:
        """The outcome of a path that has raised `error`, unless it is the recording that has failed."""
        if isinstance(error, NotCompilable | RecursionError | MemoryError):
            raise error
        if isinstance(error, TypeError | AttributeError) and re.search(r"\b(Value|Symbol)\b", str(error)):
            raise NotCompilable(str(error)).with_traceback(error.__traceback__) from None
        self.errors.append(error)
        return Outcome(None, [self._recording.constant(0.0)], error)

    def _draw(self) -> Any:
        if len(self._draws) == len(self._drawn):
            self._drawn.append(self._outer_stream())
        self._draws.append(users_line_now() if self.path else None)
        return self._drawn[len(self._draws) - 1]

    def _join(self, condition: Symbol, if_true: Outcome, if_false: Outcome, place: SourceLine) -> Outcome:
        requirements = _joined_requirements(condition, if_true, if_false)
        if if_true.error or if_false.error:
            survivor = if_false if if_true.error else if_true
            return survivor._replace(requirements=requirements)
        if len(if_true.draws) != len(if_false.draws):
            fewer, more = sorted((if_true.draws, if_false.draws), key=len)
            raise _uneven_draws(next(iter(Counter(more) - Counter(fewer))))
        if if_true.result is if_false.result:
            return if_true._replace(requirements=requirements)
        pairs = list(zip(numbers_in(if_true.result), numbers_in(if_false.result)))
        have_one_form = form_of(if_true.result) == form_of(if_false.result)
        if not (have_one_form and all((is_scalar(a) and is_scalar(b)) or are_same(a, b) for a, b in pairs)):
            raise CannotJoin(
                "cannot compile this branch: its two sides have to return numbers, in the same arrangement. "
                "Is a `return` missing?"
            ).at(place)
        result = with_numbers(if_true.result, (self._choose(condition, a, b) for a, b in pairs))
        return Outcome(result, requirements, None, if_true.draws)


def _joined_requirements(condition: Symbol, if_true: Outcome, if_false: Outcome) -> list[int]:
    """What only one side requires has to hold only on the rows that take that side."""
    recording = condition.recording
    if if_true.error and if_false.error:
        return if_true.requirements  # which no row can meet
    if if_true.error:
        return [(condition == 0).position, *if_false.requirements]
    if if_false.error:
        return [condition.position, *if_true.requirements]
    common = set(if_true.requirements) & set(if_false.requirements)
    joined = [position for position in if_true.requirements if position in common]
    for side in if_true, if_false:
        if own := [position for position in side.requirements if position not in common]:
            is_elsewhere = condition == 0 if side is if_true else condition
            is_met = reduce(lambda a, b: recording.emit(Primitive.AND, (a, b)), own)
            joined.append(recording.emit(Primitive.OR, (is_elsewhere.position, is_met)))
    return joined


def too_many_paths(path: Path) -> CannotFork:
    """The error points to the line that has asked the most questions on this path."""
    times_asked = Counter(question.place for question, _ in path)
    question = max(reversed([question for question, _ in path]), key=lambda question: times_asked[question.place])
    if question.is_for_an_index:
        message = (
            f"cannot compile `int` of, or indexing by, a number that can lead to more than {MOST_PATHS} paths. "
            "Use cg.pick(sequence, index) to look up, and cg.floor to round. A range or a slice needs a fixed length."
        )
    elif linecache.getline(*question.place).lstrip().startswith("while"):
        message = (
            f"cannot compile a `while` that can go on for more than {MOST_PATHS} steps, depending on the row or on a "
            "parameter. Loop a fixed number of times, and use cg.where to keep the answer once it is found."
        )
    else:
        name = question.function_name
        message = (
            f"cannot compile more than {MOST_PATHS} paths through one function. If `{name}` is a small function that "
            "is called many times, decorate it with @cg.branching. Otherwise move this branch into such a function, "
            f"or use cg.where. A loop that ends at a step that depends on the row may have up to {MOST_PATHS} steps."
        )
    return CannotFork(message).at(question.place)


def side_effect(place: SourceLine | None) -> CannotJoin:
    """The error for a change that only some rows would make."""
    return CannotJoin(
        "cannot compile a side effect under a branch: compiled code works out both sides for every row. "
        "Return the number instead, and store or print it outside."
    ).at(place)


def _does_not_repeat(place: SourceLine) -> CannotJoin:
    return CannotJoin(
        "cannot compile this branch: the function has to run again for the other side, but it did not come here in "
        "the same way. It must not use up or change anything outside itself."
    ).at(place)


def _uneven_draws(place: SourceLine | None) -> CannotFork:
    return CannotFork(
        "cannot compile a random draw under a branch: every row has to take as many draws. Draw before the `if`."
    ).at(place)
