"""Adds to the pages that Sphinx-Gallery makes: the files that each cell saves, and links that run the lesson."""

import re
import shutil
from html import escape
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

_PICTURES = ".png", ".svg"
_LINKS = {".pdf": "Open the slides", ".html": "Open the step-through page"}
_NOTE_ON_DOWNLOADS = re.compile(r"^\.\. only:: html\n\n    \.\. note::\n.*?(?=^\S)", re.MULTILINE | re.DOTALL)
_START_OF_A_CELL = ".. GENERATED FROM PYTHON SOURCE LINES"


def _saved_files(source: Path) -> Path:
    """The folder of all that the lessons have saved, which Sphinx copies into the manual as it is."""
    return source.parent / "saved"


def show_saved_files(_cell: object, variables: dict[str, Any], settings: dict[str, Any]) -> str:
    """Sphinx-Gallery calls this after each cell. It returns the reST that shows what the cell has saved."""
    script = Path(variables["src_file"])
    files = [path for path in script.parent.rglob("*") if path.suffix in (*_PICTURES, *_LINKS)]
    shown = []
    for file in sorted(files, key=lambda path: (path.stat().st_mtime_ns, path)):
        address = f"saved/{script.stem}/{file.name}"
        kept = _saved_files(Path(settings["src_dir"])) / script.parent.name / address
        kept.parent.mkdir(parents=True, exist_ok=True)
        file.replace(kept)  # so that the next cell starts with none
        address, name = escape(address), escape(file.name)
        if file.suffix in _PICTURES:
            shutil.copy(kept, Path(next(variables["image_path_iterator"])).with_suffix(file.suffix))  # for a thumbnail
            density = f' srcset="{address} 2x"' if file.suffix == ".png" else ""  # they are saved for slides
            content = f'<img src="{address}"{density} alt="{name}, which the code above saves">'
        else:
            content = f"{_LINKS[file.suffix]}, {name}"
        shown.append(f'.. raw:: html\n\n   <p class="saved"><a href="{address}">{content}</a></p>\n\n')
    return "".join(shown)


def add_links(_app: Sphinx, page: str, text: list[str]) -> None:
    """Under a lesson's introduction go the ways to run it, and the course's index numbers its lessons."""
    gallery, _, name = page.partition("/")
    if page == "course/index":
        text[0] = text[0].replace(".. toctree::\n", ".. toctree::\n   :numbered: 1\n")
    elif gallery in ("course", "beyond") and name != "index":
        links = [f":download:`Notebook <{name}.ipynb>`", f":download:`Script <{name}.py>`"]
        if gallery == "course":
            scratchpad = f"../../scratchpad.html#lesson={name}"
            links[:0] = f"`Run it <{scratchpad}>`__", f"`Step through it <{scratchpad}&step>`__"
        introduction, start, cells = _NOTE_ON_DOWNLOADS.sub("", text[0]).partition(_START_OF_A_CELL)
        text[0] = f"{introduction}\n.. rst-class:: ways-to-run\n\n{' '.join(links)}\n\n{start}{cells}"


def publish_saved_files(app: Sphinx, config: Config) -> None:
    folder = _saved_files(Path(app.srcdir))
    folder.mkdir(exist_ok=True)
    config.html_extra_path = [str(folder)]


def setup(app: Sphinx) -> None:
    app.connect("config-inited", publish_saved_files)
    app.connect("source-read", add_links)
