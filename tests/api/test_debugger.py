"""`cleargrad debug` and the launch configurations of VS Code, driven as a student would drive them."""

import inspect
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import pytest

from cleargrad.debugger import debug
from cleargrad.engine.ops.registry import OPS

ROOT = Path(__file__).parents[2]
PROMPT = "(Pdb) "
START = "import pathlib, sys, cleargrad.debugger as d; d.debug(pathlib.Path(sys.argv[1]), sys.argv[2:])"

FIVE_OPS = """\
from cleargrad import Value
w, b, x, y = Value(3), Value(-1), Value(2), Value(2)
p = w * x
z = p + b
h = z.relu()
e = h - y
L = e**2
L.backward()
print("gradient", w.grad)
"""
FIVE_RULES = ["power_rule", "difference_rule", "relu_rule", "sum_rule", "product_rule"]

NETWORK = """\
import cleargrad as cg
model = cg.nn.MLP(2, [4, 1], activation="tanh")
rows = [([0, 1], 1), ([1, 1], 0)]
for turn in range(2):
    loss = cg.mean((model(x) - y) ** 2 for x, y in rows)
    model.zero_grad()
    loss.backward()
    for p in model.parameters():
        p.data -= 0.1 * p.grad
print("done")
"""

TOOLS = """\
import cleargrad as cg
import helper
w = cg.Value(3)
L = w * 7
cg.derive("x * sin(x)")
cg.explain(L)
cg.viz.draw(L, step=1)
cg.gradcheck(helper.square, [2.0])
cg.grad(helper.square)(2.0)
cg.compile(lambda row: helper.square(w * row), [w]).backward([1.0])
model = cg.nn.MLP(1, [2, 1])
cg.nn.fit(model, [[0], [1]], [0, 1], epochs=2, progress=False, callback=helper.report)
model.predict([[0], [1]])
L.backward()
print("done")
"""
HELPER = """\
from cleargrad import Value
(Value(1) * Value(2)).backward()
def square(x):
    return x * x
def report(*progress):
    seen = len(progress)
    return None
"""


# ---- pdb ----


class Session:
    """A running `cleargrad debug`. Call it with commands, and it gives the reply to the last."""

    def __init__(self, process):
        self.process = process
        self.read()

    def read(self, until=PROMPT):
        reply = b""
        while not reply.endswith(until.encode()) and (more := os.read(self.process.stdout.fileno(), 1)):
            reply += more
        self.reply = reply.decode().removesuffix(PROMPT).strip()
        return self.reply

    def send(self, command):
        self.process.stdin.write(f"{command}\n".encode())

    def __call__(self, *commands):
        for command in commands:
            self.send(command)
            self.read()
        return self.reply

    def frames(self):
        """The file, line and function of each frame in the last reply."""
        found = re.findall(r"^[> ]? ?\S*?(\w+\.py)\((\d+)\)([\w<>]+)\(\)", self.reply, re.MULTILINE)
        return [(file, int(line), function) for file, line, function in found]

    def stop(self, *commands):
        """The function in which these commands end, or the line if that is the top level of the script."""
        self(*commands)
        file, line, function = self.frames()[-1]
        return line if (file, function) == ("script.py", "<module>") else function

    def stops(self, command, last):
        """Every stop on repeating a command, up to and including `last`."""
        stops = [self.stop(command)]
        while stops[-1] != last:
            assert "Restarting" not in self.reply, stops
            stops.append(self.stop(command))
        return stops


@pytest.fixture
def start(tmp_path):
    processes = []

    def start(source, *arguments, helper=HELPER):
        (tmp_path / "script.py").write_text(textwrap.dedent(source), encoding="utf-8")
        (tmp_path / "helper.py").write_text(helper, encoding="utf-8")
        (tmp_path / "elsewhere").mkdir()
        command = [sys.executable, "-B", "-X", "utf8", "-c", START, "../script.py", *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        processes.append(subprocess.Popen(command, cwd=tmp_path / "elsewhere", bufsize=0, **pipes))
        return Session(processes[-1])

    yield start
    for process in processes:
        with process:
            process.kill()


def test_s_reaches_a_rule_within_twenty_presses_and_then_every_other(start):
    pdb = start(FIVE_OPS)
    assert pdb.stop("until 8") == 8
    assert len(pdb.stops("s", "power_rule")) <= 20
    assert "L = e² = 3² = 9, with gradient 1" in pdb.reply
    assert list(dict.fromkeys(pdb.stops("s", 9))) == ["power_rule", "chain_rule", "backward", *FIVE_RULES[1:], 9]
    assert "gradient 12.0" in pdb("n")


def test_a_larger_graph_takes_no_more_presses_and_shows_the_rules_of_other_files(start):
    pdb = start(NETWORK)
    assert pdb.stop("n", "s") == 3  # making the weights is one step
    pdb("until 7")
    assert len(pdb.stops("s", "quotient_rule")) <= 20
    assert set(pdb.stops("s", "dot_product_rule")) <= {"backward", "chain_rule"} | {
        op.rule.__name__ for op in OPS.values()
    }


def test_where_up_and_r_pass_over_the_library_between_the_script_and_the_lesson(start):
    pdb = start(NETWORK)
    assert pdb.stop("tbreak cg.Value.tanh", "c") == "tanh"
    pdb("where")
    assert [function for _, _, function in pdb.frames()] == ["<module>", "<genexpr>", "tanh"]
    assert pdb.stop("up") == "<genexpr>" and pdb("p x") == "[0, 1]"
    assert pdb.stop("up") == 5 and "Oldest frame" in pdb("up")
    assert pdb.stop("down", "down", "r") == "tanh" and "--Return--" in pdb.reply
    assert pdb.stop("r") in ("<genexpr>", 6)
    assert set(pdb.stops("n", 7)) <= {"<genexpr>", 5, 6, 7}


def test_n_and_until_and_r_in_the_backward_pass(start):
    pdb = start(FIVE_OPS)
    pdb("until 8", "s")
    assert set(pdb.stops("n", 9)) == {"backward", 9}
    pdb("restart", "tbreak relu_rule", "c")
    assert [pdb.stop("r"), pdb.stop("n"), pdb.stop("up"), pdb.stop("r"), pdb.stop("until")] == [
        *("relu_rule", "chain_rule", "backward", "backward", 9)
    ]


def test_the_tools_and_imports_are_one_step_each(start):
    pdb = start(TOOLS)
    stops = pdb.stops("s", 14)
    assert stops[:2] == [2, 3]
    assert stops[stops.index(5) :] == list(range(5, 15))


def test_a_breakpoint_on_a_rule_waits_for_the_users_own_pass(start):
    pdb = start(TOOLS)
    assert pdb.stop("tbreak cg.engine.product_rule", "c") == "product_rule"
    assert pdb("args").splitlines() == ["a = 3.0", "b = 7.0"]
    assert pdb.stop("up", "up", "up") == 14


def test_a_breakpoint_in_the_users_code_stops_in_an_import_and_a_callback_but_not_on_symbols(start):
    pdb = start(TOOLS)
    pdb("break helper.py:2", "tbreak helper.py:6", "c")
    assert pdb.frames() == [("helper.py", 2, "<module>")]
    assert pdb.stop("s") == "__init__"
    pdb("break helper.py:4", "c", "where")
    assert pdb.frames() == [("script.py", 9, "<module>"), ("helper.py", 4, "square")]
    assert [pdb.stop("c"), pdb.stop("n"), pdb.stop("r"), pdb.stop("r")] == ["report", "report", "report", 13]


def test_conditions_and_cg_work_though_the_script_never_sees_them(start):
    pdb = start(FIVE_OPS + "cg\n")
    pdb("break cg.engine.product_rule, a == 4", "break cg.engine.chain_rule, which().startswith('z =')", "c")
    assert pdb("p node.data, node.grad") == "(5.0, 6.0)"
    assert "NameError: name 'cg' is not defined" in pdb("c")


def test_s_enters_the_users_own_ops_and_backward_steps(start):
    pdb = start("""\
        import cleargrad as cg
        def slope(x):
            return 3 * x**2
        L = cg.op(lambda x: x**3, slope)(cg.Value(2)).sin()
        steps = list(L.backward_steps())
        print("done")
        """)
    pdb("until 5")
    stops = pdb.stops("s", 6)
    assert list(dict.fromkeys(stops)) == ["backward_steps", "chain_rule", "sin_rule", "slope", 6]
    assert stops.count("slope") == 3  # its call, its line and its return, once


def test_which_follows_both_passes_in_every_frame(start):
    pdb = start(FIVE_OPS)
    assert pdb("until 4", "p which()") == "'the forward pass has come to p = w × x = 3 × 2 = 6'"
    assert pdb("s", "p which()") == "'the forward pass is computing p + b = 6 + (−1) = 5'"
    pdb("break product_rule", "c")
    for _ in range(4):
        assert pdb("p which()") == "'p = w × x = 3 × 2 = 6, with gradient 6'"
        pdb("up")


@pytest.mark.parametrize("call", ["breakpoint()", "import pdb; pdb.set_trace()"])
def test_breakpoint_in_the_script_stays_in_this_debugger(start, call):
    pdb = start(FIVE_OPS.replace("L.backward()", f"{call}\nL.backward()"))
    assert pdb.stop("c") in (8, 9)  # it depends on the version of Python
    assert set(pdb.stops("s", "power_rule")) <= {8, 9, "backward", "chain_rule", "power_rule"}
    pdb("where")
    assert len(pdb.frames()) == 4


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_ctrl_c_in_fit_stops_at_the_users_line(start):
    pdb = start("""\
        import cleargrad as cg
        model = cg.nn.MLP(1, [1])
        print("training", flush=True)
        cg.nn.fit(model, [[0], [1]], [0, 1], epochs=10**8, progress=False, callback=print)
        """)
    pdb.send("c")
    pdb.read(until="training\n")
    pdb.read(until="\n")
    pdb.process.send_signal(signal.SIGINT)
    pdb.read()
    assert pdb.frames() == [("script.py", 4, "<module>")]


def test_after_an_error_the_variables_are_still_there(start):
    pdb = start("""\
        import cleargrad as cg
        def slope(x):
            return {}[x]
        w = cg.Value(2)
        L = cg.op(lambda x: x**3, slope, name="cube")(w)
        L.backward()
        """)
    assert pdb.stop("c") == "slope" and "KeyError" in pdb.reply and "bdb.py" not in pdb.reply
    assert pdb("p which()") == "'L = cube(w) = cube(2) = 8, with gradient 1'"
    assert [pdb.stop("up"), pdb.stop("up"), pdb.stop("up")] == ["chain_rule", "backward", 6]
    assert [pdb.stop("c"), pdb.stop("c"), pdb.stop("restart")] == [1, "slope", 1]
    pdb("c", "q")
    assert pdb.process.wait() == 0


def test_an_error_inside_the_library_is_shown_on_the_users_line(start):
    pdb = start("from cleargrad import Value\nL = Value(-1).log()\nL.backward()")
    assert pdb.stop("c") == 3 and "FloatingPointError" in pdb.reply
    assert pdb.stop("down") == "backward"


def test_restart_keeps_breakpoints_and_sees_edits_and_new_arguments(start, tmp_path):
    source = "import sys, helper\nprint(__name__, helper.n, sys.argv[1:])\nsys.exit(3)"
    pdb = start(source, "--rate", "a b", helper="n = 1")
    assert pdb.stop("break 3", "c") == 3 and "__main__ 1 ['--rate', 'a b']" in pdb.reply
    (tmp_path / "helper.py").write_text("n = 2")
    assert pdb.stop("restart new", "c") == 3 and "__main__ 2 ['new']" in pdb.reply
    assert pdb.stop("c") == 1 and "sys.exit(3)" in pdb.reply
    pdb.process.stdin.close()
    assert pdb.process.wait() == 0


def test_what_is_not_a_script_is_refused(tmp_path):
    with pytest.raises(ValueError, match="there is no file .*nowhere.py"):
        debug(tmp_path / "nowhere.py", [])
    with pytest.raises(ValueError, match="is a folder"):
        debug(tmp_path, [])


def test_a_syntax_error_names_its_line(start):
    assert "script.py, line 2: invalid syntax" in start("x = 1\nx = = 2").reply


# ---- VS Code ----

CONFIGURATIONS = {
    configuration["name"]: configuration
    for configuration in json.loads((ROOT / ".vscode" / "launch.json").read_text())["configurations"]
}


class Editor:
    """Speaks the Debug Adapter Protocol to debugpy, as VS Code does."""

    def __init__(self, adapter):
        self.adapter, self.count, self.unread = adapter, 0, []

    def send(self, command, **arguments):
        self.count += 1
        body = json.dumps({"seq": self.count, "type": "request", "command": command, "arguments": arguments})
        self.adapter.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self.adapter.stdin.flush()

    def wait_for(self, **fields):
        while True:
            for message in self.unread:
                assert message.get("success", True), message
                assert (message.get("event"), fields.get("event")) != ("terminated", "stopped"), "it never stopped"
                if fields.items() <= message.items():
                    self.unread.remove(message)
                    return message.get("body")
            length = int(self.adapter.stdout.readline().split(b":")[1])
            self.adapter.stdout.readline()
            self.unread.append(json.loads(self.adapter.stdout.read(length)))

    def ask(self, command, **arguments):
        self.send(command, **arguments)
        return self.wait_for(request_seq=self.count)

    def wait_for_a_stop(self):
        self.thread = self.wait_for(event="stopped")["threadId"]
        self.frames = self.ask("stackTrace", threadId=self.thread)["stackFrames"]
        return self.frames[0]["name"]

    def press(self, button):
        self.ask(button, threadId=self.thread)
        return self.wait_for_a_stop()

    def step_into_until(self, line):
        """The function of each stop, up to this line of the script."""
        stops = [self.press("stepIn")]
        while (self.frames[0]["name"], self.frames[0]["line"]) != ("<module>", line):
            stops.append(self.press("stepIn"))
        return stops

    def watch(self, expression, frame):
        return self.ask("evaluate", expression=expression, frameId=frame["id"], context="watch")["result"]


@contextmanager
def vs_code(name, source, folder, breakpoints):
    """Press F5 with this configuration, and wait at the first of the breakpoints, which map a file to a line."""
    pytest.importorskip("debugpy")
    script = folder / "script.py"
    script.write_text(source, encoding="utf-8")
    settings = json.dumps(CONFIGURATIONS[name] | {"console": "internalConsole", "python": sys.executable})
    settings = settings.replace("${file}", script.as_posix()).replace("${workspaceFolder}", folder.as_posix())
    command = [sys.executable, "-m", "debugpy.adapter"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as adapter:
        editor = Editor(adapter)
        try:
            editor.ask("initialize", adapterID="debugpy", pathFormat="path", linesStartAt1=True, columnsStartAt1=True)
            editor.send("launch", **json.loads(settings))
            editor.wait_for(event="initialized")
            for file, line in breakpoints.items():
                editor.ask("setBreakpoints", source={"path": str(folder / file)}, breakpoints=[{"line": line}])
            editor.ask("configurationDone")
            editor.wait_for_a_stop()
            yield editor
        finally:
            editor.ask("disconnect", terminateDebuggee=True)
            adapter.communicate(timeout=30)


def last_line(function):
    lines, first = inspect.getsourcelines(function)
    return first + len(lines) - 1


def test_rules_only_goes_from_rule_to_rule(tmp_path):
    with vs_code("rules only", FIVE_OPS, tmp_path, {"script.py": 3}) as editor:
        assert editor.press("stepIn") == "<module>"
        assert "the forward pass has come to p = w × x" in editor.watch("which()", editor.frames[0])
        assert set(editor.step_into_until(8)) == {"<module>"}
        assert editor.press("stepIn") == "power_rule"
        for frame in editor.frames:
            assert "L = e² = 3² = 9, with gradient 1" in editor.watch("which()", frame)
        assert list(dict.fromkeys(editor.step_into_until(9))) == [*FIVE_RULES, "<module>"]


def test_the_whole_lesson_shows_its_three_files_and_no_other(tmp_path):
    with vs_code("the whole lesson", FIVE_OPS, tmp_path, {"script.py": 7}) as editor:
        assert set(editor.step_into_until(8)) == {"__pow__", "mixed", "new_node", "<module>"}
        stops = editor.step_into_until(9)
        assert stops.index("power_rule") + 1 <= 20
        assert set(stops) == {"backward", "chain_rule", *FIVE_RULES, "<module>"}


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_a_breakpoint_stops_in_the_rule_of_a_neuron(name, tmp_path):
    rule = OPS["DOT"].rule
    with vs_code(name, NETWORK, tmp_path, {inspect.getfile(rule): last_line(rule)}) as editor:
        assert editor.frames[0]["name"] == "dot_product_rule"
        assert "with gradient" in editor.watch("which()", editor.frames[0])


def test_the_configurations_serve_a_copy_that_pip_installed(tmp_path, monkeypatch):
    """debugpy treats a folder called site-packages as a library, which `justMyCode` alone would hide."""
    package = tmp_path / "site-packages" / "cleargrad"
    shutil.copytree(ROOT / "api", package)
    for folder in "engine", "nn", "viz":
        shutil.copytree(ROOT / folder, package / folder)
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)
    rules, line = package / "engine" / "rules.py", last_line(OPS["RELU"].rule)
    with vs_code("the whole lesson", FIVE_OPS, tmp_path, {rules: line}) as editor:
        assert [frame["name"] for frame in editor.frames] == ["relu_rule", "chain_rule", "backward", "<module>"]
        assert set(editor.step_into_until(9)) == {"backward", "chain_rule", *FIVE_RULES[3:], "<module>"}


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_the_configurations_leave_out_no_file_of_rules(name):
    included = {rule["module"] for rule in CONFIGURATIONS[name]["rules"] if rule["include"]}
    assert {op.rule.__globals__["__name__"] for op in OPS.values()} <= included
