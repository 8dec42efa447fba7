import re
import subprocess
import sys
from pathlib import Path

import pytest

from cleargrad.cli import main

SOLUTION = Path(__file__).with_name("solution.py").read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path):
    main(["homework", str(tmp_path / "assignment")])
    return tmp_path / "assignment"


def hand_in(folder, old="", new=""):
    assert old in SOLUTION
    (folder / "engine.py").write_text(SOLUTION.replace(old, new))
    (folder / "nn.py").write_text("from engine import MLP, Layer, Neuron, train")


def marks(folder):
    command = [sys.executable, "-m", "pytest", "-x", "-p", "no:cacheprovider", "--disable-plugin-autoload"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_the_skeleton_fails_the_first_stage_and_says_what_to_write(folder, capsys):
    assert "NotImplementedError: Stage 1: write __add__ in engine.py" in marks(folder)
    main(["check", str(folder / "engine.py")])
    assert "nothing to check yet" in capsys.readouterr().out


def test_the_solution_passes_every_stage(folder, capsys):
    hand_in(folder)
    assert "14 passed" in marks(folder)
    main(["check", str(folder / "engine.py")])
    assert "Nothing is wrong" in capsys.readouterr().out


@pytest.mark.parametrize(
    "old, new, stage",
    [
        ("self.grad = 1.0", "pass", 3),
        ("local * node.grad", "local", 4),
        ("child.grad +=", "child.grad =", 5),
        ("-self + other", "self + -other", 7),
        ("1 / self.data", "self.data", 8),
        ("parameter.grad = 0.0", "pass", 10),
    ],
)
def test_a_mistake_fails_at_its_own_stage(folder, old, new, stage):
    hand_in(folder, old, new)
    assert int(re.search(r"FAILED \S+test_stage_(\d+)", marks(folder))[1]) == stage


def test_a_students_work_is_never_overwritten(folder):
    hand_in(folder)
    (folder / "README.md").unlink()
    with pytest.raises(SystemExit):
        main(["homework", str(folder)])
    assert (folder / "engine.py").read_text() == SOLUTION and not (folder / "README.md").exists()


def test_check_exits_with_1_for_a_fault(folder, capsys):
    hand_in(folder, "child.grad +=", "child.grad =")
    with pytest.raises(SystemExit) as stop:
        main(["check", str(folder / "engine.py")])
    assert stop.value.code == 1 and "overwritten" in capsys.readouterr().out
