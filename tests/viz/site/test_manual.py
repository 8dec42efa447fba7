"""The course and the manual, as `make manual` has built them."""

import inspect
import os
import re
from functools import cache
from html import unescape
from urllib.parse import unquote, urlsplit

import nbclient
import nbformat
import pytest

import cleargrad as cg
from cleargrad.viz.site.build import CHECKOUT, MANUAL, PAGES

pytestmark = pytest.mark.skipif(not (MANUAL.is_dir() or os.environ.get("CI")), reason="`make site` has not been run")

SCRIPTS = {
    f"{gallery}/{path.stem}": path
    for gallery, folder in (("course", "demos"), ("beyond", "demos/beyond"))
    for path in sorted(CHECKOUT.glob(f"{folder}/*.py"))
    if path.stem != "sharded_jax"  # which is shown, but not run
}


@cache
def read(path):
    return path.read_text(encoding="utf-8")


def text_of(html):
    return unescape(re.sub(r"<[^>]+>", "", html))


def test_every_link_leads_to_a_file_and_to_a_place_in_it():
    pages = [page for page in MANUAL.rglob("*.html") if "saved" not in page.relative_to(MANUAL).parts]
    outside = {MANUAL.parent, MANUAL.parent / "licences.txt", *(MANUAL.parent / f"{name}.html" for name in PAGES)}
    assert len(pages) > len(SCRIPTS)
    for page in pages:
        for tag, link in set(re.findall(r'<(\w+)[^>]*? (?:href|src)="([^"]*)"', read(page))):
            address = urlsplit(unescape(link))
            if address.scheme or address.netloc:
                assert tag == "a" or address.scheme == "data", (page, link)
                continue
            assert not address.path.startswith("/"), (page, link)
            target = (page.parent / unquote(address.path)).resolve() if address.path else page
            if target not in outside:
                assert target.is_file(), (page, link)
                assert not address.fragment or f'id="{unquote(address.fragment)}"' in read(target), (page, link)


def test_a_link_to_a_lesson_or_to_a_source_file_leads_to_its_page():
    assert 'href="../course/01_vectors.html"' in read(MANUAL / "docs" / "tour.html").partition("<article")[2]
    assert 'href="../files/engine/value.py.html"' in read(MANUAL / "docs" / "reading.html")
    assert "class Value" in text_of(read(MANUAL / "files" / "engine" / "value.py.html"))


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_lessons_page_has_its_output_and_each_file_that_it_saves(name):
    page, code = read(MANUAL / f"{name}.html"), read(SCRIPTS[name])
    saved = set(re.findall(r'"([\w-]+\.(?:png|svg|pdf|html))"', code))
    assert set(re.findall(r'<a href="saved/\w+/([^"]+)"', page)) == saved
    assert "sphx-glr-script-out" in page
    assert (f"scratchpad.html#lesson={SCRIPTS[name].stem}&amp;step" in page) == name.startswith("course/")


@pytest.mark.parametrize(
    "name", ["course/01_vectors", "course/07_backpropagation", "course/penguins", "beyond/transformer"]
)
def test_a_downloaded_notebook_runs_and_shows_pictures(name, tmp_path):
    link = re.search(r'href="([^"]+\.ipynb)"', read(MANUAL / f"{name}.html"))[1]
    notebook = nbformat.read((MANUAL / name).parent / link, as_version=4)
    environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute(env=environment)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any(output.get("name") == "stdout" for output in outputs)
    has_pictures = any(kind.startswith("image/") for output in outputs for kind in output.get("data", ()))
    assert has_pictures == name.startswith("course/")


@pytest.mark.parametrize("package", [cg, cg.nn, cg.viz, cg.datasets, cg.engine], ids=lambda package: package.__name__)
def test_every_public_name_is_in_the_api_with_its_parameters(package):
    page = read(MANUAL / "api" / f"{package.__name__}.html")
    for name in package.__all__:
        thing = getattr(package, name)
        if inspect.ismodule(thing):
            assert (MANUAL / "api" / f"{thing.__name__}.html").is_file()
            continue
        if package is not cg and thing is getattr(cg, name, None):
            assert f'href="cleargrad.html#cleargrad.{name}"' in page.partition("<article")[2]
            continue
        entry = re.search(rf'<dt [^>]*id="{package.__name__}\.{name}">(.*?)</dt>', page, re.DOTALL)
        assert entry, name
        if inspect.isfunction(thing):
            shown = re.findall(r'<em class="sig-param">(.*?)</em>', entry[1], re.DOTALL)
            names = [found[1] for each in shown if (found := re.match(r"\**(\w+)", text_of(each)))]
            assert names == list(inspect.signature(thing).parameters), name
