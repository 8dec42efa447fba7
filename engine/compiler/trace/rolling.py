"""Records a `cg.scan` as a loop. Its step runs once, on *variables* that stand for the state and the x of any step.

Eagerly, each number of the state is a Value, a plain number or a condition, and the user's code may rely on which. A
state that starts as 0.0 usually becomes a Value. So the step is run again until what it gives is like what it got.
"""

import linecache
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import reduce
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ...core.arithmetic import both, holds
from ...core.node import serials
from ...core.numbers import is_number
from ...ops.array import Array
from ...ops.branching import forked
from ...ops.choices import table_reader
from ...ops.loops import Step, are_several, checked_pair, item_of
from ...ops.nested import object_array
from ...ops.random import drawing_from, stream
from ...ops.structures import form_of, like, numbers_in, with_numbers
from ...state import State
from ...value import Value, as_value
from ..ir.loops import free_variables
from ..ir.program import Stage
from . import odd_numbers
from .lookups import TableReader
from .loop_nodes import Carried, EntryNode, FinalNode, Item, LazyEntry, LoopNode, PackNode, StackNode, with_a_symbol
from .recording import Recording
from .refusals import NotCompilable, SourceLine, TooLarge
from .row_value import RowValue, as_row_value, marked_row_values
from .symbols import Symbol, position_of

_MOST_STEPS = 2**31


class _Sort(IntEnum):
    """What a number would be on the eager engine. Each sort can stand for those before it."""

    CONDITION = 0
    PLAIN = 1
    VALUE = 2


class Scan(NamedTuple):
    """A call of `cg.scan` that is inside no other. Only the forms of its `state` and of its step's `output` matter."""

    loop: LoopNode
    state: Any
    output: Any
    stacks: list[int]  # the position of the stack for each number of the output
    draws_in_a_step: int


class Roller:
    """The `scanner` of one run on symbols. Its loops belong to `stage`, and `state` is the whole function's."""

    def __init__(self, recording: Recording, stage: Stage, state: State) -> None:
        self._recording, self._stage, self._state = recording, stage, state
        self._runs: list[_Run] = []  # the steps that are running, one inside another
        self.scans: list[Scan] = []

    def __call__(self, step: Step, state: Any, xs: Any, length: int) -> tuple[Any, Any]:
        if length > _MOST_STEPS:
            raise TooLarge(f"a compiled scan may have up to {_MOST_STEPS:,} steps, and this one has {length:,}")
        recording, firsts = self._recording, numbers_in(state)
        stacks, item_sorts = self._stacks_of(xs)
        sorts, requirements = list(map(_sort_of, firsts)), recording.requirements
        had_its_first_try = False
        while True:
            before, run = State(step), _Run(recording, len(self._runs), self._stage)
            recording.requirements = []
            self._runs.append(run)
            try:
                following, output = run.call(step, state, sorts, item_of(xs, 0), item_sorts)
                self._check_for_odd_numbers()
            finally:
                self._runs.pop()
                checks, recording.requirements = recording.requirements, requirements

            # A first run may build what later ones only use, and may turn the state's list into an array.
            nexts, has_effects = numbers_in(following), bool(before.changes())
            is_reshaped = form_of(following) != form_of(state)
            if len(nexts) != len(firsts) or (had_its_first_try and (is_reshaped or has_effects)):
                raise _refusal(before, has_effects)
            new_sorts = list(map(max, sorts, map(_sort_of, nexts)))
            if new_sorts == sorts and not (is_reshaped or has_effects):
                break
            state, sorts, had_its_first_try = following, new_sorts, True

        if _Sort.CONDITION in (*sorts, *item_sorts):
            _refuse_is_true(before)
        _refuse_new_integer_arrays(before, item_of(xs, 0))

        # The outer stream gives the draws in the eager order: all those of the first step, and then the next step's.
        draws = [stream()() for _ in range(length * len(run.draws))]
        stacks += [PackNode(recording, draws[index :: len(run.draws)]) for index in range(len(run.draws))]
        states = [Carried.of(recording, *parts) for parts in zip(run.states, firsts, nexts)]
        if checks:  # one more state remembers whether every step has passed its checks on the input
            passed = run.variable(_Sort.PLAIN)
            all_passed = reduce(both, [Symbol(recording, position) for position in checks], passed.data)
            states.append(Carried.of(recording, passed, 1.0, all_passed))
        items = [Item(variable, stack) for variable, stack in zip(run.items + run.draws, stacks)]
        results = [with_a_symbol(recording, number) for number in numbers_in(output)]
        loop = LoopNode(recording, self._stage, length, False, run.start, states, items, results)
        if checks:
            holds(FinalNode(loop, passed).data)

        finals = [_as_sort(FinalNode(loop, variable), sort) for variable, sort in zip(run.states, sorts)]
        stacked = [StackNode(loop, result) for result in results]
        if not self._runs:
            positions = [position_of(stack._data, recording) for stack in stacked]
            self.scans.append(Scan(loop, following, output, positions, len(run.draws)))
        columns = list(map(_entries, stacked, map(_sort_of, numbers_in(output))))
        return with_numbers(following, iter(finals)), as_arrays(output, iter(columns), length)

    def _check_for_odd_numbers(self) -> None:
        """Add the requirements that concern the innermost step."""
        recording = self._recording
        variables = [[variable._data.position for variable in run.variables] for run in self._runs]
        if bounds := list(odd_numbers.bounds(recording, self._state, marked_row_values(), variables[-1], True)):
            free = free_variables(recording.operations)
            own, *_ = masks = [sum(free[position] for position in positions) for positions in reversed(variables)]
            for number, bound in bounds:
                if free[number.position] & own and not free[number.position] & ~sum(masks):
                    odd_numbers.require(number, bound)

    def _stacks_of(self, xs: Any) -> tuple[list[Value], list[_Sort]]:
        """A stack for each number of an x, which holds that number for all the steps, and the numbers' sorts."""
        stacks, sorts = list[Value](), list[_Sort]()
        for sequence in xs if are_several(xs) else [] if xs is None else [xs]:
            if isinstance(sequence, range) or (type(sequence) is np.ndarray and sequence.dtype.kind in "fiu"):
                table = np.arange(sequence.start, sequence.stop, sequence.step) if type(sequence) is range else sequence
                columns = np.reshape(table, (len(sequence), -1)).T
                stacks += [as_value(Symbol(self._recording, self._recording.table(column))) for column in columns]
                sorts += [_Sort.PLAIN] * len(columns)
                continue
            if len(set(map(form_of, sequence))) > 1:
                raise NotCompilable("cannot compile a scan whose xs differ in shape from step to step, or hold None")
            for column in zip(*map(numbers_in, sequence)):
                sorts.append(max(map(_sort_of, column)))
                if any(isinstance(number, Value | Symbol) for number in column):
                    stacks.append(PackNode(self._recording, column))
                else:
                    stacks.append(as_value(Symbol(self._recording, self._recording.table(column))))
        return stacks, sorts


class _Run:
    """One run of a step, and the variables that it was given."""

    def __init__(self, recording: Recording, depth: int, stage: Stage) -> None:
        self._recording, self._depth, self._stage = recording, depth, stage
        self.start = Value(0.0).serial  # any later Value is the step's own
        self.draws: list[Value] = []
        self.variables: list[Any] = []

    def variable(self, sort: _Sort) -> Value:
        """The next variable. They go by their depth, so that the same scan is always recorded in the same way."""
        symbol = Symbol(self._recording, self._recording.variable((self._depth, len(self.variables)), self._stage))
        self.variables.append(Value(symbol) if sort is _Sort.VALUE else as_value(symbol))
        return self.variables[-1]

    def call(self, step: Step, state: Any, sorts: list[_Sort], x: Any, item_sorts: list[_Sort]) -> tuple[Any, Any]:
        """What the step gives for a state and an x of these forms."""
        self.states, self.items = list(map(self.variable, sorts)), list(map(self.variable, item_sorts))
        numbers = *map(_as_sort, self.states, sorts), *map(_as_sort, self.items, item_sorts)
        outer_reader = table_reader.set(TableReader(self._recording))  # a table's node belongs to one graph
        try:
            with drawing_from(self._draw):
                return forked(_step_on, step, (state, x), numbers)
        finally:
            table_reader.reset(outer_reader)

    def _draw(self) -> Value:
        self.draws.append(self.variable(_Sort.PLAIN))
        return _as_sort(self.draws[-1], _Sort.PLAIN)


def _step_on(step: Step, forms: tuple[Any, Any], numbers: Sequence[Any]) -> tuple[Any, Any]:
    """Each path through the step gets a new state and x, since it may write to their arrays."""
    return checked_pair(step(*with_numbers(forms, iter(numbers))))


def _sort_of(number: object) -> _Sort:
    if isinstance(number, Value):
        return _Sort.PLAIN if type(number) is RowValue else _Sort.VALUE
    if not is_number(number):
        raise NotCompilable(f"cannot compile a scan that carries a {type(number).__name__}: it can only hold numbers")
    is_a_condition = number._is_logical() if type(number) is Symbol else isinstance(number, bool | np.bool_)
    return _Sort.CONDITION if is_a_condition else _Sort.PLAIN


def _as_sort(value: Value, sort: _Sort) -> Any:
    """The value as the user's code expects it. Only a Value has a gradient."""
    if sort is _Sort.VALUE:
        return value
    return as_row_value(as_value(value.data)) if sort is _Sort.PLAIN else value.data != 0


def _entries(stack: StackNode, sort: _Sort) -> Iterator[Value]:
    if sort is not _Sort.VALUE:  # stacking turns a condition into a number
        return (_as_sort(EntryNode(stack, index), _Sort.PLAIN) for index in range(stack.loop.length))
    return map(LazyEntry, repeat(stack), range(stack.loop.length), repeat(next(serials)))


def as_arrays(output: Any, columns: Iterator[Iterator[Value]], length: int) -> Any:
    """What `stacked` would give for outputs of this form. `columns` gives each of its numbers for all the steps."""
    if isinstance(output, tuple):
        return like(output, [as_arrays(part, columns, length) for part in output])
    if isinstance(output, dict):
        return {key: as_arrays(part, columns, length) for key, part in output.items()}
    if output is None:
        return None
    one = object_array(output)
    table = np.empty((length, one.size), object)
    for index in range(one.size):
        table[:, index] = np.fromiter(next(columns), object, length)
    return table.reshape(length, *one.shape).view(Array)


def _refuse_is_true(step: State) -> None:
    """Python gives a symbol no say in `is`, and a flag may first be true after the steps that are checked."""
    for code in step.codes:
        for line in {line for _, _, line in code.co_lines() if line}:
            if re.search(r"^[^#]*\bis (not )?(True|False)\b", linecache.getline(code.co_filename, line)):
                message = "cannot compile `is True` or `is False` in a scan that carries a flag. Write `if flag:`."
                raise NotCompilable(message).at(SourceLine(code.co_filename, line))


def _refusal(step: State, has_effects: bool) -> NotCompilable:
    fault = "changes the shape of its state"
    if has_effects:
        fault = "changes something outside itself. Put that into its state, or return it as its output"
    place = SourceLine(step.codes[0].co_filename, step.codes[0].co_firstlineno) if step.codes else None
    return NotCompilable(f"cannot compile a scan whose step {fault}.").at(place)


def _refuse_new_integer_arrays(step: State, x: object) -> None:
    """Eagerly, an array that is made like one of integers cuts off the floats that are stored in it."""
    parts = x if isinstance(x, tuple) else [x]
    has_integers = any(isinstance(part, np.ndarray) and part.dtype.kind in "iu" for part in parts)
    if has_integers and not step.names.isdisjoint({"zeros_like", "ones_like", "empty_like", "full_like", "copy"}):
        raise NotCompilable(
            "cannot compile a step that may make an array like its x, which holds integers. "
            "Pass xs.astype(float), or make the array with np.zeros(len(x))."
        )
