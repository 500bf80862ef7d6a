PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run demo test lint schema benchmark

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

run: install
	$(BIN)/aftercall serve

demo: install
	$(BIN)/aftercall demo

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest

# Takes about an hour. `make benchmark ONLY="peers pages"` runs some.
benchmark: install
	$(BIN)/python -m benchmarks $(ONLY)

# Rewrites the committed schema after a change to the API.
schema: install
	$(BIN)/python -c 'from aftercall.graphql.schema import schema; print(schema)' > docs/schema.graphql
