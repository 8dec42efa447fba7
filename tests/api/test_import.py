import subprocess
import sys


def test_importing_loads_neither_llvm_nor_matplotlib():
    script = "import sys, cleargrad; print(sorted({'llvmlite', 'matplotlib', 'graphviz', 'tqdm'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
