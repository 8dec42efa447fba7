"""Chooses small expressions so that each mistake in an engine is found once, and blamed on the right op.

Each check leans only on what the earlier ones have found to be right. Take a wrong local derivative in `*`. It also
spoils `-a` and `a / b`, if those are written with `*`. So the checker notes which of the engine's methods each op
calls, tests first the ops that call no other, and skips whatever is built on an op with a fault.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from .forms import FORMS, Form
from .report import EngineReport, Fault, Mistake
from .trials import Engine, Mismatch, Outcome, compare, run, their_frames

# Ways to give an op's result a gradient other than 1.
_OUTER_OPS = {"*": "({}) * c", "**": "({}) ** 3", "/": "({}) / c", "neg": "-({})", "tanh": "({}).tanh()"}
# Graphs in which an inner node is used twice, along paths of different lengths.
_DIAMONDS = [
    "h = a + b; h * h",
    "h = a + b; h + (h * c)",
    "h = a + b; (h * c) + h",
    "h = a + b; h + ((h * c) * c)",
    "h = a + b; ((h * c) * c) + h",
    "h = a + b; (h * h) + ((h * c) * c)",
    "h = a + b; ((h * c) * c) + (h * h)",
    "h = a + b; g = h * c; (g + h) * (h + g)",
]
_SECOND_GRAPH = "(a * b).backward(); a.grad = b.grad = 0; a + b"
_TRIES = 8


def check_engine(engine: Engine) -> EngineReport:
    """Find the mistakes in an autograd engine of your own, given its `Value` class.

    It uses only `Value(number)`, operators and methods such as `.tanh()`, `.data`, `.grad` and `.backward()`.
    The report is true if nothing is wrong, and prints as advice. An op that is not written yet is no fault.
    """
    if not callable(engine):
        raise TypeError("check_engine takes your class itself, as in check_engine(Value), and not one of its objects")
    return _Checker(engine).check()


class _Checker:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.report = engine, EngineReport()
        self.built_on: dict[Form, set[str]] = {}  # for each form that is written, the other ops that it calls
        self.faulty: set[str] = set()
        self.wrong_alone: set[str] = set()  # the faulty ops that are wrong even as the last op of an expression
        self.seeds = False  # whether we seed the backward pass for them
        self.has_a_set = False

    def check(self) -> EngineReport:
        if self._can_hold_a_number():
            self._find_what_is_written()
            self._check_values()
            if self._has_backward():
                self._check_gradients()
        self.report.passed = list(dict.fromkeys(form.op for form in self._usable(self.built_on)))
        return self.report

    def _check_gradients(self) -> None:
        basic = self._usable(form for form, others in self.built_on.items() if not others)
        if not (basic and self._can_start(basic)):
            return
        self._check_local_derivatives(basic)
        if self._can_go_deeper(basic):
            self._check_within_graphs(basic)
            if self._has_the_right_order():
                derived = [form for form, others in self.built_on.items() if others]
                for form in sorted(derived, key=lambda form: len(self.built_on[form])):
                    self._check_local_derivatives([form])
                    self._check_within_graphs([form])

    # ---- The forward pass ----

    def _can_hold_a_number(self) -> bool:
        mismatch = compare(self.engine, "e", backward=False)
        if mismatch and isinstance(mismatch.theirs.error, NotImplementedError):
            self.report.missing.append("Value(number)")
        elif mismatch:
            self._blame(Mistake.START if mismatch.quantity == "e.grad" else Mistake.NUMBER, None, mismatch)
        return not mismatch

    def _find_what_is_written(self) -> None:
        sample = self.engine(1.0)
        methods = {form: getattr(sample, form.method, None) for form in FORMS}
        code_of = {form: getattr(method, "__code__", None) for form, method in methods.items()}
        lacking = {form.op for form, method in methods.items() if method is None and form.if_missing}
        outcomes = {form: run(self.engine, form.expression, {"a": 2.0, "b": 3.0}) for form in FORMS}
        takes_numbers = not any(outcomes[form].error for form in FORMS if form.expression in ("a + 3", "a * 3"))
        unwritten = {
            form
            for form, outcome in outcomes.items()
            if methods[form] is None or _is_unwritten(form, outcome, lacking, takes_numbers)
        }
        # If `a * 3` works and `a * 2.5` does not, that is a fault.
        written = {form.if_missing for form in FORMS if form.if_missing and form not in unwritten}
        for form in FORMS:
            if form not in unwritten or form.if_missing in written:
                # Ops that one function has made share their code, and are not built on each other for that.
                called = outcomes[form].called - {code_of[form]}
                self.built_on[form] = {other.op for other, code in code_of.items() if code in called} - {form.op}
            elif form.if_missing and not {form.op, form.if_missing} & set(self.report.missing):
                self.report.missing.append(form.if_missing)

    def _check_values(self) -> None:
        for form in sorted(self.built_on, key=lambda form: len(self.built_on[form])):
            mismatch = self._usable([form]) and compare(self.engine, form.expression, backward=False)
            if mismatch and mismatch.quantity != "result.data":
                self._blame(Mistake.CHANGED_OPERAND, form.op, mismatch)
            elif mismatch:
                self._blame(Mistake.REFLECTED if form.method.startswith("__r") else Mistake.VALUE, form.op, mismatch)
        if len(self.faulty) > 1 and not self._usable(self.built_on):  # the mistake is in something that all ops share
            self.report.faults[:] = [replace(self.report.faults[0], op=None)]
        self.wrong_alone |= self.faulty

    # ---- One op at a time ----

    def _has_backward(self) -> bool:
        error = run(self.engine, "a", {"a": 2.0}, backward=True).error
        if isinstance(error, NotImplementedError) or not hasattr(self.engine(1.0), "backward"):
            self.report.missing.append("backward")
        return "backward" not in self.report.missing

    def _can_start(self, basic: Sequence[Form]) -> bool:
        """If no op gets its gradients right, the fault is in `backward` itself."""
        one_of_each = [next(forms) for _, forms in groupby(basic, lambda form: form.op)]
        mismatches = [self._compare([form.expression]) for form in one_of_each]
        first = mismatches[0]
        if first is None or not all(mismatches):
            return True
        self.seeds = any(compare(self.engine, form.expression, seeds=True) is None for form in one_of_each)
        if self.seeds or (not first.theirs.error and first.theirs.result_grad != 1):
            self._blame(Mistake.SEED, None, first)
            return self.seeds
        if len(one_of_each) == 1:
            return True
        is_lost = first.wrong == 0 or first.theirs.is_endless
        self._blame(Mistake.NO_STEP if is_lost else Mistake.CHAIN_RULE, None, first)
        return False

    def _check_local_derivatives(self, forms: Sequence[Form]) -> None:
        found = self._mismatches(forms, lambda form: [form.expression], _TRIES)
        self.wrong_alone.update(found)
        # An answer that differs from one try to the next comes from the order of a set.
        self._blame_the_set({op: mismatch for op, mismatch in found.items() if mismatch.varies})
        for op, mismatch in found.items():
            if not mismatch.varies:
                self._blame(Mistake.LOCAL_DERIVATIVE, op, mismatch)

    # ---- Ops within a graph ----

    def _can_go_deeper(self, basic: Sequence[Form]) -> bool:
        """If no gradient gets through two ops in a row, the nodes take their steps in the wrong order."""
        mismatches = [self._compare(self._inside_another(form)) for form in self._usable(basic)]
        lost = [mismatch for mismatch in mismatches if mismatch and mismatch.wrong == 0]
        if lost and len(lost) == len(mismatches):
            self._blame(Mistake.NOTHING_ARRIVES, None, lost[0])
            return False
        # A search that tells nodes apart by their numbers would spoil other checks whenever two happen to be equal.
        mismatch = self._first_of("+", unless=self.faulty) and self._compare(["(a + b) + (c + d)"])
        if mismatch:
            self._blame(Mistake.TOO_EARLY, None, mismatch)
        return not mismatch

    def _check_within_graphs(self, forms: Sequence[Form]) -> None:
        self._check_each(Mistake.CHAIN_RULE, forms, self._inside_another)
        self._check_each(Mistake.OVERWRITING, forms, self._with_a_second_path)
        self._blame_the_set(self._mismatches(forms, _on_one_value))
        self._check_each(Mistake.FORGOTTEN_OPERAND, forms, self._around_another)

    def _inside_another(self, form: Form) -> list[str]:
        outer = self._first_of(_OUTER_OPS, unless=self.wrong_alone)
        return [_OUTER_OPS[outer].format(form.expression)] if outer else []

    def _with_a_second_path(self, form: Form) -> list[str]:
        join = self._first_of("+*", unless=self.wrong_alone)
        return [f"{leaf} {join} ({form.expression})" for leaf in _leaves_of(form)] if join else []

    def _around_another(self, form: Form) -> list[str]:
        inner = self._first_of("+*", unless=self.faulty)
        with_inner = partial(re.sub, repl=rf"(\g<0> {inner} c)", string=form.expression)
        return [with_inner(rf"\b{leaf}\b") for leaf in _leaves_of(form)] if inner else []

    def _has_the_right_order(self) -> bool:
        add, multiply = self._first_of("+*", unless=self.faulty), self._first_of("*+", unless=self.faulty)
        with_sound_ops = str.maketrans({"+": add, "*": multiply})
        for mistake, examples in (Mistake.TOO_EARLY, _DIAMONDS), (Mistake.LEFT_OVER, [_SECOND_GRAPH]):
            if mismatch := add and self._compare((each.translate(with_sound_ops) for each in examples), _TRIES):
                self._blame(mistake, None, mismatch)
                return False
        return True

    # ---- Keeping the books ----

    def _usable(self, forms: Iterable[Form]) -> list[Form]:
        """Those that no known fault can spoil."""
        return [form for form in forms if self.faulty.isdisjoint({form.op, *self.built_on[form]})]

    def _first_of(self, ops: Iterable[str], unless: set[str]) -> str:
        """The first of these ops that is written, and is built on no other."""
        basic = {form.op for form, others in self.built_on.items() if not others and form.if_missing == form.op}
        return next((op for op in ops if op in basic and op not in unless), "")

    def _compare(self, expressions: Iterable[str], tries: int = 1) -> Mismatch | None:
        mismatches = (compare(self.engine, expression, seeds=self.seeds, tries=tries) for expression in expressions)
        return next(filter(None, mismatches), None)

    def _mismatches(
        self, forms: Sequence[Form], examples: Callable[[Form], list[str]], tries: int = 1
    ) -> dict[str, Mismatch]:
        """The first example that each op gets wrong."""
        found: dict[str, Mismatch] = {}
        for form in self._usable(forms):
            if form.op not in found and (mismatch := self._compare(examples(form), tries)):
                found[form.op] = mismatch
        return found

    def _check_each(self, mistake: Mistake, forms: Sequence[Form], examples: Callable[[Form], list[str]]) -> None:
        """A mistake that shows in every op is one mistake, in code or in a habit that they all share."""
        tested, found = {form.op for form in self._usable(forms)}, self._mismatches(forms, examples)
        if found.keys() == tested:
            self._blame_once(mistake, found)
        else:
            for op, mismatch in found.items():
                self._blame(mistake, op, mismatch)

    def _blame_the_set(self, found: dict[str, Mismatch]) -> None:
        """Operands that are kept in a set are one mistake, however many ops it shows in, and in whichever way."""
        if found and not self.has_a_set:
            self.has_a_set = True
            self._blame_once(Mistake.SAME_OPERAND, found)
        self.faulty.update(found)

    def _blame_once(self, mistake: Mistake, found: dict[str, Mismatch]) -> None:
        self.faulty.update(found)
        if found:
            op, mismatch = next(iter(found.items()))
            self._blame(mistake, op if len(found) == 1 else None, mismatch)

    def _blame(self, mistake: Mistake, op: str | None, mismatch: Mismatch) -> None:
        self.report.faults.append(Fault.of(mistake, op, mismatch))
        if op:
            self.faulty.add(op)


def _leaves_of(form: Form) -> list[str]:
    return re.findall(r"\b[ab]\b", form.expression)


def _on_one_value(form: Form) -> list[str]:
    return [form.expression.replace("b", "a")] if len(_leaves_of(form)) == 2 else []


def _is_unwritten(form: Form, outcome: Outcome, lacking: set[str], takes_numbers: bool) -> bool:
    """Whether an error means only that something is not written yet: this form, or an op that it is built on."""
    error = outcome.error
    if isinstance(error, NotImplementedError) or (error and not form.if_missing):
        return True
    if isinstance(error, AttributeError):
        met_a_number = error.name == "data" and isinstance(error.obj, int | float)
        return error.name in lacking or (met_a_number and ("number" in form.if_missing or not takes_numbers))
    operator = re.search(r"operand type\S* for (unary )?(\S+?):? ", str(error))
    if isinstance(error, TypeError) and operator:
        is_declined = not their_frames(error)  # the method returned NotImplemented
        return is_declined or ("neg" if operator[1] else operator[2]) in lacking
    return False
