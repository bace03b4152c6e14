PYTHON ?= python3
BIN := .venv/bin

.PHONY: validate test lint bench snapshots docs prices

validate: .venv/installed
	$(BIN)/distil validate

test: .venv/installed
	$(BIN)/pytest -q -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

snapshots: .venv/installed
	$(BIN)/pytest -q tests/snapshots --snapshot-update

docs: .venv/installed
	$(BIN)/python docs/generate.py

prices: .venv/installed
	$(BIN)/python -m tests.provider.copy_prices

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
