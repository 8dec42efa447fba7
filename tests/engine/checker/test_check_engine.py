import sys

import pytest

import cleargrad as cg

SORTED = ["CLOSURES", "LOCAL_GRADS", "DISPATCH"]
FORWARD_ORDER = ("reversed(order)", "order")
PREORDER = ("seen.add(node)\n", "seen.add(node); order.insert(0, node)\n", "order.append(node)", "pass")
VISITED_TWICE = ("if node not in seen:", "if True:")
BY_NUMBER = ("node not in seen", "node.data not in seen", "seen.add(node)", "seen.add(node.data)")
SHARED_ORDER = ("backward(self):", "backward(self, order=[], seen=set()):", "order, seen = [], set()", "pass")

PLANTED = [
    *((style, ("self.grad = 1.0", "pass"), "seed", None) for style in SORTED),
    *((style, ("self.grad = 1.0", "self.grad = self.data"), "seed", None) for style in SORTED),
    *((style, edit, "order", None) for style in SORTED for edit in (FORWARD_ORDER, PREORDER, VISITED_TWICE)),
    *((style, ("visit(child)", "visit(node)", *VISITED_TWICE), "order", None) for style in SORTED),
    *((style, ("visit(self)", "while True: pass"), "order", None) for style in SORTED),
    *((style, ("other + (-self)", "self + (-other)"), "value", "-") for style in ("CLOSURES", "LOCAL_GRADS", "PATHS")),
    *((style, ("1 - t * t", "1 - t"), "local derivative", "tanh") for style in ("CLOSURES", "LOCAL_GRADS", "PATHS")),
    *((style, ("** (n - 1)", "** n"), "local derivative", "**") for style in ("CLOSURES", "LOCAL_GRADS", "PATHS")),
    *((style, BY_NUMBER, "order", None) for style in SORTED),
    *((style, SHARED_ORDER, "order", None) for style in SORTED),
    ("CLOSURES", ("self.label = data, 0.0", "self.label = round(data, 4), 0.0"), "value", None),
    ("CLOSURES", ("self.label = data, 0.0", "self.label = data, 1.0"), "accumulation", None),
    ("CLOSURES", ("    def exp(", "    def __eq__(self, other): return False\n    def exp("), "value", None),
    ("CLOSURES", ("math.tanh(self.data)", "math.tanh(self.data.data)"), "value", "tanh"),
    ("CLOSURES", ("(1 - t * t) * out.grad", "(1 - t * t) * out.grad; 1 / 0"), "local derivative", "tanh"),
    ("CLOSURES", ("self.grad += other.data *", "self.grad += self.data *"), "local derivative", "*"),
    ("CLOSURES", ("other.grad += out.grad", "pass"), "local derivative", "+"),
    ("CLOSURES", ("(self.data > 0) * out.grad", "out.grad"), "local derivative", "relu"),
    ("CLOSURES", ("(1 - t * t) * out.grad", "(1 - tt) * out.grad"), "local derivative", "tanh"),
    ("CLOSURES", ("(1 - t * t) * out.grad", "(1 - t * t)"), "chain rule", "tanh"),
    ("CLOSURES", ("out.data * out.grad", "out.data"), "chain rule", "exp"),
    ("CLOSURES", ("other.grad += self.data * out.grad", "other.grad += self.data"), "chain rule", "*"),
    ("CLOSURES", ("+= out.grad", "+= 1"), "chain rule", "+"),
    ("CLOSURES", ("+= out.grad", "= out.grad"), "accumulation", "+"),
    ("CLOSURES", ("self.grad += other.data", "self.grad = other.data"), "accumulation", "*"),
    ("CLOSURES", ("other.grad += self.data", "other.grad = self.data"), "accumulation", "*"),
    ("CLOSURES", ("self.grad += (1 - t", "self.grad = (1 - t"), "accumulation", "tanh"),
    ("CLOSURES", ("grad +=", "grad ="), "accumulation", None),
    ("CLOSURES", ('Value(t, (self,), "tanh")', 'Value(t, (), "tanh")'), "order", "tanh"),
    ("CLOSURES", ("return self + other\n", "return other + self\n"), "value", "+"),
    ("CLOSURES", ("self.data * other.data", "self.data + other.data"), "value", "*"),
    ("CLOSURES", ("return self * -1", "return Value(-self.data)"), "local derivative", "neg"),
    ("CLOSURES", ("return self * -1", "return 0 - self"), "value", "neg"),
    ("CLOSURES", ("return self * other**-1", "self * other**-1"), "value", "/"),
    (
        "CLOSURES",
        (
            "self.grad += other.data * out.grad\n            other.grad += self.data * out.grad",
            "for child in out._prev: child.grad += out.data / child.data * out.grad",
        ),
        "accumulation",
        "*",
    ),
    ("LOCAL_GRADS", ("(other.data, self.data)", "(self.data, other.data)"), "local derivative", "*"),
    ("LOCAL_GRADS", ("1 / self.data", "self.data"), "local derivative", "log"),
    ("LOCAL_GRADS", ("local * node.grad", "local"), "chain rule", None),
    ("LOCAL_GRADS", ("local * node.grad", "local + node.grad"), "chain rule", None),
    ("LOCAL_GRADS", ("child.grad +=", "child.grad ="), "accumulation", None),
    ("LOCAL_GRADS", ("= children, local_grads", "= set(children), local_grads"), "accumulation", "*"),
    ("DISPATCH", ("wrap(other) - self", "self - other"), "value", "-"),
    ("DISPATCH", ("y.grad -= node.grad", "y.grad += node.grad"), "local derivative", "-"),
    ("DISPATCH", ("1 - node.data**2", "1 - node.inputs[0].data**2"), "local derivative", "tanh"),
    ("DISPATCH", ("(1 - node.data**2) * node.grad", "1 - node.data**2"), "chain rule", "tanh"),
    ("DISPATCH", ("x.grad += y.data", "x.grad = y.data"), "accumulation", "*"),
    ("DISPATCH", ("list(inputs)", "list(dict.fromkeys(inputs))"), "accumulation", None),
    ("DISPATCH", ("list(inputs)", "list(set(inputs))"), "accumulation", "-"),
    ("PATHS", ("arriving=1.0", "arriving=0.0"), "seed", None),
    ("PATHS", ("local * arriving", "local"), "chain rule", None),
    ("PATHS", ("self.grad += arriving", "self.grad = arriving"), "accumulation", None),
    ("PATHS", ("local * arriving", "local * self.grad"), "order", None),
]


@pytest.mark.parametrize("style, edits, kind, op", PLANTED)
def test_a_planted_mistake_is_named_and_no_other(their_engine, style, edits, kind, op):
    report = cg.check_engine(their_engine(style, *edits))
    assert [(fault.kind, fault.op) for fault in report.faults] == [(kind, op)] and not report


@pytest.mark.parametrize("style", [*SORTED, "PATHS"])
def test_a_right_engine_passes(their_engine, style):
    report = cg.check_engine(their_engine(style))
    assert report and repr(report).startswith("Nothing is wrong in +, *")


def test_our_own_engine_passes_and_lacks_nothing():
    report = cg.check_engine(cg.Value)
    assert report and not report.missing


def test_two_mistakes_are_two_faults(their_engine):
    edits = "self.grad = 1.0", "pass", "1 - t * t", "t", "+= out.grad", "= out.grad", "other + (-self)", "self - other"
    found = {(fault.kind, fault.op) for fault in cg.check_engine(their_engine("CLOSURES", *edits)).faults}
    assert found == {("seed", None), ("local derivative", "tanh"), ("accumulation", "+"), ("value", "-")}


@pytest.mark.parametrize(
    "edits, missing",
    [
        ((), ["log"]),
        (("__pow__", "unused"), ["**", "/", "log"]),
        (("__rsub__", "unused"), ["number - Value", "log"]),
        (("def backward(self):", "def backward(self):\n        raise NotImplementedError"), ["log", "backward"]),
    ],
)
def test_what_is_not_written_is_no_fault(their_engine, edits, missing):
    report = cg.check_engine(their_engine("CLOSURES", *edits))
    assert report and report.missing == missing


def test_an_engine_that_takes_no_plain_numbers_yet(their_engine):
    report = cg.check_engine(their_engine("CLOSURES", "other if isinstance(other, Value) else Value(other)", "other"))
    assert report and "Value + number" in report.missing and "+" not in report.missing


def test_the_advice_has_the_example_both_numbers_and_no_solution(their_engine):
    (fault,) = cg.check_engine(their_engine("CLOSURES", "grad +=", "grad =")).faults
    assert (fault.example, fault.right, fault.wrong) == ("a + (a + b), with a = 2, b = 3", 2, 1)
    assert "a.grad should be 2, but it is 1." in str(fault) and "+=" not in str(fault)


def test_an_error_is_a_finding_with_its_line(their_engine):
    (fault,) = cg.check_engine(their_engine("CLOSURES", "(1 - t * t)", "(1 - tt)")).faults
    assert fault.wrong is None and "raises NameError in _backward, at line 34: name 'tt'" in str(fault)


def test_a_debugger_is_left_in_place(their_engine):
    earlier, tracer = sys.gettrace(), lambda *_: None
    sys.settrace(tracer)
    try:
        cg.check_engine(their_engine("PATHS"))
        assert sys.gettrace() is tracer
    finally:
        sys.settrace(earlier)


def test_an_object_in_place_of_the_class_is_refused():
    with pytest.raises(TypeError, match="class itself"):
        cg.check_engine(cg.Value(1))
