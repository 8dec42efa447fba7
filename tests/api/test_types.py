"""What an editor knows of the public names."""

import inspect
import subprocess
import sys

import cleargrad as cg
from cleargrad.engine.core.node import Node
from cleargrad.engine.ops.registry import FUNCTIONS

PROGRAM = """
from typing import assert_type
import numpy as np
import cleargrad as cg
from cleargrad import Value

x, values = Value(1.0), cg.array([1.0, 2.0])
assert_type((x * 2).sin().relu(), Value)
assert_type((cg.sum([x, 1.0]), cg.sum([1.0]), cg.sum(values)), tuple[Value, float, Value])
assert_type(cg.sum(values, axis=0), np.ndarray)
assert_type((cg.dot([x], [1.0]), cg.dot([1.0], [1.0]), cg.norm(values)), tuple[Value, float, Value])
assert_type((cg.max(x, 0), cg.max([x, x]), cg.max(1.0, 2.0)), tuple[Value, Value, float])
assert_type((cg.where(x > 0, x, 0), cg.where(True, 1.0, 0), cg.exp(x)), tuple[Value, float, Value])
assert_type((cg.softmax([x, x]), cg.softmax([1.0])), tuple[list[Value], list[float]])
x.no_such_method()  # type: ignore[attr-defined]
"""


def test_every_function_of_one_number_is_listed_for_editors():
    for name, function in FUNCTIONS.items():
        assert name in cg.__all__ and getattr(cg, name) is function, f"import {name} in api/__init__.py"
        assert name in inspect.get_annotations(Node) or name in vars(cg.Value), f"list {name} in engine/core/node.py"


def test_the_functions_say_what_they_return(root, tmp_path):
    package = tmp_path / "cleargrad"
    package.mkdir()
    for path in *root.glob("api/*.py"), root / "engine", root / "nn", root / "viz":
        (package / path.name).symlink_to(path)
    command = [sys.executable, "-m", "mypy", "--warn-unused-ignores", "--follow-imports=silent", "-c", PROGRAM]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
