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
bench: .venv/.bench .venv/superkmeans/.installed
	$(BIN)/python -m bench $(if $(DATA),--data "$(DATA)")

# This peer's wheels stop at Python 3.13. Without one, the benchmarks skip it.
PEER_PYTHON ?= python3.13
.venv/superkmeans/.installed: | $(BIN)/python
	-$(PEER_PYTHON) -m venv $(@D) && $(@D)/bin/pip install -q --only-binary :all: superkmeans && touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
