"""The manual is true: its examples print what it says, its quotations are real, and its links lead somewhere."""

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
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.glob("*.md"))]


def read(path):
    return path.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(page), re.DOTALL)


def prose(page):
    """The page without its blocks of code, in which a comment would look like a heading."""
    return re.sub(r"```.*?```", "", read(page), flags=re.DOTALL)


def links(page):
    return re.findall(r"\]\((?!https:)([^)]+)\)", prose(page))


def anchors(page):
    """As GitHub makes them: the heading "In `fit` and `predict`" has the anchor "in-fit-and-predict"."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_says(page, tmp_path, monkeypatch):
    """What a block prints is in the comments on its print lines, followed by any text block after it."""
    monkeypatch.chdir(tmp_path)
    variables = {}
    for code, text in re.findall(r"```python\n(.*?)```(?:\s+```text\n(.*?)```)?", read(page), re.DOTALL):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, variables)
        comments = re.findall(r"print\(.*\)  # (.*)", code)
        expected = "\n".join([*comments, text])
        assert printed.getvalue().strip() == expected.strip()


def test_the_source_that_the_reading_guide_quotes_is_real():
    source = "".join(map(read, ROOT.glob("engine/**/*.py")))
    quotes = blocks(DOCS / "reading.md", "py")
    assert quotes
    assert [quote for quote in quotes if quote not in source] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_to_one_heading_in_it(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            assert anchors(target).count(anchor) == 1, link


def test_the_readme_links_to_every_page():
    assert {f"docs/{page.name}" for page in DOCS.glob("*.md")} <= set(links(README))


@pytest.mark.parametrize(
    "name", ["engine.value", "derivatives", "engine.ops.custom", "engine.compiler.compiled", "engine.paper"]
)
def test_docstring_examples(name):
    failed, attempted = doctest.testmod(importlib.import_module(f"cleargrad.{name}"))
    assert attempted and not failed


def test_every_public_name_has_a_docstring_and_is_in_the_reference():
    reference = read(DOCS / "reference.md")
    for prefix, module in ("cg", cg), ("nn", cg.nn), ("viz", cg.viz):
        for name in set(module.__all__) - {"Value", "nn", "viz"}:
            assert re.search(rf"`{prefix}\.{name}\b", reference) and getattr(module, name).__doc__, name


def debug(commands, folder):
    """What pdb replies to each command, in the lesson on backpropagation."""
    command = [sys.executable, "-X", "utf8", "-m", "pdb", ROOT / "demos" / "04_backpropagation.py"]
    replies = subprocess.run(
        command, input="\n".join(commands), cwd=folder, capture_output=True, encoding="utf-8"
    ).stdout
    return replies.split("(Pdb) ")[1 : 1 + len(commands)]


def without_places(reply):
    """Folders and line numbers are left out, since they differ between checkouts and versions of Python."""
    return re.sub(r"\S*[/\\](\w+\.py)[(:]\d+\)?", r"\1 ", reply).strip()


@pytest.mark.parametrize("index", [0, 1])
def test_the_pdb_transcripts_are_real(index, tmp_path):
    transcript = blocks(DOCS / "debugging.md", "pdb")[index]
    commands, replies = zip(*(exchange.split("\n", 1) for exchange in transcript.split("(Pdb) ")[1:]))
    assert list(map(without_places, debug(commands, tmp_path))) == list(map(without_places, replies))


def test_a_breakpoint_can_wait_for_a_label(tmp_path):
    commands = ["until 19", "!z.label = 'z'", "break cg.engine.chain_rule, node.label == 'z'", "continue", "p which()"]
    assert "z = p + b = 6 + (−1) = 5, with gradient 6" in debug(commands, tmp_path)[-1]


def test_vs_code_steps_into_the_library():
    (configuration,) = json.loads((ROOT / ".vscode" / "launch.json").read_text())["configurations"]
    assert configuration["justMyCode"] is False and configuration["program"] == "${file}"
