"""Copies the checkout's pages and lessons into Sphinx's source folder, so that a build writes only under build/.

The Markdown is written for a git host, where a link may lead to any file. Here each such link is pointed at that
file's page: a lesson has the one that Sphinx-Gallery makes, and any other file gets one that lists it.
"""

import inspect
import os
import re
import shutil
from pathlib import Path
from types import ModuleType

from sphinx.application import Sphinx
from sphinx.config import Config

import cleargrad as cg

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
README = CHECKOUT / "README.md"
GALLERIES = {CHECKOUT / "demos": "course", CHECKOUT / "demos" / "beyond": "beyond"}
PACKAGES = [cg, cg.nn, cg.viz, cg.datasets, cg.engine]

_LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")  # the path in [words](path) or in [words](path#heading)
_LANGUAGES = {".py": "python", ".json": "json", ".toml": "toml", ".js": "javascript"}


def gather(app: Sphinx, _config: Config) -> None:
    source = Path(app.srcdir)
    pages = [README, CHECKOUT / "CHANGELOG.md", *CHECKOUT.glob("docs/*.md")]
    for page in pages:
        ending = _contents() if page == README else ""
        _write(_page_of(page, source), _with_links_to_pages(page, source) + ending)
    for folder, name in GALLERIES.items():
        scripts = source.parent / "scripts" / name
        shutil.rmtree(scripts, ignore_errors=True)  # with whatever the lessons wrote in an earlier build
        _write(scripts / "GALLERY_HEADER.rst", _read(HERE / f"{name}.rst"))
        for script in folder.glob("*.py"):
            shutil.copy(script, scripts)
    for package in PACKAGES:
        _write(source / "api" / f"{package.__name__}.rst", _api_of(package))


def _api_of(package: ModuleType) -> str:
    """A page that asks autodoc for each name in the package's `__all__`."""
    parts = [
        _heading(package.__name__) + inspect.getdoc(package).partition("\n")[0].partition(". ")[0].rstrip(".") + ".",
        "In a signature, `Numbers` is a number, a Value, or a list or an array of them, and a `Table` has an entry for "
        "each row of data. A `Scalar` is a Value or a float, and a `Result` may also be an array. "
        ":doc:`The reference </docs/reference>` groups these names by topic.",
        f".. module:: {package.__name__}",
    ]
    for name in package.__all__:
        thing = getattr(package, name)
        if package is not cg and thing is getattr(cg, name, None):
            parts.append(f"`{name}` is :py:obj:`cleargrad.{name}`.")
        elif inspect.isclass(thing):
            parts.append(f".. autoclass:: {name}")
        elif callable(thing):
            parts.append(f".. autofunction:: {name}")
        elif not inspect.ismodule(thing):  # a table, whose docstring would be that of `dict`
            parts.append(f".. data:: {name}\n\n   Its names are {', '.join(f'`{key}`' for key in thing)}.")
    return "\n\n".join(parts) + "\n"


def _with_links_to_pages(page: Path, source: Path) -> str:
    def pointed_at_its_page(link: re.Match[str]) -> str:
        file = (page.parent / link[0]).resolve()
        if not file.exists():  # Sphinx will warn of it, unless it is code that only looks like a link
            return link[0]
        return Path(os.path.relpath(_page_of(file, source), _page_of(page, source).parent)).as_posix()

    return _LINK.sub(pointed_at_its_page, _read(page))


def _page_of(file: Path, source: Path) -> Path:
    """What stands for a file of the checkout in the source folder. A listing, a picture or a download is made now."""
    path = file.relative_to(CHECKOUT)
    if file == README:
        return source / "index.md"
    if file.suffix == ".md":
        return source / path
    if file in GALLERIES:
        return source / GALLERIES[file] / "index.rst"
    if file.parent in GALLERIES and file.suffix == ".py":
        return source / GALLERIES[file.parent] / f"{file.stem}.rst"
    if file.suffix in ("", *_LANGUAGES):
        page = source / "files" / f"{path.as_posix().lstrip('.')}.rst"  # some hosts do not serve hidden folders
        listing = f".. literalinclude:: /{Path(os.path.relpath(file, source)).as_posix()}\n"
        options = f"   :language: {_LANGUAGES.get(file.suffix, 'text')}\n   :linenos:\n"
        _write(page, f":orphan:\n:nosearch:\n\n{_heading(path.as_posix())}{listing}{options}")
        return page
    (source / path).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy2(file, source / path))


def _contents() -> str:
    """The sidebar. The manual's pages come in the order of the README's table of them."""
    manual = re.findall(r"^\| \[[^]]+\]\((docs/\w+)\.md\)", _read(README), re.MULTILINE)
    parts = {
        "Lessons": [f"{name}/index" for name in GALLERIES.values()],
        "Manual": [*manual, "CHANGELOG"],
        "API": [f"api/{package.__name__}" for package in PACKAGES],
    }
    trees = ("\n".join([f"```{{toctree}}\n:caption: {name}\n:hidden:\n", *parts[name], "```"]) for name in parts)
    licences = '<p><a href="../licences.txt">The licences of all that this site hands out</a></p>'
    return "\n\n".join(["", licences, *trees, ""])


def _heading(title: str) -> str:
    return f"{title}\n{'=' * len(title)}\n\n"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _write(path: Path, text: str) -> None:
    """A file that would not change is left alone, so that Sphinx need not read it again."""
    if not path.exists() or _read(path) != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", gather)
