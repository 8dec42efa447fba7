# Each target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test quick lint bench images manual site

demo: $(VENV)/has-cleargrad
	$(BIN)/python demos/penguins.py

test: $(VENV)/has-test
	$(BIN)/pytest -n auto

# The lesson, the ops, explanations, modules and training: under a minute on two cores.
quick: $(VENV)/has-test
	$(BIN)/pytest -n auto tests/test_layout.py tests/engine/test_*.py tests/engine/core tests/engine/ops tests/engine/data \
		tests/engine/calculus tests/engine/explain tests/nn/test_modules.py tests/nn/training

# mypy and import-linter cannot follow pyproject.toml's mapping of folders to packages, but they follow links.
lint: $(VENV)/has-test node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/types && mkdir -p build/types/cleargrad
	cd build/types/cleargrad && ln -s ../../../api/*.py ../../../api/datasets ../../../engine ../../../nn ../../../viz .
	$(BIN)/mypy -p cleargrad
	PYTHONPATH=build/types $(BIN)/lint-imports --no-cache
	npx biome check
	npx tsc

bench: $(VENV)/has-bench
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/playground.py
	$(BIN)/python benchmarks/replay.py

# The docs' pictures. Those of pages need Chromium on PATH.
images: $(VENV)/has-test site
	$(BIN)/python docs/make_images.py

node_modules: package.json
	npm install --no-audit --no-fund --silent
	touch $@

# The course and the manual, in build/manual/html. Each lesson is run afresh, since the engine may have changed.
manual: $(VENV)/has-site
	rm -rf build/manual && mkdir -p build/manual/source
	$(BIN)/python -B -m sphinx --quiet --fail-on-warning --conf-dir docs/sphinx --doctree-dir build/manual/doctrees \
		build/manual/source build/manual/html

# The static site, in out/site. It needs Node.js and npm.
site: manual node_modules
	$(BIN)/python -m cleargrad.viz.site.build out/site

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-cleargrad: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
