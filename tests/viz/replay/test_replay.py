"""What a replay holds, and that the script cannot tell that it is recorded."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cleargrad.viz.replay.page import replay_of

IMPORT = "from cleargrad import Value\n"
DEMOS = Path(__file__).parents[3] / "demos"


@pytest.fixture
def replay(record):
    return lambda source: replay_of(record(source)[0])


def table(data, step):
    return {name: cells for name, *cells in (data["rows"][row] for row in data["tables"][step["table"]])}


def mistakes(data):
    return [(mistake["place"][1], mistake["title"]) for mistake in data["mistakes"]]


def python(folder, *words):
    environment = {**os.environ, "PYTHONUTF8": "1"}
    ended = subprocess.run([sys.executable, *words], cwd=folder, input=b"Ada\n", capture_output=True, env=environment)
    return ended.returncode, ended.stdout, re.sub(rb"Wrote .*\n", b"", ended.stderr)


def data_of(page):
    return json.loads(re.search(r'application/json">(.*?)</script>', page.read_text(encoding="utf-8"))[1])


def test_one_step_for_each_operation_rule_zeroing_and_update(replay, descent):
    steps = [(step["kind"], step["place"][1]) for step in replay(descent)["steps"] if step["turn"] == 1]
    forward = [("line", 3), ("operation", 4), ("operation", 5), ("operation", 6)]
    assert steps == [*forward, ("zeroing", 7), ("seed", 8), *[("rule", 8)] * 3, ("update", 9), ("line", 10)]


def test_a_long_run_keeps_its_first_turns_and_its_last_with_their_own_numbers(replay, descent):
    data = replay(descent)
    kept = [(turn["turn"], turn["loss"]) for turn in data["curve"]["kept"]]
    assert kept == [(0, "4"), (1, "0.16"), (2, "0.0064"), (5, "4.096e-07")]
    (gap,) = [step for step in data["steps"] if step["kind"] == "gap"]
    assert gap["title"] == "Turns 4 to 5 are left out"
    assert table(data, gap)["turn"] == ["4"]
    updates = [table(data, step)["w"] for step in data["steps"] if step["kind"] == "update"]
    assert updates == [["1.3", "−8"], ["1.46", "−1.6"], ["1.492", "−0.32"], ["1.5", "−0.00256"]]


@pytest.mark.parametrize("style", [None, "CLOSURES", "LOCAL_GRADS"])
def test_the_gradients_are_the_scripts_even_if_it_never_zeroes_them(replay, descent, engine_source, style):
    engine = engine_source(style) if style else IMPORT
    source = descent.replace(IMPORT, engine + "\n").replace("w.grad = 0.0", "pass")
    data = replay(source)
    # At w = 1.3 the second pass adds −1.6 to the −8 of the first.
    second = data["graphs"][1]
    nodes = {node["name"]: (node, place) for node, place in zip(second["story"]["nodes"], second["places"])}
    assert (nodes["w"][0]["number"], nodes["w"][0]["gradient"], second["story"]["verdict"]) == ("1.3", "−9.6", "")
    lines = source.split("\n")
    assert lines[nodes["z"][1][1] - 1] == "    z = w * 2"
    assert mistakes(data) == [(lines.index("    L.backward()") + 1, "The gradients are not zeroed")]


def test_a_wrong_rule_in_their_engine_is_named(replay, engine_source):
    engine = engine_source("CLOSURES", "other.grad += out.grad", "other.grad += 2 * out.grad")
    (graph,) = replay(f"{engine}\na, b = Value(2.0), Value(5.0)\nL = a + b\nL.backward()")["graphs"]
    assert "∂L/∂b is 1, and yours is 2" in graph["story"]["verdict"]


@pytest.mark.parametrize(
    ("right", "wrong", "found"),
    [
        ("w.data -= 0.1 * w.grad", "for p in [w]: p -= 0.1 * p.grad", (9, "The weight is not updated in place")),
        ("w.data -= 0.1 * w.grad", "w = w - 0.1 * w.grad", (9, "The weight is not updated in place")),
        ("e = z - 3", "e = Value(z.data) - 3", (5, "The graph is cut here")),
        ("e = z - 3", "e = Value((z - 3).data)", (5, "The graph is cut here")),
        ("e = z - 3", "e = z.data - 3", (5, "The graph is cut here")),
    ],
)
def test_mistakes_are_pointed_out_on_their_line(replay, descent, right, wrong, found):
    assert mistakes(replay(descent.replace(right, wrong))) == [found]


def test_a_softmax_mini_batches_and_a_reused_input_are_no_mistakes(replay):
    source = """from cleargrad import Value
weights, x, unused = [Value(0.5), Value(-1.0)], Value(0.0), Value(1.0)
for epoch in range(3):
    for row in 1.0, 2.0, 3.0:
        x.data = row
        logits = [w * x for w in weights]
        largest = max(v.data for v in logits)
        exps = [(v - largest).exp() for v in logits]
        loss = -(exps[0] / sum(exps)).log()
        loss.backward()
    for p in [*weights, unused]:
        p.data -= 0.1 * p.grad
        p.grad = 0.0
"""
    data = replay(source)
    assert (data["steps"][-1]["kind"], mistakes(data)) == ("end", [])


def test_an_error_in_a_function_ends_the_replay_on_its_line(replay):
    data = replay(IMPORT + "def f(x):\n    y = x * 3\n    return y.nope\nf(Value(2.0))")
    last = data["steps"][-1]
    assert (last["kind"], last["place"][1], table(data, last)["y"]) == ("error", 4, ["6", "0"])
    assert last["lines"][0].startswith("AttributeError")


def test_fit_is_one_step_even_with_a_loss_of_the_scripts(replay):
    source = """from cleargrad import nn
model = nn.Neuron(1, seed=0)
def loss(output, target):
    return (output - target) ** 2
nn.fit(model, [[1.0], [2.0]], [0.0, 1.0], loss, epochs=3)"""
    assert [step["title"] for step in replay(source)["steps"][2:-1]] == ["fit runs as one step"]


def test_a_graph_too_large_and_a_run_too_long_still_replay(replay):
    data = replay(IMPORT + "x = y = Value(1.0)\nfor i in range(6000):\n    y = y + x\ny.backward()")
    assert "6,001 nodes" in data["graphs"][0]["problem"]
    assert "gap" in {step["kind"] for step in data["steps"]}
    assert table(data, data["steps"][-1])["x"] == ["1", "6001"]


def test_looking_at_variables_runs_none_of_their_code_and_keeps_nothing_alive(record):
    recorder, variables = record("""calls = []
class Shy:
    def __repr__(self): calls.append("repr")
    def __len__(self): calls.append("len")
    def __getattr__(self, name): calls.append(name)
    def __del__(self): calls.append("gone")
things = [Shy()]
things = None
calls.append("end")""")
    replay_of(recorder)
    assert variables["calls"] == ["gone", "end"]


@pytest.mark.parametrize("ending", ["sys.exit(3)", "1 / 0"])
def test_the_script_runs_as_under_python(tmp_path, engine_source, ending):
    (tmp_path / "engine.py").write_text(engine_source("CLOSURES"))
    source = f"""# coding: latin-1
import os, sys, threading
from engine import Value
print(sys.argv, __name__, __file__, sys.path[0], input("name? "), "é", sorted(globals()))
L = Value(2.0) * Value(3.0)
L.backward()
thread = threading.Thread(target=lambda: print("from a thread"))
thread.start(); thread.join()
os.chdir("..")
{ending}
"""
    (tmp_path / "s.py").write_bytes(source.replace("\n", "\r\n").encode("latin-1"))
    stepped = python(tmp_path, "-m", "cleargrad", "step", "s.py", "--no-browser", "--", "-o", "x")
    assert stepped == python(tmp_path, "s.py", "-o", "x")
    data = data_of(tmp_path / "s.steps.html")
    assert data["graphs"][0]["story"]["nodes"][-1]["number"] == "6"
    assert "é" in data["printed"]
    assert "threads" in data["notes"][0]


@pytest.mark.parametrize("demo", sorted(DEMOS.glob("[0-9]*.py")), ids=lambda path: path.stem)
def test_every_lesson_replays_with_no_false_alarm(tmp_path, demo):
    status, _, errors = python(tmp_path, "-m", "cleargrad", "step", demo, "--no-browser", "-o", "page.html")
    assert status == 0, errors.decode()
    data = data_of(tmp_path / "page.html")
    assert (data["steps"][-1]["kind"], data["mistakes"]) == ("end", [])
    assert not any("ends early" in note or "1,500" in note for note in data["notes"])


def test_a_loop_in_a_function_with_an_optimizer_and_a_module_of_the_scripts(replay):
    data = replay("""from cleargrad import Value, nn
class Line(nn.Module):
    def __init__(self):
        self.w = Value(1.0)
    def forward(self, x):
        return self.w * x
def train(model):
    optimizer = nn.SGD(model.parameters(), lr=0.1)
    for turn in range(9):
        loss = (model(2.0) - 1) ** 2
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
train(Line())""")
    steps = [(step["kind"], step["place"][1]) for step in data["steps"] if step["turn"] == 8 and step["place"]]
    assert {("operation", 6), ("zeroing", 11), ("rule", 12), ("update", 13)} <= set(steps)
    first_update = next(step for step in data["steps"] if step["kind"] == "update")
    assert first_update["lines"][0].endswith(".data = 1 − 0.4 = 0.6")
    assert not any("one step" in step.get("title", "") for step in data["steps"])


def test_a_weight_inside_an_object_is_named_by_its_path(replay):
    data = replay(
        IMPORT
        + """class Model:
    def __init__(self):
        self.w = [Value(1.0), Value(2.0)]
model = Model()
(model.w[0] * model.w[1]).backward()
for p in model.w:
    p.data -= p.grad"""
    )
    assert [step["title"] for step in data["steps"] if step["kind"] == "update"] == [
        "Update model.w[0]",
        "Update model.w[1]",
    ]


def test_ctrl_c_keeps_the_turn_that_it_interrupts(tmp_path, descent):
    interrupted = descent.replace("range(6)", "range(99)") + "    if turn == 50: signal.raise_signal(signal.SIGINT)"
    (tmp_path / "s.py").write_text(f"import signal\n{interrupted}")
    assert python(tmp_path, "-m", "cleargrad", "step", "s.py", "--no-browser")[0] == 130
    last = data_of(tmp_path / "s.steps.html")["steps"][-1]
    assert (last["title"], last["turn"]) == ("The script was interrupted", 50)


def test_a_number_that_is_only_noted_down_cuts_nothing(replay):
    source = """from cleargrad import Value
w, unused = Value(0.5), Value(0.1)
for turn in range(2):
    old = unused.data
    L = (w * 2 - 3) ** 2
    w.grad = 0.0
    L.backward()
    unused.data -= 0.05 * unused.grad
    print(old)
"""
    assert mistakes(replay(source)) == []


def test_a_nested_list_is_never_shown_as_empty(replay):
    data = replay("rows = [([1, 2], 0)]\ndeeper = [[[[1], [2]]]]")
    shown = table(data, data["steps"][-1])
    assert shown == {"rows": ["[([1, 2], 0)]"], "deeper": ["[[[… 2 in all]]]"]}


def test_gradients_that_add_up_over_passes_get_no_note_of_blame(replay):
    data = replay(f"{IMPORT}w = Value(1.0)\nfor x in 2.0, 3.0:\n    (w * x).backward()")
    story = data["graphs"][1]["story"]
    assert story["nodes"][0]["gradient"] == "5" and "pass" not in " ".join(story["views"][0]["notes"])


def test_a_notebook_is_refused(tmp_path):
    (tmp_path / "lesson.ipynb").write_text("{}")
    status, _, message = python(tmp_path, "-m", "cleargrad", "step", "lesson.ipynb", "--no-browser")
    assert status == 2 and b"save its code as a .py file" in message and not list(tmp_path.glob("*.html"))
