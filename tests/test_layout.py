"""The shape of the source: what import-linter's contracts in pyproject.toml do not say."""

import ast
from typing import NamedTuple

import pytest

LESSON = ["value.py", "rules.py", "backward.py"]


class Import(NamedTuple):
    module: str
    target: str
    inside: str  # the function that it stands in, as `Class.method`


def module_name(path, root):
    parts = path.relative_to(root).with_suffix("").parts
    return ".".join(("cleargrad", *parts[parts[0] == "api" :])).removesuffix(".__init__")


def imports_in(node, inside=""):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            yield child, inside
        elif isinstance(child, ast.FunctionDef):
            yield from imports_in(child, inside or f"{getattr(node, 'name', '')}.{child.name}")
        else:
            yield from imports_in(child, inside)


@pytest.fixture(scope="module")
def sources(root):
    return {
        module_name(path, root): path for top in ("api", "engine", "nn", "viz") for path in root.glob(f"{top}/**/*.py")
    }


@pytest.fixture(scope="module")
def imports(sources):
    found = []
    for module, path in sources.items():
        package = module.split(".")[: None if path.stem == "__init__" else -1]
        for statement, inside in imports_in(ast.parse(path.read_text(encoding="utf-8"))):
            level, stem = getattr(statement, "level", 0), getattr(statement, "module", None)
            base = ".".join(package[: len(package) + 1 - level] * bool(level) + [stem] * bool(stem))
            for alias in statement.names:
                is_a_module = not base or f"{base}.{alias.name}" in sources
                found.append(Import(module, f"{base}.{alias.name}".lstrip(".") if is_a_module else base, inside))
    return found


def test_the_engine_shows_three_files_and_they_are_short(root):
    assert {path.name for path in root.glob("engine/*.py")} == {"__init__.py", *LESSON}
    assert sum(len((root / "engine" / name).read_text(encoding="utf-8").splitlines()) for name in LESSON) <= 400


def test_only_methods_of_value_import_inside_a_function(imports):
    places = {(found.module, found.inside.partition(".")[0]) for found in imports if found.inside}
    assert places == {("cleargrad.engine.value", "Value")}


def test_the_lesson_imports_one_folder(imports):
    lesson = {f"cleargrad.engine.{name.removesuffix('.py')}" for name in LESSON}
    targets = {found.target for found in imports if found.module in lesson and found.target.startswith("cleargrad")}
    beyond = {target for target in targets - lesson if not target.startswith("cleargrad.engine.core.")}
    assert beyond == {"cleargrad.engine.explain.steps"}  # inside Value.backward_steps


@pytest.mark.parametrize(
    "lower, higher",
    [
        ("nn.saving", "engine.compiler"),
        *(("engine.compiler.ir", f"engine.compiler.{part}") for part in ("trace", "native", "arrays")),
        ("engine.compiler.native", "engine.compiler.arrays"),
        ("engine.compiler.arrays", "engine.compiler.native"),
    ],
)
def test_imports_run_one_way(imports, lower, higher):
    targets = {found.target for found in imports if found.module.startswith(f"cleargrad.{lower}")}
    assert targets and not [target for target in targets if target.startswith(f"cleargrad.{higher}")]


def test_nothing_reads_opcodes(imports, sources):
    assert not {"dis", "opcode"} & {found.target for found in imports}
    assert not [path for path in sources.values() if "co_code" in path.read_text(encoding="utf-8")]


def test_the_tests_mirror_the_source_and_do_not_import_each_other(root, sources):
    for path in sources.values():
        assert any((root / "tests" / path.parent.relative_to(root)).glob("**/test_*.py")), path
    ours = {path.stem for path in root.glob("tests/**/*.py")}
    for path in root.glob("tests/**/*.py"):
        for statement, _ in imports_in(ast.parse(path.read_text(encoding="utf-8"))):
            assert (getattr(statement, "module", None) or statement.names[0].name) not in ours, path
