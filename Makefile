PYTHON ?= python3
BIN := .venv/bin
COMMA := ,
# Without Python's cache, every process of the tests would compile what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-cluster compiled lint bench

demo: .venv/has-base
	$(BIN)/spamloop simulate

test: .venv/has-test compiled
	$(BIN)/pytest -q -n 2 --dist worksteal

test-cluster: .venv/has-test .venv/has-postgres .venv/has-nats .venv/jasmin/installed compiled
	$(BIN)/pytest -q -n 2 --dist worksteal -m cluster

# Fills numba's cache, so that no process of the tests compiles for itself.
compiled: .venv/has-test
	$(BIN)/python -m tests.warmed_up

lint: .venv/has-lint .venv/has-postgres .venv/has-nats .venv/has-notify
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench+test+postgres+nats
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

# An extra of pyproject.toml, or several joined by +.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$(subst +,$(COMMA),$*)]"
	@touch $@ $(addprefix .venv/has-,base $(subst +, ,$*))
