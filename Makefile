PYTHON ?= python3
BIN := .venv/bin
# Tests often wait for a server, so there are more workers than cores. A file's tests may share a server, and stay together.
WORKERS ?= 4
PYTEST = $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

.PHONY: install run demo test test-python test-slow test-system test-live lint schema constraints benchmark

install: .venv/installed

# A failed start leaves no interpreter behind, so that a second try with another PYTHON takes effect.
$(BIN)/python:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("aftercall needs Python 3.11 to 3.14. Name one, as in: make install PYTHON=python3.13")'
	$(PYTHON) -m venv .venv || { rm -f $(BIN)/python*; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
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

# The two run side by side, since checking types uses only one core.
test: install
	$(MAKE) --no-print-directory --jobs 2 lint test-python

test-python: install
	$(PYTEST) -m "not slow and not system"

# Crashes, outages, upgrades, server mode and large stores. These too need only Python.
test-slow: WORKERS = 8
test-slow: install
	$(PYTEST) -m "slow and not system"

# These need Chromium, Node, nginx, ZooKeeper and openssl, which .ci/run installs on Debian.
test-system: install
	$(PYTEST) -m system

# Each part runs when its setting is given: a ClickHouse server, a judge, Slack, a platform or Compose. See docs/testing.md.
test-live: install
	$(BIN)/python -m tests.live

# Takes about two hours. `make benchmark ONLY="peers pages"` runs some.
benchmark: install
	$(BIN)/python -m benchmarks $(ONLY)

# Rewrites the committed schema after a change to the API.
schema: install
	$(BIN)/python -c 'from aftercall.graphql.schema import schema; print(schema)' > docs/schema.graphql

# Pins the newest versions that suit every supported Python. `make constraints UPGRADE=` only adds what is missing.
UPGRADE ?= --upgrade
constraints: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 $(UPGRADE) \
		--quiet --no-annotate --custom-compile-command "make constraints" --output-file constraints.txt
