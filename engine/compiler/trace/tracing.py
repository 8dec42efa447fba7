"""Runs a function once, with symbols in place of numbers, to find out what it computes.

For `lambda x: w * x + b` with the parameter `w`, the recording is

    %0 = parameter    %3 = column (0, 0)    %5 = captured
    %1 = constant 0   %4 = mul %0 %3        %6 = add %4 %5
    %2 = constant 1

`b` is captured: it is no parameter, but its number is an input of the program. If the function needs that number
itself, as in `if b > 0`, the run is abandoned, and starts again with the number assumed to stay as it is.

The function still builds its usual graph of Values, whose numbers are symbols. The derivatives come from that graph.
"""

import copy
import math
from collections.abc import Sequence
from contextvars import copy_context
from functools import cached_property, partial
from itertools import repeat
from types import CodeType
from typing import Any, NoReturn

import numpy as np

from ...core.graph import nodes_since, serial_of
from ...core.numbers import Number
from ...core.op import Op
from ...core.passes import in_steps
from ...data.rows import Argument, RowFunction, results_of
from ...ops.array import Array
from ...ops.choices import table_reader
from ...ops.loops import scanner
from ...ops.nested import flatten, object_array
from ...ops.random import drawing_from
from ...state import State
from ...value import Value, as_value
from ..ir.program import BEFORE, ROW, Column, Leaf, Operation
from . import recording as recordings
from .branch_effects import SameEffects, Surroundings
from .branches import Branches
from .lookups import TableReader
from .recording import Abandoned, Recording, constant_key
from .refusals import NotCompilable, left_over, raising_swallowed_refusals
from .rolling import Roller
from .row_value import as_row_value, marking_row_values
from .size import USE_ROWS, Meter
from .substitution import Substitution, own_number
from .symbols import Symbol, position_of, positions_of

_MOST_FRESH_STARTS = 4


def _refuse(_position: int, refusal: str) -> NoReturn:
    raise NotCompilable(refusal)


def _give(answer: Any, *_inputs: Number) -> Any:
    return answer


def _raise(error: Exception, *_inputs: Number) -> NoReturn:
    raise error


def require_a_narrow_row(arguments: Sequence[Argument], has_rows: bool) -> None:
    """Refuse at once a row that has too many numbers ever to be recorded."""
    width, limit = sum(math.prod(argument.shape) for argument in arguments), recordings.MOST_OPERANDS // 2
    if width <= limit:
        return
    name, shape, *_ = max(arguments, key=lambda argument: math.prod(argument.shape))
    if has_rows:
        raise ValueError(
            f"a row has {width:,} numbers, and the limit is {limit:,}. Each row of {name} has shape {shape}. "
            "Are the rows on the first axis? If they are, cut each into shorter rows, or give it fewer features."
        )
    raise ValueError(
        f"the arguments have {width:,} numbers, and the limit is {limit:,}: {name} has shape {shape}. {USE_ROWS}"
    )


class Trace:
    """What `function` computes from `parameters` and one row of each data array.

    Unless it `has_rows`, each array is one row, which is an input like any Value that the function closes over.
    """

    def __init__(
        self,
        function: RowFunction,
        parameters: Sequence[Value],
        arguments: Sequence[Argument],
        surroundings: Surroundings | None = None,
        has_rows: bool = True,
        allows_text: bool = True,
    ) -> None:
        surroundings = surroundings or Surroundings(State(function))
        self.parameters, self.arguments, self.has_rows = parameters, arguments, has_rows and bool(arguments)
        # Closed-over Values whose numbers Python needed. The trace holds only while those stay the same.
        self.assumed: dict[Value, float] = {}
        self.lifted: dict[int, float] = {}  # the constants that have been made inputs, by position
        self._lifted_symbols: dict[object, Symbol] = {}
        self.computed: list[int] = []  # the forward pass's positions, once nothing more is to be added to it
        self._fresh_starts = 0
        self._helpers: dict[CodeType, bool] = {}  # see branches.py
        while True:
            try:
                self._start()
                return copy_context().run(self._run, function, allows_text, surroundings)
            except Abandoned:  # the function needs the number of a Value that it closes over, or a helper is found
                surroundings.start_again()

    def reads_only_inputs(self) -> bool:
        """Whether every number of a Value that the function read is an input of the program, and none is built in."""
        reads = self.substitution
        return not (self.assumed or reads.inputs or reads.gradients_read or reads.read_by_other_threads)

    def inputs_of(self, node: Value) -> tuple[Number, ...]:
        """The symbols that went into `node`."""
        inputs, lifted = self.substitution.inputs.get(node, node.inputs), self._lifted_symbols
        if not lifted:
            return inputs
        return tuple(each if type(each) is Symbol else lifted.get(constant_key(each), each) for each in inputs)

    def number_of(self, node: Value) -> Number:
        """The symbol, or the constant, that `node` had."""
        return self.substitution.numbers.get(node, own_number(node))

    @cached_property
    def inner_nodes(self) -> list[Value]:
        """The results' graph in forward order, without the many leaves that were there before."""
        nodes, _ = nodes_since(self.substitution.start, self.results)
        return sorted({*self.substitution.inputs, *nodes}, key=serial_of) if self.substitution.inputs else nodes

    @property
    def all_nodes(self) -> list[Value]:
        """The `inner_nodes`, and those in the steps of their loops."""
        return [*self.inner_nodes, *in_steps(self.inner_nodes)] if self.recording.has_loops else self.inner_nodes

    def lift(self, position: int) -> None:
        """Make a constant an input, so that the programs that are built from here on serve for any number there."""
        recording = self.recording
        number = self.lifted[position] = recording.constants.pop(position)
        del recording.constant_at[constant_key(number)]
        recording.operations[position] = Operation(Leaf.CAPTURED, (), BEFORE)
        self._lifted_symbols[constant_key(number)] = Symbol(recording, position)

    def again(self, function: RowFunction, allows_text: bool, surroundings: Surroundings) -> "Trace | None":
        """Run the function on the very same symbols, which spares making one for each weight.

        A recording reuses the operations that it has. So this gives None as soon as the function does anything new.
        """
        again, recording, requirements = copy.copy(self), self.recording, self.recording.requirements
        vars(again).pop("inner_nodes", None)
        again.substitution = Substitution(self.substitution.numbers, again._capture, self.substitution.answers)
        again.assumed, again._helpers = dict(self.assumed), dict(self._helpers)
        try:
            recording.is_frozen, recording.requirements = True, []
            copy_context().run(again._run, function, allows_text, surroundings)
            return again
        except Abandoned:
            return None
        finally:
            recording.is_frozen, recording.requirements = False, requirements

    def _start(self) -> None:
        vars(self).pop("inner_nodes", None)  # a custom rule may have ended the last run
        recording = self.recording = Recording(_refuse)
        self.captured: dict[Value, Symbol] = {}
        self._varying: set[int] = set()  # some positions that are known to depend on more than captured Values
        self._inputs: dict[tuple[int, int], Symbol] = {}
        symbols = map(Symbol, repeat(recording), recording.parameters(len(self.parameters)))
        self.zero, self.one = recording.constant(0.0), recording.constant(1.0)  # early, as passes use them anywhere
        self.substitution = Substitution(dict(zip(self.parameters, symbols)), self._capture)

    def _run(self, function: RowFunction, allows_text: bool, surroundings: Surroundings) -> None:
        """Call this in a context of its own, so that Ctrl-C can leave no context variable set."""
        recording = self.recording
        self.draw_count = 0  # the draws are one more array, after those of the data
        self.custom_derivatives: dict[Value, object] = {}  # their positions, or the error that the rule gave
        recording.is_abandoned = False
        roller = Roller(recording, ROW if self.has_rows else BEFORE, surroundings.state)
        self.scans = roller.scans
        scanner.set(roller)
        table_reader.set(TableReader(recording))
        branches = Branches(recording, surroundings.state, self._helpers, self._is_only_of_captured, roller.scans)
        effects = SameEffects(surroundings)
        try:
            recording.branches = self.substitution.branches = branches
            recording.undecidable, recording.allows_text = self._undecidable, allows_text
            with recording.open(Meter(recording, len(self.parameters), self.has_rows)):
                with raising_swallowed_refusals(), marking_row_values() as self.row_values, drawing_from(self._draw):
                    branches.run(partial(self.substitution.run, partial(self._call, function, branches, effects)))
                if self.parameters:  # or else no derivative can be asked for
                    branches.run(partial(self.substitution.run, self._record_custom_rules))
        except Exception:
            if not recording.is_abandoned:  # NumPy's indexing puts an error of its own in place of `Abandoned`
                raise
        finally:
            # These refer back to the trace. Without them, it is freed at once when its function is dropped.
            recording.branches = self.substitution.branches = None
            recording.undecidable, self.substitution.outsider, recording.allows_text = _refuse, own_number, True
        if recording.is_abandoned:  # something has caught it
            raise Abandoned
        self.requirements = tuple(recording.requirements)
        self.has_branched = branches.has_branched
        if branches.has_repeated_a_scan:  # then no one row calls these, in this order
            self.scans = []
        self.errors_of_paths = [error.with_traceback(None) for error in branches.errors]

    def _call(self, function: RowFunction, branches: Branches, effects: SameEffects) -> None:
        def on_a_new_row() -> np.ndarray:  # the last path may have written to its row
            return results_of(function, [self._row(*numbered) for numbered in enumerate(self.arguments)])

        results = object_array(branches.fork_with(effects, on_a_new_row))
        self.result_shape = results.shape
        self.results = [as_value(result) for result in results.flat]
        self.outputs = [position_of(result.data, self.recording) for result in self.results]

    def _record_custom_rules(self) -> None:
        """A rule from `cg.op` is the user's code too, and may read anything. It runs now, and never again."""
        for node in dict.fromkeys(self.all_nodes):
            if node.op and node.op.is_custom and node.serial > self.substitution.start:
                try:
                    self.custom_derivatives[node] = positions = positions_of(node.op.rule(*node.inputs), self.recording)
                    rule = partial(_give, [Symbol(self.recording, position) for position in positions])
                except Exception as error:  # it matters only if a derivative is asked for, and needs this rule
                    self.custom_derivatives[node], rule = error, partial(_raise, error)
                node.op = Op(node.op.name, partial(_give, node.data), rule)

    def _row(self, array: int, argument: Argument) -> Array | Value:
        symbols = [self._input(array, offset) for offset in range(math.prod(argument.shape))]
        row = argument.of_values(symbols)
        for value in flatten(row):
            as_row_value(value)
        return row

    def _draw(self) -> Value:
        self.draw_count += 1
        return as_row_value(as_value(self._input(len(self.arguments), self.draw_count - 1)))

    def _input(self, array: int, offset: int) -> Symbol:
        symbol = self._inputs.get((array, offset))
        if symbol is None:
            recording = self.recording
            position = recording.leaf(Leaf.COLUMN, ROW) if self.has_rows else recording.leaf(Leaf.CAPTURED)
            recording.columns[position] = Column(array, offset)
            if array < len(self.arguments) and self.arguments[array].shape:
                recording.from_arrays.add(position)
            symbol = self._inputs[array, offset] = Symbol(recording, position)
        return symbol

    def _capture(self, value: Value) -> Number:
        """The number that an outside Value has in the trace, if no parameter affects it."""
        number = value._data
        if type(number) is Symbol:
            raise left_over()
        if value.is_constant:
            return number
        if value in self.assumed or self._fresh_starts > _MOST_FRESH_STARTS:  # it may branch on any of them
            return self.assumed.setdefault(value, number)
        symbol = self.captured[value] = Symbol(self.recording, self.recording.leaf(Leaf.CAPTURED))
        return symbol

    def _is_only_of_captured(self, position: int) -> bool:
        """Whether the number there depends on neither the row nor a parameter. It stops at the first sign of one."""
        recording, operations = self.recording, self.recording.operations
        if not self.captured or operations[position].stage is ROW:
            return False
        pending, found = [position], {position}
        while pending:
            at = pending.pop()
            kind, arguments = operations[at].kind, operations[at].arguments
            is_captured = kind is Leaf.CAPTURED and at not in recording.columns
            if at in self._varying or not (arguments or is_captured or kind is Leaf.CONSTANT):
                self._varying.add(position)
                return False
            pending += set(arguments) - found
            found.update(arguments)
        return True

    def _undecidable(self, position: int, refusal: str) -> NoReturn:
        """Python needs a symbol's number. If that depends only on captured Values, start again with theirs assumed."""
        sources = self.recording.sources(position)
        needed = [value for value, symbol in self.captured.items() if symbol.position in sources]
        if len(needed) < len(sources):  # the others are parameters, or come from the row
            raise NotCompilable(refusal)
        self.assumed.update((value, own_number(value)) for value in needed)
        self._fresh_starts += 1
        self.recording.abandon()
