# Every target sets up what it needs, inside the checkout. ARGS goes to the tool that it runs.

PYTHON ?= python3
BIN := .venv/bin
RUN := $(BIN)/python tools/with_driver.py
SOURCES := wgconv tests tools

.PHONY: demo test test-adapters lint format bench regenerate setup clean

demo: .venv/library
	@$(RUN) python tools/demo.py $(ARGS)

test: .venv/tools
	$(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

test-adapters: .venv/tools
	$(RUN) --each-adapter pytest $(ARGS)

lint: .venv/tools
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/tools
	$(BIN)/ruff check --fix-only $(SOURCES)
	$(BIN)/ruff format $(SOURCES)

bench: .venv/tools
	$(BIN)/pip install --quiet --group bench
	$(RUN) python tools/bench.py $(ARGS)

regenerate: .venv/library
	$(BIN)/python tools/regenerate.py

setup: .venv/tools

clean:
	rm -rf .venv .vulkan build dist

.venv/library: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("wgconv needs Python 3.11 or later: name one with make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check "pip>=25.1"
	$(BIN)/pip install --quiet --editable ".[onnx,pictures]"
	@touch $@

.venv/tools: .venv/library
	$(BIN)/pip install --quiet --group dev
	@touch $@
