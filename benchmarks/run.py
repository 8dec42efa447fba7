"""Races cleargrad against its peers, and writes the table and the chart to out/.

python benchmarks/run.py [suite ...]
"""

import argparse
import importlib
import importlib.metadata
import pickle
import platform
import subprocess
import sys
from pathlib import Path

from timing import Result

SUITES = [
    "eager", "networks", "branches", "pendulum", "loops", "calculus", "overheads", "cold", "gpt", "embedding",
    "regression", "optimizers",
]  # fmt: skip
PROCESSES = {
    "networks": 3,
    "calculus": 2,
    "gpt": 3,
}  # in some processes JAX runs these at half its speed, from start to end
OUT = Path(__file__).parent.parent / "out"


def shown(figure: float, unit: str) -> str:
    """A time or a size, to three figures."""
    scales = [(1e6, "MB")] if unit == "B" else [(1, "s"), (1e-3, "ms"), (1e-6, "µs")]
    figure = float(f"{figure:.3g}")  # first, so that 999.7 ms is 1 s
    scale, name = next((pair for pair in scales if figure >= pair[0]), scales[-1])
    return f"{figure / scale:.3g} {name}"


def times(ratio: float) -> str:
    """A ratio, to three figures."""
    return f"{float(f'{ratio:.3g}'):,g}x"


def table_row(result: Result) -> str:
    """One line of Markdown."""
    (_, ours), *others = result.figures.items()
    peers = ", ".join(
        f"{name} {shown(figure, result.unit)}" for name, figure in sorted(others, key=lambda pair: pair[1])
    )
    return "| " + " | ".join([result.workload, shown(ours, result.unit), peers, f"**{times(result.ratio)}**"]) + " |"


def shortfalls(results: list[Result]) -> list[str]:
    """A line for each target that is not reached."""
    return [
        f"{result.workload}: {times(result.ratio)}, short of its {kind} of {times(target)}"
        for result in results
        for kind, target in (("must", result.must), ("aim", result.aim))
        if target and result.ratio < target
    ]


def variants_table(results: list[Result]) -> list[str]:
    """cleargrad with fewer threads or narrower vectors, against the same rivals at their best."""
    results = [result for result in results if result.also]
    if not results:
        return []
    lines = ["", "| Workload | " + " | ".join(results[0].also) + " |", "|---" * (1 + len(results[0].also)) + "|"]
    for result in results:
        cells = [f"{shown(time, 's')}, {result.figures[result.rival] / time:.2g}x" for time in result.also.values()]
        lines.append("| " + " | ".join([result.workload, *cells]) + " |")
    return lines


def first_results_table(results: list[Result]) -> list[str]:
    """The first call of each, which compiles."""
    lines = ["", "| Workload | Time to the first result |", "|---|---|"]
    for result in results:
        cells = ", ".join(f"{name} {shown(seconds, 's')}" for name, seconds in result.first.items())
        lines += [f"| {result.workload} | {cells} |"] * bool(cells)
    return lines if len(lines) > 3 else []


def chart(results: list[Result], path: Path) -> None:
    """A bar for each ratio, from the line where the two sides tie."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 1.2 + 0.32 * len(results)), layout="constrained")
    axes = figure.subplots()
    for row, result in enumerate(results):
        axes.barh(row, result.ratio - 1, left=1, color="#0072b2" if result.ratio >= 1 else "#d55e00")
        end = max(result.ratio, 1)
        axes.annotate(
            f"{times(result.ratio)} {result.rival}", (end, row), (6, 0), textcoords="offset points", va="center"
        )
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set(xscale="log", xlabel="how many times better than the best peer", ylim=(len(results) - 0.4, -0.6))
    axes.set_xlim(right=60 * max(result.ratio for result in results))
    axes.set_yticks(range(len(results)), [result.workload for result in results])
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def measure(suite: str) -> list[Result]:
    """Run a suite in new processes, where no other's imports slow the garbage collector. Each side's best counts."""
    command = [sys.executable, __file__, "--inside", suite]
    results, *reruns = (pickle.loads(subprocess.check_output(command)) for _ in range(PROCESSES.get(suite, 1)))
    for rerun in reruns:
        for result, again in zip(results, rerun):
            for best, figures in zip(
                (result.figures, result.also, result.first), (again.figures, again.also, again.first)
            ):
                best.update({name: min(best[name], figure) for name, figure in figures.items()})
    return results


def main() -> None:
    """Print each suite's rows as they come."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=", ".join(SUITES))
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        sys.stdout.buffer.write(pickle.dumps(list(importlib.import_module(arguments.suites[0]).results())))
        return

    packages = ["numpy", "llvmlite", "jax", "torch", "casadi", "drjit", "autograd", "scikit-learn", "micrograd"]
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    lines = [f"Python {platform.python_version()} on {platform.machine()}; {versions}", ""]
    lines += ["| Workload | cleargrad | Peers | Ratio |", "|---|---|---|---|"]
    print("\n".join(lines), flush=True)
    results = []
    for suite in arguments.suites:
        for result in measure(suite):
            results.append(result)
            lines.append(table_row(result))
            print(lines[-1], flush=True)
    more = variants_table(results) + first_results_table(results)
    print("\n".join([*more, "", *shortfalls(results)]))

    OUT.mkdir(exist_ok=True)
    (OUT / "benchmark.md").write_text("\n".join(lines + more) + "\n", encoding="utf-8")
    chart(results, OUT / "benchmark.png")


if __name__ == "__main__":
    main()
