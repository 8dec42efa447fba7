"""The kernels that repeat a piece of tape, and that move numbers into stacks and out of them.

A stack is a row of cells, or with `per_row` a row of slots. A loop's counter holds the index of its current step.
"""

from .emit import Var, vector
from .kernel_writer import Kernel


def _place(k: Kernel, per_row: bool) -> Var:
    return k.next_local() if per_row else k.next_shared()


def repeat(k: Kernel, per_row: bool, is_reverse: bool) -> None:
    """Run the tape that follows once for each step. Table: the counter, the count of steps, and the words to repeat."""
    counter, length = _place(k, per_row), k.next_word()
    body = k.take(k.next_word())
    with k.loop(length) as loop:
        counter.store(length - 1 - loop.index if is_reverse else loop.index)
        k.run_tape(body, k.table, k.shared, k.local)


def end(k: Kernel) -> None:
    """Never called. Its step marks where the tape to repeat ends, and reads all that the next step will need."""


def move(k: Kernel, per_row: bool, stack_is_per_row: bool, is_load: bool, is_counted: bool) -> None:
    """Copy numbers to stacks or from them. Entries: the number's place, the stack, and the index or its counter."""
    lanes, stack_lanes = (k.target.block if is_wide else 1 for is_wide in (per_row, stack_is_per_row))
    with k.entries():
        number, stack = _place(k, per_row), _place(k, stack_is_per_row)
        index = _place(k, per_row).load("i64") if is_counted else k.next_word()
        entry = stack.at(index * (8 * stack_lanes))
        if is_load:
            number.store(entry.load(vector(stack_lanes)).broadcast(lanes // stack_lanes))
        else:
            entry.store(number.load(vector(lanes)))
