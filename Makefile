PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-cluster lint bench

demo: .venv/has-base
	$(BIN)/spamloop simulate

test: .venv/has-test
	$(BIN)/pytest -q -n 2

test-cluster: .venv/has-test .venv/has-postgres .venv/has-nats .venv/jasmin/installed
	$(BIN)/pytest -q -m cluster

lint: .venv/has-lint .venv/has-postgres .venv/has-nats .venv/has-notify
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "spamloop needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# Jasmin pins versions that conflict with ours.
.venv/jasmin/installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/jasmin
	PIP_CONSTRAINT= .venv/jasmin/bin/pip install -q --no-compile jasmin==0.11.1
	@touch $@

.venv/has-base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	@touch $@ .venv/has-base
