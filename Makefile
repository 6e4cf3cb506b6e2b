ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
EXE := .exe
else
PYTHON ?= python3
SCRIPTS := bin
endif
BIN := .venv/$(SCRIPTS)
LOWEST := .venv/lowest/$(SCRIPTS)

.PHONY: run test test-lowest test-tosa lint mutants bench screenshots docs

run: .venv/.run  ## Open the start screen, or MODEL=file.onnx
	@$(BIN)/graphedit $(if $(MODEL),"$(MODEL)")

test: .venv/.dev
	$(BIN)/pytest -q

test-lowest: | $(BIN)/pip$(EXE)  ## With the oldest versions that pyproject.toml allows. Not part of CI
	$(BIN)/python -m venv .venv/lowest
	$(BIN)/python tests/floors.py > .venv/lowest/floors.txt
	$(LOWEST)/pip install -q -c .venv/lowest/floors.txt -e ".[dev]"
	$(LOWEST)/pytest -q $(ARGS)

test-tosa: .venv/.dev  ## Not part of CI. It adds the TOSA compiler to .venv, and runs it for real
	$(BIN)/pip install -q -c constraints.txt -e '.[tosa]'
	$(BIN)/pip install -q --no-deps tosa-tools
	$(BIN)/pytest -q tests/targets/test_tosa_compiler.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

mutants: .venv/.dev  ## Not part of CI. See docs/testing.md for ARGS
	$(BIN)/python tests/mutants/run.py $(ARGS)

bench: .venv/.run
	$(BIN)/pip install -q -c constraints.txt -e ".[bench]"
	$(BIN)/python benchmarks/run.py $(MODELS)

docs: .venv/.run  ## Write again what follows from the passes: samples, stored proofs, their pages
	$(BIN)/python -m graphedit.samples.catalogue
	$(BIN)/python -m graphedit.session.proof.stored
	$(BIN)/python docs/pass_pages.py

screenshots: .venv/.run
	$(BIN)/python docs/screenshots.py

$(BIN)/pip$(EXE):
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'graphedit needs Python 3.11 or later: try make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip$(EXE)
	$(BIN)/pip install -q -c constraints.txt -e .
	@echo done> $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip$(EXE)
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	@echo done> $@
	@echo done> .venv/.run
