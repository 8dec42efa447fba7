import sys

import cleargrad as cg
from cleargrad import Value


def answers_at_every_stop(run):
    """What `p which()` prints on each line of ours that a debugger can stop at, by the function stopped in."""
    answers = {}

    def stop(frame, _event, _argument):
        if frame.f_globals["__name__"].startswith("cleargrad"):
            place = frame.f_code.co_name, frame.f_lineno
            if place not in answers:
                answers[place] = eval("which()", frame.f_globals, dict(frame.f_locals))
        return stop

    previous = sys.gettrace()
    sys.settrace(stop)
    try:
        run()
    finally:
        sys.settrace(previous)
    return answers


def test_which_works_at_every_stop_of_every_op(expression, ours, points):
    result = expression(ours, *cg.array(points[0]))
    answers = answers_at_every_stop(result.backward)
    assert answers and all("is starting" in answer or "with gradient" in answer for answer in answers.values())


def test_which_follows_the_pass():
    w = Value(3)
    L = w.exp()
    answers = {name: answer for (name, _), answer in answers_at_every_stop(L.backward).items()}
    assert answers["walk_back"] == "the backward pass from L is starting, and has come to no node yet"
    assert answers["exp_rule"] == answers["of"] == "L = exp(w) = exp(3) = 20.09, with gradient 1"
    assert cg.engine.which() == "no backward pass is running"


def test_stepping_into_a_product_visits_two_functions_even_after_compiling():
    w, x = Value(3), Value(2)
    cg.compile(lambda row: w * row, [w])([1.0])
    assert {name for name, _ in answers_at_every_stop(lambda: w * x)} == {"__mul__", "new_node"}


def test_which_says_what_an_operation_is_computing():
    w = Value(3)
    for operation, words in (lambda: 7 - w, "7 − w = 7 − 3 = 4"), (w.sqrt, "sqrt(w) = sqrt(3) = 1.732"):
        answers = answers_at_every_stop(operation)
        in_new_node = {answer for (name, _), answer in answers.items() if name == "new_node"}
        assert in_new_node == {f"the forward pass is computing {words}"}


def test_which_changes_nothing_while_a_value_is_being_made():
    made = []
    answers_at_every_stop(lambda: made.append(Value(2, label="x")))
    assert repr(made) == "[Value(data=2.0, grad=0.0, label='x')]"


def test_which_between_operations_gives_the_newest_value():
    w = Value(3)
    assert cg.engine.which() == "the forward pass has come to w = 3"
    p = w * 2
    assert cg.engine.which() == "the forward pass has come to p = w × 2 = 3 × 2 = 6"
    p.backward()
    assert cg.engine.which() == "no backward pass is running"


def test_which_follows_backward_steps():
    w = Value(3)
    p = w * 2
    steps = (5 * p).backward_steps()
    next(steps)
    assert "p = w × 2 = 3 × 2 = 6, with gradient 5" in answers_at_every_stop(steps.__next__).values()


def test_which_says_so_when_it_is_among_symbols():
    w, answers, which = Value(3), set(), cg.engine.which

    def stop(frame, _event, _argument):
        if frame.f_code.co_name == "__mul__":
            answers.add(which())

    previous = sys.gettrace()
    sys.settrace(stop)
    try:
        assert cg.compile(lambda row: w * row, [w]).backward([2.0]) == 6
    finally:
        sys.settrace(previous)
    assert any("on symbols" in answer for answer in answers) and w.grad == 2


def test_which_admits_that_it_cannot_follow_another_engine():
    class Theirs:
        grad = 0.0

        def backward(self):
            return cg.engine.which()

    assert "another engine" in Theirs().backward()
