import importlib
import re

import matplotlib.pyplot as plt
import pytest

from cleargrad import viz
from cleargrad.viz.site.scratchpad import run
from cleargrad.viz.site.stand_ins import NO_PLOTS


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


PLOTTING = "import matplotlib.pyplot as plt, numpy as np, cleargrad as cg\nfrom cleargrad import Value, viz\n"


def test_plots_are_left_out_in_one_line_and_the_rest_goes_on():
    real_plot = viz.plot_loss
    pieces = output_of(f"""{PLOTTING}
from matplotlib.colors import Normalize
plt.rcParams["font.size"] = 14
print("before")
for shape in (), (1, 3), (2, 1), (2, 3):
    figure, grid = plt.subplots(*shape, figsize=(3, 3))
    print(grid.shape if shape else "one")
for axes in grid.flat:
    axes.spines["top"].set_visible(False)
    viz.plot_loss([3, 2, 1], ax=axes).figure.savefig("loss.png")
plt.plot([1, 2])""")
    assert "".join(piece["text"] for piece in pieces) == f"before\n{NO_PLOTS}\none\n(3,)\n(2,)\n(2, 3)\n"
    assert viz.plot_loss is real_plot and importlib.import_module("matplotlib.pyplot") is plt


@pytest.mark.parametrize(
    "use",
    [
        *("p + 1", "2 * p", "-p", "abs(p)", "round(p)", "p < 1", "p == 0", "0 != p", "not p", "1 in p", "f'{p:.2f}'"),
        *("float(p)", "int(p)", "len(p)", "sum(p)", "max(p, 1)", "range(p)", "counts, edges, _ = p", "[1, 2][p]"),
        *("np.array(p)", "np.array([p, 1.0])", "np.ones(2) * p", "np.exp(p)", "np.mean(p) + 0", "np.size(p) + 0"),
        *("Value(p)", "Value(2) * p", "p * Value(2)", "Value(2) == p", "cg.exp(p)", "cg.sum(p)", "cg.data(p)"),
    ],
)
def test_no_number_can_come_from_a_plot(use):
    *_, error = output_of(f"{PLOTTING}p = plt.hist([1, 2, 2])[0]\n{use}")
    assert (error["kind"], error["line"]) == ("error", 4) and "matplotlib" in error["text"]


def test_a_diagram_that_cannot_be_saved_is_still_shown_and_a_replay_says_so_too():
    code = (
        f"{PLOTTING}L = Value(2) * 3\nviz.draw(L, 'a.PNG')\nviz.frames(L, 'b.pdf', forward=False)\nviz.draw(L, 'c.svg')"
    )
    pieces = []
    run(code, lambda **piece: pieces.append(piece), is_stepped=True)
    assert re.fullmatch("note svg note( svg){3,} file replay", " ".join(piece["kind"] for piece in pieces))
    assert "a.PNG" in pieces[0]["text"] and "b.pdf" in pieces[2]["text"] and pieces[-2]["name"] == "c.svg"
    assert "leaves out the file b.pdf" in pieces[-1]["text"]
