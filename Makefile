PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-all lint docs bench

demo: .venv/.core
	$(BIN)/mofn demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

test-all: test test-slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# make bench DATA=folder; docs/benchmarks.md says what the folder holds.
bench: .venv/.bench
	$(BIN)/python benchmarks/run_all.py $(DATA)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
