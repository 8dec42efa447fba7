"""The manual is true: its examples print what it says, its quotations are real, and its links lead somewhere."""

import contextlib
import doctest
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


def test_docstring_examples():
    runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder()
    for thing in (getattr(package, name) for package in (cg, cg.nn, cg.viz) for name in package.__all__):
        for example in finder.find(thing, "example", module=False, globs=dict(vars(cg))) if callable(thing) else ():
            runner.run(example)
    assert runner.tries > 10 and not runner.failures


def test_every_public_name_has_a_docstring_and_is_in_the_reference():
    reference = read(DOCS / "reference.md")
    for prefix, module in ("cg", cg), ("nn", cg.nn), ("viz", cg.viz), ("datasets", cg.datasets):
        for name in set(module.__all__) - {"Value", "nn", "viz", "datasets"}:
            assert re.search(rf"`{prefix}\.{name}\b", reference) and getattr(module, name).__doc__, name


def debug(debugger, commands, folder):
    """What a debugger replies to each command, in the lesson on backpropagation."""
    command = [sys.executable, "-X", "utf8", "-m", *debugger.split(), ROOT / "demos" / "07_backpropagation.py"]
    replies = subprocess.run(
        command, input="\n".join(commands), cwd=folder, capture_output=True, encoding="utf-8"
    ).stdout
    return replies.split("(Pdb) ")[1 : 1 + len(commands)]


def as_the_page_has_it(reply):
    """Without comments, the checkout's folder and the line numbers, which differ between versions of Python."""
    reply = re.sub(r"  # .*", "", reply)
    reply = re.sub(r"\S*[/\\](\w+)[/\\](\w+\.py)", r"\1/\2", reply)
    return re.sub(r"\.py:\d+", ".py", re.sub(r"\.py\(\d+\)", ".py in ", reply))


@pytest.mark.parametrize("index", [0, 1])
def test_the_pdb_transcripts_are_real(index, tmp_path):
    transcript = blocks(DOCS / "debugging.md", "pdb")[index]
    commands, replies = zip(*(exchange.split("\n", 1) for exchange in transcript.split("(Pdb) ")[1:]))
    assert tuple(map(as_the_page_has_it, debug("cleargrad debug", commands, tmp_path))) == replies


def test_in_plain_pdb_a_breakpoint_can_wait_for_a_label(tmp_path):
    commands = ["until 25", "!d.label = 'd'", "break cg.engine.chain_rule, node.label == 'd'", "continue", "p which()"]
    commands += "up 2", "p cg.engine.which()"
    replies = debug("pdb", commands, tmp_path)
    assert replies[-3] == replies[-1] == "'d = c + 11 = −6 + 11 = 5, with gradient 20'\n"


def test_the_page_names_the_configurations_of_vs_code():
    configurations = json.loads(read(ROOT / ".vscode" / "launch.json"))["configurations"]
    assert [f"| {each['name']} |" in read(DOCS / "debugging.md") for each in configurations] == [True, True]
