// For build.py, under Node: replaces each Python file in the folders of a folder with Pyodide's bytecode for it.

import { loadPyodide } from "pyodide";

const pyodide = await loadPyodide();
pyodide.mountNodeFS("/mounted", /** @type {any} */ (globalThis).process.argv[2]);
pyodide.runPython(`
import py_compile, site, warnings
from pathlib import Path

warnings.simplefilter("ignore")
for folder in Path("/mounted").iterdir():
    # Tracebacks show these names, and cleargrad tells a library's code from a user's by them.
    home = Path(site.getsitepackages()[0])
    home = home.parent if folder.name == "stdlib" else home
    for source in list(folder.rglob("*.py")):
        name, mode = home / source.relative_to(folder), py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(source, source.with_suffix(".pyc"), str(name), doraise=True, invalidation_mode=mode)
        source.unlink()
`);
