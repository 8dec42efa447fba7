import pytest

from cleargrad.viz.site.scratchpad import run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def output_of(code):
    pieces = []
    run(code, lambda **piece: pieces.append(piece))
    return pieces


@pytest.mark.parametrize(
    "code, line, cause",
    [
        ("x = 1\nif x\n", 2, "SyntaxError"),
        ("from cleargrad import Value\n\nValue('a')", 3, "TypeError"),
        ("def f():\n    f()\nf()", 2, "RecursionError"),
        ("\ninput()", 2, "cannot ask for input"),
        ("import sys\nsys.exit('why')", 2, "why"),
        ("exit(3)", 1, "SystemExit: 3"),
        ("import no_such_library", 1, "The scratchpad has"),
        ("Value(2)", 1, "from cleargrad import Value"),
        ("from cleargrad import Value\nValue(2) ^ 2", 2, "x ** 2"),
        ("import math, cleargrad\nmath.sin(cleargrad.Value(2))", 2, "x.sin()"),
    ],
)
def test_an_error_has_the_students_own_line(code, line, cause):
    (error,) = output_of(code)
    assert (error["kind"], error["line"]) == ("error", line) and cause in error["text"]


def test_pictures_show_wherever_they_stand_and_other_results_only_at_the_end():
    pieces = output_of("from cleargrad import Value, viz\n1 + 1\nfor x in 1, 2:\n    viz.draw(Value(x) * 3)\n2 + 2")
    assert [piece["kind"] for piece in pieces] == ["svg", "svg", "text"] and pieces[-1]["text"] == "4\n"


def test_only_the_files_that_this_run_wrote_are_offered_and_only_so_many():
    write = "from pathlib import Path\nfor name in {}:\n    _ = Path(str(name)).write_text('hi')"
    assert output_of(write.format("'a'")) == [{"kind": "file", "name": "a", "text": "aGk="}]
    assert output_of("x = 1") == []
    assert [piece["kind"] for piece in output_of(write.format("range(45)"))] == ["file"] * 40 + ["warning"]


@pytest.mark.parametrize(
    "code, shown",
    [("42", ["42\n"]), ("1\n'hi'", ["'hi'\n"]), ("'about'\n__doc__", ["'about'\n"]), ("None", []), ("exit(0)", [])],
)
def test_a_constant_shows_on_the_last_line_and_a_plain_exit_is_quiet(code, shown):
    assert [piece["text"] for piece in output_of(code)] == shown


def test_step_sends_a_replay_after_the_output_even_if_the_code_fails():
    pieces = []
    code = "from cleargrad import Value\nL = Value(2) * 3\nL.backward()\nprint('half way')\n1 / 0"
    run(code, lambda **piece: pieces.append(piece), is_stepped=True)
    assert [piece["kind"] for piece in pieces[-2:]] == ["error", "replay"]
    for text in "product rule", '"printed":"half way\\n"', "ZeroDivisionError":
        assert text in pieces[-1]["text"]
