"""Writes LLVM IR as text, with Python's operators for its arithmetic.

An operation on a `Var` computes nothing. It adds an instruction to the `Function` that is being written, and gives the
`Var` for the result. This writes a loop that adds up `count` doubles:

    with function.loop(count * 8, function.constant("double", 0.0), step=8) as loop:
        (total,) = loop.carried
        loop.carried = [total + pointer.load("double", loop.index)]
    (total,) = loop.carried

Python's own `if` and `for` run while the function is written, so they specialise it and unroll it.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field


def vector(lanes: int, element: str = "double") -> str:
    """The name of a vector type. One lane is a plain scalar."""
    return element if lanes == 1 else f"<{lanes} x {element}>"


def _operand(value: Var | int) -> str:
    return f"i64 {value}" if isinstance(value, int) else str(value)


def _arithmetic(on_floats: str, on_integers: str, swap: bool = False) -> Callable[[Var, Var | float], Var]:
    def method(self: Var, other: Var | float) -> Var:
        a, b = (self.like(other), self) if swap else (self, self.like(other))
        return self.function.let(self.type, f"{on_floats if self.is_float else on_integers} {a}, {b.name}")

    return method


def _comparison(on_floats: str, on_integers: str) -> Callable[[Var, Var | float], Var]:
    def method(self: Var, other: Var | float) -> Var:
        test = f"fcmp {on_floats}" if self.is_float else f"icmp {on_integers}"
        return self.function.let(vector(self.lanes, "i1"), f"{test} {self}, {self.like(other).name}")

    return method


class Var:
    """An LLVM value, which is a register or a constant. It may be a scalar, a vector or a pointer."""

    def __init__(self, function: Function, type: str, name: str) -> None:
        self.function, self.type, self.name = function, type, name
        self.lanes, self.element = 1, type
        if "<" in type:
            lanes, self.element = type[1:-1].split(" x ")
            self.lanes = int(lanes)
        self.is_float = self.element == "double"
        self._any: Var | None = None
        self.reduced_angle: tuple[Var, ...] = ()  # kept by `vector_angles`, so that sin and cos share their work

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def like(self, other: Var | float) -> Var:
        """`other` as a constant of this type, with_fallback it is a Var already."""
        return other if isinstance(other, Var) else self.function.constant(self.type, other)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", "sdiv"), _arithmetic("fdiv", "sdiv", swap=True)
    __and__, __or__, __xor__ = _arithmetic("", "and"), _arithmetic("", "or"), _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "lshr")
    __lt__, __le__ = _comparison("olt", "slt"), _comparison("ole", "sle")
    __gt__, __ge__ = _comparison("ogt", "sgt"), _comparison("oge", "sge")
    equals, differs = _comparison("oeq", "eq"), _comparison("une", "ne")

    def __neg__(self) -> Var:
        return self.function.let(self.type, f"fneg {self}")

    def __pow__(self, exponent: Var | float) -> Var:
        return self.intrinsic("sqrt") if exponent == 0.5 else self.library_call("pow", self.like(exponent))

    def __invert__(self) -> Var:
        return self ^ 1

    def __abs__(self) -> Var:
        return self.intrinsic("fabs")

    def intrinsic(self, name: str, *others: Var | float) -> Var:
        """One of LLVM's built-in functions, all of whose arguments have this type."""
        suffix = f"v{self.lanes}f64" if self.lanes > 1 else "f64"
        return self.function.call(self.type, f"llvm.{name}.{suffix}", self, *map(self.like, others))

    def library_call(self, name: str, *others: Var) -> Var:
        """The C library's function of this and `others`, called once for each lane."""
        return self.with_fallback(self.function.constant(vector(self.lanes, "i1"), 1), name, self, *others)

    def with_fallback(self, is_hard: Var, name: str, *arguments: Var) -> Var:
        """This vector, but with the C library's function of `arguments` in each lane where `is_hard` holds."""
        function = self.function
        usual_block = function.block
        with function.when(is_hard.any()):
            results, flags, *sources = map(function.on_stack, [self, is_hard.select(1.0, 0.0), *arguments])
            with function.loop(8 * self.lanes, step=8) as lane, function.when(flags.load("double", lane.index) > 0.0):
                numbers = (source.load("double", lane.index) for source in sources)
                results.store(function.call("double", name, *numbers, attributes="cold"), lane.index)
            corrected, rare_block = results.load(self.type), function.block
        choices = f"[{self.name}, %{usual_block}], [{corrected.name}, %{rare_block}]"
        return function.let(self.type, f"phi {self.type} {choices}")

    def any(self) -> Var:
        """Whether any lane is true. sin and cos of one angle test the same lanes, so the answer is kept."""
        if self._any is None:
            self._any = self.function.let(f"i{self.lanes}", f"bitcast {self} to i{self.lanes}").differs(0)
        return self._any

    def at_most(self, limit: Var | float) -> Var:
        """The smaller of this and `limit`. A NaN stays a NaN."""
        return (self > limit).select(limit, self)

    def multiply_add(self, factor: Var | float, addend: Var | float) -> Var:
        """self × factor + addend, in one instruction where the processor has it."""
        return self.intrinsic("fmuladd", factor, addend)

    def select(self, if_true: Var | float, if_false: Var | float) -> Var:
        """Choose lane by lane. Two plain numbers are taken as doubles."""
        given = [branch for branch in (if_true, if_false) if isinstance(branch, Var)]
        model = given[0] if given else self.function.constant(vector(self.lanes), 0.0)
        return self.function.let(model.type, f"select {self}, {model.like(if_true)}, {model.like(if_false)}")

    def cast(self, instruction: str, element: str) -> Var:
        """Convert each lane with `instruction`, such as bitcast or sitofp."""
        type = vector(self.lanes, element)
        return self.function.let(type, f"{instruction} {self} to {type}")

    def broadcast(self, lanes: int) -> Var:
        """This scalar in every lane."""
        if lanes == 1:
            return self
        type = vector(lanes, self.element)
        first = self.function.let(type, f"insertelement {type} poison, {self}, i32 0")
        return first.shuffle(first, [0] * lanes)

    def shuffle(self, other: Var, lanes: Sequence[int]) -> Var:
        """The chosen lanes of this vector followed by `other`."""
        if len(lanes) == 1:
            return self.function.let(self.element, f"extractelement {self}, i32 {lanes[0]}")
        mask = f"<{len(lanes)} x i32> <{', '.join(f'i32 {lane}' for lane in lanes)}>"
        return self.function.let(vector(len(lanes), self.element), f"shufflevector {self}, {other}, {mask}")

    # ---- On pointers. Offsets are in bytes. ----

    def at(self, offset: Var | int) -> Var:
        """This pointer, moved."""
        if isinstance(offset, int) and offset == 0:
            return self
        return self.function.let("ptr", f"getelementptr i8, {self}, {_operand(offset)}")

    def load(self, type: str, offset: Var | int = 0) -> Var:
        """Read a value. Nothing is assumed about alignment, because users' arrays may have none."""
        return self.function.let(type, f"load {type}, {self.at(offset)}, align 1")

    def store(self, value: Var | int, offset: Var | int = 0) -> None:
        """Write a value. A plain int is written as 64 bits."""
        self.function.lines.append(f"store {_operand(value)}, {self.at(offset)}, align 1")

    def prefetch(self) -> None:
        """Ask for this place to be brought into the cache. Any address will do."""
        self.function.declarations.add("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        self.function.lines.append(f"call void @llvm.prefetch.p0({self}, i32 0, i32 3, i32 1)")

    def word(self, index: Var | int = 0) -> Var:
        """An entry of a table of 32-bit numbers."""
        return self.load("i32", index * 4).cast("zext", "i64")


@dataclass
class Loop:
    """A loop that is being written.

    At the top of the body, `carried` holds the variables that pass from one iteration to the next. The body assigns
    their new values to it, and after the loop it holds the final ones.
    """

    carried: list[Var]
    index: Var = field(init=False)  # the counter of `Function.loop`
    condition: Var = field(init=False)  # whether `Function.do_while` goes round again


class Function:
    """An LLVM function, written line by line. Its parameters and its result are pointers."""

    has_fused_multiply_add = False

    def __init__(self, name: str, parameters: Sequence[str]) -> None:
        self.parameters = [Var(self, "ptr", f"%{parameter}") for parameter in parameters]
        self.lines = [f"define ptr @{name}({', '.join(map(str, self.parameters))}) nounwind {{", "entry:"]
        self.declarations: set[str] = set()
        self.block = "entry"  # the basic block that is being written
        self._allocations: list[str] = []

    def let(self, type: str, instruction: str) -> Var:
        """Add an instruction, and give its result."""
        result = Var(self, type, f"%v{len(self.lines)}")
        self.lines.append(instruction if type == "void" else f"{result.name} = {instruction}")
        return result

    def constant(self, type: str, number: float) -> Var:
        """`number` in every lane."""
        constant = Var(self, type, "")
        element = constant.element
        text = "0x" + struct.pack(">d", number).hex() if element == "double" else str(int(number))
        constant.name = f"<{', '.join([f'{element} {text}'] * constant.lanes)}>" if "<" in type else text
        return constant

    def lane_numbers(self, lanes: int) -> Var:
        """The vector of the integers 0, 1, 2 and so on."""
        return Var(self, vector(lanes, "i64"), f"<{', '.join(f'i64 {lane}' for lane in range(lanes))}>")

    def vector_of(self, scalars: Sequence[Var]) -> Var:
        """A vector with one of these in each lane."""
        result = self.constant(vector(len(scalars)), 0.0)
        for lane, scalar in enumerate(scalars):
            result = self.let(result.type, f"insertelement {result}, {scalar}, i32 {lane}")
        return result

    def on_stack(self, value: Var) -> Var:
        """A pointer to a copy of `value` on the stack."""
        place = Var(self, "ptr", f"%s{len(self._allocations)}")
        self._allocations.append(f"{place.name} = alloca [{value.lanes} x double], align 16")
        place.store(value)
        return place

    def call(self, returns: str, name: str, *arguments: Var, attributes: str = "") -> Var:
        """Call a function that is declared outside this one."""
        self.declarations.add(f"declare {returns} @{name}({', '.join(argument.type for argument in arguments)})")
        return self.let(returns, f"call {returns} @{name}({', '.join(map(str, arguments))}) {attributes}")

    @contextmanager
    def loop(self, count: Var | int, *carried: Var, step: Var | int = 1) -> Iterator[Loop]:
        """Repeat the body for index = 0, step, ... below `count`. It always runs at least once."""
        with self.do_while(self.constant("i64", 0), *carried) as loop:
            loop.index = loop.carried.pop(0)
            yield loop
            following = loop.index + step
            loop.carried, loop.condition = [following, *loop.carried], following < count
        del loop.carried[0]

    @contextmanager
    def do_while(self, *carried: Var) -> Iterator[Loop]:
        """Run the body, and again for as long as the `condition` that it assigns holds."""
        before, head = self.block, self._start_block("br label %{}")
        first_line = len(self.lines)
        loop = Loop([self.let(value.type, "") for value in carried])
        yield loop
        # Only now are the values for the next iteration known, so the phi instructions at the top can be completed.
        for line, (first, following) in enumerate(zip(carried, loop.carried), first_line):
            self.lines[line] += f"phi {first.type} [{first.name}, %{before}], [{following.name}, %{self.block}]"
        self._start_block(f"br {loop.condition}, label %{head}, label %{{}}")

    @contextmanager
    def when(self, condition: Var) -> Iterator[None]:
        """Run the body only if `condition` holds."""
        branch = len(self.lines)
        self._start_block(f"br {condition}, label %{{}}, label %")
        yield
        self.lines[branch] += self._start_block("br label %{}")

    def _start_block(self, jump: str) -> str:
        """End the basic block with `jump`, whose {} stands for the new block. Gives the new block's name."""
        self.block = f"b{len(self.lines)}"
        self.lines += [jump.format(self.block), f"{self.block}:"]
        return self.block

    def finish(self, result: Var) -> str:
        """The function's text."""
        return "\n".join([*self.lines[:2], *self._allocations, *self.lines[2:], f"ret {result}", "}"])
