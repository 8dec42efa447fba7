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
