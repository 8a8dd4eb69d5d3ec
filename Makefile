# Every target sets up what it needs, inside the checkout. ARGS goes to the tool that it runs.

PYTHON ?= python3
BIN := .venv/bin
RUN := $(BIN)/python tools/with_driver.py
NPM := npm --silent --prefix player
SOURCES := wgconv tests tools

.PHONY: demo test test-adapters lint format bench regenerate setup clean

demo: .venv/library
	@$(RUN) python tools/demo.py $(ARGS)

test: .venv/tools
	$(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

test-adapters: .venv/tools
	$(RUN) --each-adapter pytest $(ARGS)

lint: .venv/tools player/node_modules
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run lint
	@$(NPM) run current || { echo "wgconv.js is out of date: run make regenerate"; exit 1; }

format: .venv/tools player/node_modules
	$(BIN)/ruff check --fix-only $(SOURCES)
	$(BIN)/ruff format $(SOURCES)
	$(NPM) run format

bench: .venv/tools
	$(BIN)/pip install --quiet --group bench
	$(RUN) python tools/bench.py $(ARGS)

regenerate: .venv/library player/node_modules
	$(BIN)/python tools/regenerate.py
	$(BIN)/python tools/supported.py
	$(NPM) run build

setup: .venv/tools

clean:
	rm -rf .venv .vulkan build dist player/node_modules

.venv/library: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("wgconv needs Python 3.11 or later: name one with make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check "pip>=25.1"
	$(BIN)/pip install --quiet --editable ".[onnx,pictures]"
	@touch $@

.venv/tools: .venv/library
	$(BIN)/pip install --quiet --group dev
	@touch $@

player/node_modules: player/package-lock.json
	$(NPM) ci --ignore-scripts
	@touch $@
