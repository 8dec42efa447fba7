import subprocess
import sys


def test_importing_loads_none_of_the_slow_libraries():
    slow = {"llvmlite", "matplotlib", "graphviz", "tqdm", "sympy", "anywidget", "http.server"}
    script = f"import sys, cleargrad; print(sorted({slow} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
