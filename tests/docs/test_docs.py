"""The docs' examples run, and print what the docs say."""

import contextlib
import doctest
import importlib
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cleargrad as cg

ROOT = Path(__file__).parents[2]
every_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


@every_page
def test_examples(page, tmp_path, monkeypatch):
    """What a block prints is in the comments on its print lines, or in the text block after it."""
    monkeypatch.chdir(tmp_path)
    variables = {}
    for code, text in re.findall(
        r"```python\n(.*?)```(?:\s+```text\n(.*?)```)?", page.read_text(encoding="utf-8"), re.DOTALL
    ):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, variables)
        expected = text or "\n".join(re.findall(r"print\(.*\)  # (.*)", code))
        assert printed.getvalue().strip() == expected.strip()


def test_the_source_that_the_reading_guide_quotes_is_real():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("engine/**/*.py"))
    quotes = re.findall(r"```py\n(.*?)```", (ROOT / "docs" / "reading.md").read_text(encoding="utf-8"), re.DOTALL)
    assert quotes and all(quote in source for quote in quotes)


@every_page
def test_links(page):
    for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()


@pytest.mark.parametrize(
    "name", ["engine.value", "derivatives", "engine.ops.custom", "engine.compiler.compiled", "engine.paper"]
)
def test_docstring_examples(name):
    failed, attempted = doctest.testmod(importlib.import_module(f"cleargrad.{name}"))
    assert attempted and not failed


def test_every_public_name_has_a_docstring_and_is_in_the_reference():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    for prefix, module in ("cg", cg), ("nn", cg.nn), ("viz", cg.viz):
        for name in set(module.__all__) - {"Value", "nn", "viz"}:
            assert re.search(rf"`{prefix}\.{name}\b", reference) and getattr(module, name).__doc__, name


def debug(commands, folder):
    command = [sys.executable, "-X", "utf8", "-m", "pdb", ROOT / "demos" / "04_backpropagation.py"]
    replies = subprocess.run(
        command, input="\n".join(commands), cwd=folder, capture_output=True, encoding="utf-8"
    ).stdout
    return replies.split("(Pdb) ")[1 : 1 + len(commands)]


def without_places(reply):
    return re.sub(r"\S*[/\\](\w+\.py)[(:]\d+\)?", r"\1 ", reply).strip()


@pytest.mark.parametrize("index", [0, 1])
def test_the_pdb_transcripts_are_real(index, tmp_path):
    page = (ROOT / "docs" / "debugging.md").read_text(encoding="utf-8")
    transcript = re.findall(r"```pdb\n(.*?)```", page, re.DOTALL)[index]
    commands, replies = zip(*(exchange.split("\n", 1) for exchange in transcript.split("(Pdb) ")[1:]))
    assert list(map(without_places, debug(commands, tmp_path))) == list(map(without_places, replies))


def test_a_breakpoint_can_wait_for_a_label(tmp_path):
    commands = ["until 19", "!z.label = 'z'", "break cg.engine.chain_rule, node.label == 'z'", "continue", "p which()"]
    assert "z = p + b = 6 + (−1) = 5, with gradient 6" in debug(commands, tmp_path)[-1]


def test_vs_code_steps_into_the_library():
    (configuration,) = json.loads((ROOT / ".vscode" / "launch.json").read_text())["configurations"]
    assert configuration["justMyCode"] is False and configuration["program"] == "${file}"
