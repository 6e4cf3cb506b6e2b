PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint mutants bench screenshots

run: .venv/.run  ## Open the start screen, or MODEL=file.onnx
	@$(BIN)/graphedit $(if $(MODEL),"$(MODEL)")

test: .venv/.dev
	$(BIN)/pytest -q

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

mutants: .venv/.dev  ## Not part of CI. See docs/testing.md for ARGS
	$(BIN)/python tests/mutants/run.py $(ARGS)

bench: .venv/.run
	$(BIN)/pip install -q -c constraints.txt -e '.[bench]'
	$(BIN)/python benchmarks/run.py $(MODELS)

screenshots: .venv/.run
	$(BIN)/python docs/screenshots.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "graphedit needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.run
