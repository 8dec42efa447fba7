"""Builds the site into a folder, from a checkout in which `npm install` and `make manual` have run.

    python -m cleargrad.viz.site.build out/site

The folder gets an HTML file for each page, and under files/ all that those may load: Pyodide, Viz.js, the editor, and
zip archives of Python bytecode. A page loads an archive only when a request first needs it. Under manual/ go the
course and the manual, as Sphinx has built them from docs/sphinx/conf.py.
"""

import argparse
import ast
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from ..page.bundling import document

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
NODE_MODULES, DOWNLOADS = CHECKOUT / "node_modules", CHECKOUT / "build" / "site"
PYODIDE = NODE_MODULES / "pyodide"
MANUAL = CHECKOUT / "build" / "manual" / "html"

# Each page has a title, a script and its style sheets.
PAGES = {
    "index": ("cleargrad playground", "playground", ["page/stepthrough.css", "playground/playground.css"]),
    "derivatives": ("Derivatives, step by step", "derivatives", ["page/stepthrough.css"]),
    "scratchpad": ("cleargrad scratchpad", "scratchpad", []),
}
# The archives that a page can ask for, each with the packages in it.
ARCHIVES = {
    "numpy": ["numpy", "charset_normalizer"],  # every page loads this one, and it alone may hold machine code
    "drawing": ["graphviz"],
    "algebra": ["sympy", "mpmath"],
    "progress": ["tqdm"],
}
_NOT_NEEDED = {"tests", "benchmarks", "f2py", "distutils", "include", "_pyinstaller", "_examples"}
# The worker is made from a blob and so inherits this policy. Not even a student's code can reach another host.
_POLICY = {
    "script-src": "'self' 'unsafe-inline' 'unsafe-eval'",  # Pyodide links NumPy through eval
    "connect-src": "'self' data:",
    "worker-src": "'self' blob:",
}
_MARK = ".cleargrad-site"  # this file shows that a folder is an earlier build, and may be replaced


def build(site: Path) -> None:
    """Replace the folder `site`, which must be new, empty or an earlier build."""
    if site.exists() and any(site.iterdir()) and not (site / _MARK).exists():
        raise FileExistsError(f"{site} has other files in it. Choose a new folder.")
    if not PYODIDE.is_dir():
        raise FileNotFoundError("the site needs its npm packages: run `npm install` in the checkout, or `make site`")
    if not (MANUAL / "index.html").is_file():
        raise FileNotFoundError("the site needs its manual: run `make manual` in the checkout, or `make site`")
    libraries = _libraries()
    with tempfile.TemporaryDirectory() as scratch:
        sources = Path(scratch) / "cleargrad"
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(CHECKOUT / "api", sources / "cleargrad", ignore=ignored)
        for folder in "engine", "nn", "viz":
            shutil.copytree(CHECKOUT / folder, sources / "cleargrad" / folder, ignore=ignored)
        _precompile(sources.parent)
        files = {"cleargrad.zip": _zipped(sources).read_bytes()}
    files |= {path.name: path.read_bytes() for path in libraries.glob("*.zip")}
    # Not every host knows that a .mjs file is JavaScript.
    for name in "pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm":
        files[name.replace(".mjs", ".js")] = (PYODIDE / name).read_bytes()
    files["viz.js"] = (NODE_MODULES / "@viz-js" / "viz" / "dist" / "viz.js").read_bytes()
    files["worker.js"] = (HERE / "worker.js").read_bytes()
    esbuild = shutil.which("npx") or "npx", "--no", "--", "esbuild", "--bundle", "--minify", "--format=esm"
    files["editor.js"] = subprocess.check_output([*esbuild, HERE / "editor.js"], cwd=CHECKOUT)

    shutil.rmtree(site, ignore_errors=True)
    (site / "files").mkdir(parents=True)
    (site / _MARK).touch()
    (site / ".nojekyll").touch()  # or else GitHub Pages would leave out the manual's folders that start with _
    shutil.copytree(MANUAL, site / "manual")
    manifest = {}
    for name, content in files.items():  # named by their content, so that no browser mixes two builds
        stem, _, suffix = name.rpartition(".")
        path = f"files/{stem}.{hashlib.sha256(content).hexdigest()[:10]}.{suffix}"
        (site / path).write_bytes(content)
        manifest[name] = {"path": path, "size": len(content)}
    data = {"files": manifest, "runtime": _runtime()}
    for name, (title, script, sheets) in PAGES.items():
        own_data = {"lessons": _lessons()} if name == "scratchpad" else {}
        page = document(title, f"site/{script}.js", [*sheets, "site/site.css"], data | own_data, _POLICY)
        (site / f"{name}.html").write_text(page, encoding="utf-8")
    (site / "licences.txt").write_text(_licences(libraries), encoding="utf-8")


def _lessons() -> list[dict[str, str]]:
    """The name, the title and the code of each lesson of the course, in order."""
    lessons = []
    for number, path in enumerate(sorted(CHECKOUT.glob("demos/*.py")), 1):
        code = path.read_text(encoding="utf-8")
        title = (ast.get_docstring(ast.parse(code)) or path.stem).splitlines()[0]
        lessons.append({"name": path.stem, "title": f"{number}. {title}", "code": code})
    return lessons


def _runtime() -> dict[str, str]:
    """The versions of Python and of the platform that Pyodide was built for."""
    return json.loads((PYODIDE / "pyodide-lock.json").read_bytes())["info"]


def _libraries() -> Path:
    """A folder with each of the ARCHIVES, and Python's own library. It is kept until Pyodide or this file changes."""
    version = json.loads((PYODIDE / "package.json").read_bytes())["version"]
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:10]
    kept = DOWNLOADS / f"pyodide-{version}-{recipe}"
    if kept.is_dir():
        return kept
    shutil.rmtree(DOWNLOADS, ignore_errors=True)
    runtime, wheels, unpacked = _runtime(), DOWNLOADS / "wheels", DOWNLOADS / "unpacked"
    target = "--python-version", runtime["python"], "--platform", f"pyemscripten_{runtime['abi_version']}_wasm32"
    packages = [package for names in ARCHIVES.values() for package in names]
    download = sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", "--dest", str(wheels)
    subprocess.run([*download, *target, *packages], check=True)
    for archive, names in ARCHIVES.items():
        for name in names:
            for wheel in wheels.glob(f"{name}-*.whl"):
                with zipfile.ZipFile(wheel) as contents:
                    contents.extractall(unpacked / archive, [path for path in contents.namelist() if _is_needed(path)])
    shutil.unpack_archive(PYODIDE / "python_stdlib.zip", unpacked / "stdlib")
    _precompile(unpacked)
    for folder in list(unpacked.iterdir()):
        _zipped(folder)
    shutil.rmtree(wheels)
    return unpacked.rename(kept)


def _is_needed(path: str) -> bool:
    return _NOT_NEEDED.isdisjoint(path.split("/")) and not path.endswith((".pyi", ".a"))


def _precompile(folder: Path) -> None:
    """Replace each Python file with Pyodide's bytecode for it, which halves the time that a page takes to start."""
    subprocess.run(["node", HERE / "precompile.js", folder], check=True)


def _zipped(folder: Path) -> Path:
    """Write an archive beside the folder. It has no dates in it, so the same files always give the same archive."""
    path = folder.with_suffix(".zip")
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            entry = zipfile.ZipInfo(file.relative_to(folder).as_posix())
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return path


def _licences(libraries: Path) -> str:
    """The licences of everything that the site hands out, as one text."""
    licences = [("cleargrad", CHECKOUT / "LICENSE")]
    for package in sorted(libraries.glob("*/*.dist-info")):
        licences += [(package.stem, path) for path in sorted(package.rglob("LICEN*")) if path.is_file()]
    for scope in "@codemirror/*", "@lezer/*", "codemirror":
        licences += [(path.parent.name, path) for path in sorted(NODE_MODULES.glob(f"{scope}/LICENSE"))]
    others = (
        "Pyodide is under the Mozilla Public License 2.0 (https://github.com/pyodide/pyodide).\n"
        "Python is under the PSF License (https://docs.python.org/3/license.html).\n"
        "Viz.js is under the MIT licence (https://github.com/mdaines/viz-js). It holds Graphviz, under the Eclipse\n"
        "Public License, and Expat, under the MIT licence.\n"
        "The manual's scripts and styles are from Sphinx and Sphinx-Gallery, under BSD licences, and from Furo, under\n"
        "the MIT licence.\n"
        "The penguins are by Kristen Gorman, Allison Horst and Alison Hill (CC0). The handwritten digits are by\n"
        "E. Alpaydin and C. Kaynak, from the UCI Machine Learning Repository (CC BY 4.0).\n"
    )
    return others + "".join(f"\n==== {name} ====\n\n{path.read_text(encoding='utf-8')}" for name, path in licences)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build cleargrad's static site.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    try:
        build(folder)
    except (OSError, subprocess.CalledProcessError) as error:
        parser.exit(1, f"{error}\n")
    print(f"Built {folder}. To try it: python -m http.server --bind 127.0.0.1 --directory {folder}")
