PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test stress lint bench

demo: .venv/.base
	$(BIN)/fastclust demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

# Fresh cases for each property, with bounds checking.
EXAMPLES ?= 3500
stress: .venv/.dev
	NUMBA_BOUNDSCHECK=1 EXAMPLES=$(EXAMPLES) $(BIN)/pytest -q -n auto -m hypothesis tests

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench DATA=folder
bench: .venv/.bench
	$(BIN)/python -m bench $(if $(DATA),--data "$(DATA)")

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
