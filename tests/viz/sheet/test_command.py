"""`cleargrad sheet` as a teacher uses it. Whether its keys are right is in test_keys.py."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cleargrad.cli import main
from cleargrad.engine.core.graph import forward_order
from cleargrad.viz.sheet.exercises import make_section

SHORT = ["--level", "1", "--derivatives", "1", "--graphs", "0"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(*options):
    main(["sheet", *options])
    return Path("sheet.html").read_text(encoding="utf-8")


def exercises(html):
    return re.findall("</h3>(.*?)</article>", html, re.DOTALL)


def files():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_the_key_is_written_beside_the_sheet(capsys):
    main(["sheet", "--seed", "3", *SHORT, "-o", "week 1/quiz.v2.html"])
    assert set(map(Path, files())) == set(map(Path, ["week 1", "week 1/quiz.v2.html", "week 1/quiz.v2-key.html"]))
    assert "quiz.v2-key.html, with seed 3." in capsys.readouterr().out


def test_a_seed_that_was_chosen_is_on_the_sheet_and_gives_it_again():
    sheets = [written(*SHORT) for _ in range(3)]
    seeds = [re.search(r"Seed (\d+)<", sheet)[1] for sheet in sheets]
    assert len(set(seeds)) > 1
    assert written(*SHORT, "--seed", seeds[0]) == sheets[0]


def test_the_hash_seed_changes_nothing():
    for hash_seed in "12":
        command = [sys.executable, "-m", "cleargrad", "sheet", "--seed", "5", "-o", f"{hash_seed}.html"]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True)
    found = files()
    assert (found["1.html"], found["1-key.html"]) == (found["2.html"], found["2-key.html"])


def test_a_seed_gives_these_exercises_in_every_version_of_python():
    section = make_section(12, 3, derivatives=2, graphs=1)
    assert section.formulas == ["x (2x + 4)^4", "sin(5x)/x^2"]
    leaves = {node.label: node.data for node in forward_order(section.graphs[0]) if node.label and not node.op}
    assert leaves == {"w1": -1, "x1": 5, "w2": 2, "x2": 4, "y": 6}


def test_levels_come_easiest_first_and_do_not_depend_on_each_other_or_on_the_counts():
    both = written("--seed", "1", "--level", "3", "1", "--level", "3", "--derivatives", "2", "--graphs", "2")
    assert re.findall(r"<h2>Level (\d)", both) == ["1", "3"]
    alone = written("--seed", "1", "--level", "3", "--derivatives", "1", "--graphs", "1")
    assert exercises(alone) == exercises(both)[4::2]
    assert exercises(alone) != exercises(written("--seed", "-1", "--level", "3", "--derivatives", "1", "--graphs", "1"))


def test_the_sheet_has_no_place_to_hide_an_answer():
    """test_keys.py checks the numbers in the diagrams' text."""
    body = written("--seed", "12").partition("</head>")[2]
    assert not re.search("<!--|<title|<desc|<script|<table|<pre|′|dasharray| (title|hidden|href|data-.*?)=", body)
    formulas = re.findall("<math.*?</math>", body)
    assert len(formulas) == 15 and not [formula for formula in formulas if ">=<" in formula]


def test_the_key_multiplies_out_a_polynomial_and_leaves_a_power_alone():
    def answers(*options):
        main(["sheet", "--seed", "7", "--graphs", "0", *options])
        tables = re.findall("<table>.*?</table>", Path("sheet-key.html").read_text(encoding="utf-8"))
        return [re.sub("<.*?>", "", table.rpartition("<tr>")[2].partition("</td>")[0]) for table in tables]

    first, _, product = answers("--level", "1", "--derivatives", "3")
    assert (first, product) == ("=9x2+4x", "=3x2−10x−4")  # of 3x³ + 2x² + 5, and of (x² − 4)(x − 5)
    assert answers("--level", "2", "--derivatives", "3")[2] == "=30x(3x2+5)4"  # of (3x² + 5)⁵


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--seed", "x"], "--seed: invalid int value: 'x'"),
        (["--level", "4"], "--level: invalid choice"),
        (["--derivatives", "17"], "from 0 to 16 derivatives, not 17"),
        (["--graphs", "-1"], "from 0 to 6 graphs, not -1"),
        (["--graphs", "0", "--derivatives", "0"], "the sheet would be empty"),
        (["-o", "sheet.pdf"], "has to end with .html"),
        (["-o", ""], "has to end with .html"),
        (["-o", "folder-key.html"], "cannot write folder-key.html: it is a folder"),
        (["-o", "folder.html"], "cannot write folder-key.html: it is a folder"),
        (["-o", "file/sheet.html"], f"cannot write {Path('file/sheet.html')}: "),
        (["-o", "a" * 248 + ".html"], "-key.html: "),  # only the key's name is too long
    ],
)
def test_a_mistake_gets_one_line_and_nothing_is_written(capsys, options, cause):
    Path("folder-key.html").mkdir()
    Path("file").touch()
    before = files()
    with pytest.raises(SystemExit, match="2"):
        main(["sheet", *SHORT, *options])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and files() == before


def test_a_disk_that_fills_up_leaves_the_old_sheet_with_its_key(capsys, monkeypatch):
    written("--seed", "1", *SHORT)
    before, write_bytes = files(), Path.write_bytes

    def with_no_room_for_the_key(path, data):
        write_bytes(path, data[:100] if b"Key:" in data else data)
        if b"Key:" in data:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", with_no_room_for_the_key)
    with pytest.raises(SystemExit, match="2"):
        written("--seed", "2", *SHORT)
    assert capsys.readouterr().err == "cleargrad: cannot write sheet-key.html: No space left on device\n"
    assert files() == before
