"""Builds the site into a folder, from a checkout in which `npm install` has run.

python -m cleargrad.viz.site.build out/site
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from ..page.bundling import document

CHECKOUT = Path(__file__).resolve().parents[2]
NODE_MODULES, DOWNLOADS = CHECKOUT / "node_modules", CHECKOUT / "build" / "site"

PAGES = {
    "index": ("cleargrad playground", "playground", ["page/stepthrough.css", "playground/playground.css"]),
    "derivatives": ("Derivatives, step by step", "derivatives", ["page/stepthrough.css"]),
    "scratchpad": ("cleargrad scratchpad", "scratchpad", []),
}
# What a page can ask for. Each is one archive, of these packages.
ARCHIVES = {
    "numpy": ["numpy", "charset_normalizer"],  # every page loads this one, and it alone may hold machine code
    "drawing": ["graphviz"],
    "algebra": ["sympy", "mpmath"],
    "progress": ["tqdm"],
}
_NOT_NEEDED = {"tests", "benchmarks", "f2py", "distutils", "include", "_pyinstaller", "_examples"}
# The worker is made from a blob, so that this holds in it too: not even a student's code can reach another host.
_POLICY = {
    "script-src": "'self' 'unsafe-inline' 'unsafe-eval'",  # Pyodide links NumPy through eval
    "connect-src": "'self' data:",
    "worker-src": "'self' blob:",
}
_MARK = ".cleargrad-site"


def build(site: Path) -> None:
    """Replace the folder `site`, which must be new, empty or an earlier build."""
    if site.exists() and any(site.iterdir()) and not (site / _MARK).exists():
        raise FileExistsError(f"{site} has other files in it. Choose a new folder.")
    if not (NODE_MODULES / "pyodide").is_dir():
        raise FileNotFoundError("the site needs its npm packages: run `npm install` in the checkout, or `make site`")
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
        files[name.replace(".mjs", ".js")] = (NODE_MODULES / "pyodide" / name).read_bytes()
    files["viz.js"] = (NODE_MODULES / "@viz-js" / "viz" / "dist" / "viz.js").read_bytes()
    files["worker.js"] = Path(__file__).with_name("worker.js").read_bytes()
    files["editor.js"] = _npx(
        "esbuild", str(Path(__file__).with_name("editor.js")), "--bundle", "--minify", "--format=esm"
    )

    shutil.rmtree(site, ignore_errors=True)
    (site / "files").mkdir(parents=True)
    (site / _MARK).touch()
    manifest = {}
    for name, content in files.items():  # named by their content, so that no browser mixes two builds
        stem, _, suffix = name.rpartition(".")
        path = f"files/{stem}.{hashlib.sha256(content).hexdigest()[:10]}.{suffix}"
        (site / path).write_bytes(content)
        manifest[name] = {"path": path, "size": len(content)}
    for name, (title, script, sheets) in PAGES.items():
        page = document(
            title, f"site/{script}.js", [*sheets, "site/site.css"], {"files": manifest, "runtime": _runtime()}, _POLICY
        )
        (site / f"{name}.html").write_text(page, encoding="utf-8")
    (site / "licences.txt").write_text(_licences(libraries), encoding="utf-8")


def _runtime() -> dict[str, str]:
    """Which Python and which platform Pyodide is."""
    return json.loads((NODE_MODULES / "pyodide" / "pyodide-lock.json").read_bytes())["info"]


def _libraries() -> Path:
    """A folder with each of the ARCHIVES, and Python's own library. It is kept for the next build."""
    version = json.loads((NODE_MODULES / "pyodide" / "package.json").read_bytes())["version"]
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:10]
    if (kept := DOWNLOADS / f"pyodide-{version}-{recipe}").is_dir():
        return kept
    shutil.rmtree(DOWNLOADS, ignore_errors=True)
    runtime, wheels, unpacked = _runtime(), DOWNLOADS / "wheels", DOWNLOADS / "unpacked"
    target = "--python-version", runtime["python"], "--platform", f"pyemscripten_{runtime['abi_version']}_wasm32"
    packages = [package for names in ARCHIVES.values() for package in names]
    download = sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", "--dest", str(wheels)
    subprocess.run([*download, *target, *packages], check=True)
    for archive, names in ARCHIVES.items():
        for wheel in (wheel for name in names for wheel in wheels.glob(f"{name}-*.whl")):
            with zipfile.ZipFile(wheel) as contents:
                wanted = [
                    name
                    for name in contents.namelist()
                    if _NOT_NEEDED.isdisjoint(name.split("/")) and not name.endswith((".pyi", ".a"))
                ]
                contents.extractall(unpacked / archive, wanted)
    shutil.unpack_archive(NODE_MODULES / "pyodide" / "python_stdlib.zip", unpacked / "stdlib")
    _precompile(unpacked)
    for folder in list(unpacked.iterdir()):
        _zipped(folder)
    shutil.rmtree(wheels)
    return unpacked.rename(kept)


def _precompile(folder: Path) -> None:
    """In a browser, compiling Python is half the time to start. So the site has bytecode, from Pyodide's own Python."""
    subprocess.run(["node", Path(__file__).with_name("precompile.js"), folder], check=True)


def _zipped(folder: Path) -> Path:
    """With no dates in it, so that the same files give the same archive."""
    with zipfile.ZipFile(path := folder.with_suffix(".zip"), "w") as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.writestr(
                zipfile.ZipInfo(file.relative_to(folder).as_posix()), file.read_bytes(), zipfile.ZIP_DEFLATED
            )
    return path


def _npx(*command: str) -> bytes:
    return subprocess.run(
        [shutil.which("npx") or "npx", "--no", "--", *command], cwd=CHECKOUT, stdout=subprocess.PIPE, check=True
    ).stdout


def _licences(libraries: Path) -> str:
    """Of all that the site hands out."""
    texts = [
        CHECKOUT / "LICENSE",
        *(path for path in sorted(libraries.glob("*/*.dist-info/**/LICEN*")) if path.is_file()),
    ]
    texts += [
        path
        for scope in ("@codemirror/*", "@lezer/*", "codemirror")
        for path in sorted(NODE_MODULES.glob(f"{scope}/LICENSE"))
    ]
    others = (
        "Pyodide is under the Mozilla Public License 2.0 (https://github.com/pyodide/pyodide).\n"
        "Python is under the PSF License (https://docs.python.org/3/license.html).\n"
        "Viz.js is under the MIT licence (https://github.com/mdaines/viz-js). It holds Graphviz, under the Eclipse\n"
        "Public License, and Expat, under the MIT licence.\n"
    )
    names = [
        "cleargrad",
        *(next((part for part in path.parts if part.endswith(".dist-info")), path.parent.name) for path in texts[1:]),
    ]
    return others + "".join(
        f"\n==== {name.removesuffix('.dist-info')} ====\n\n{path.read_text(encoding='utf-8')}"
        for name, path in zip(names, texts)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build cleargrad's static site.")
    parser.add_argument("folder", type=Path)
    try:
        build(folder := parser.parse_args().folder)
    except (OSError, subprocess.CalledProcessError) as error:
        parser.exit(1, f"{error}\n")
    print(f"Built {folder}. To try it: python -m http.server --bind 127.0.0.1 --directory {folder}")
