"""The wheel, used from outside the checkout."""

import shutil
import subprocess
import sys

SCRIPT = """
import cleargrad, engine, nn as their_nn
from cleargrad import nn, viz
assert "installed" in cleargrad.__file__ and engine.mine and their_nn.mine
model = nn.MLP(1, [1], seed=0)
nn.fit(model, [0, 1], [1, 3])
viz.draw(model([2]), "model.svg")
viz.explore(model([2]), "model.html")
from cleargrad.viz.playground.session import page
assert "class Playground" in page("served.js")
print(model.predict([2]).round(1))
"""


def test_it_trains_and_draws_beside_a_users_own_engine_and_nn(root, tmp_path):
    copy, installed, work = tmp_path / "copy", tmp_path / "installed", tmp_path / "work"
    shutil.copytree(
        root, copy, ignore=shutil.ignore_patterns(".*", "build", "node_modules", "out", "*.egg-info", "__pycache__")
    )
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--no-build-isolation",
            "--target",
            installed,
            copy,
        ],
        check=True,
    )
    assert {path.name.split("-")[0] for path in installed.iterdir()} == {"bin", "cleargrad"}
    assert (installed / "cleargrad" / "py.typed").exists()

    work.mkdir()
    for name in "engine.py", "nn.py":
        (work / name).write_text("mine = True")
    (work / "main.py").write_text(f"import sys; sys.path.insert(1, {str(installed)!r})" + SCRIPT)
    assert subprocess.check_output([sys.executable, "main.py"], cwd=work, text=True).strip() == "[5.]"
    assert (work / "model.svg").exists() and (work / "model.html").exists()
