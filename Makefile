PYTHON ?= python3
BIN := .venv/bin
COMMA := ,
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
LOWEST := .venv/lowest/bin/uv pip install -q --python .venv/lowest
# Without Python's cache, every process of the tests would compile what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-cluster test-lowest compiled lint bench

demo: .venv/has-base
	$(BIN)/spamloop simulate

test: .venv/has-test compiled
	$(BIN)/pytest -q -n 2 --dist worksteal

test-cluster: .venv/has-test .venv/has-postgres .venv/has-nats .venv/jasmin/installed \
		.venv/kannel/installed .venv/smsc/installed compiled
	$(BIN)/pytest -q -n 2 --dist worksteal -m 'cluster or slow'

# The quick tests, or TESTS="...", on the lowest versions that pyproject.toml allows.
test-lowest: .venv/lowest/installed
	.venv/lowest/bin/python -m tests.warmed_up
	.venv/lowest/bin/pytest -q -n 2 --dist worksteal $(TESTS)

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

# Debian's package is unpacked, not installed: installing it would start a Kannel service.
.venv/kannel/installed: | $(BIN)/python
	mkdir -p $(@D)
	cd $(@D) && rm -f kannel_*.deb && apt-get download -qq kannel && dpkg-deb -x kannel_*.deb .
	! ldd $(@D)/usr/sbin/bearerbox | grep -q 'not found' || \
		$(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get satisfy -y -qq \
		--no-install-recommends "$$(dpkg-deb -f $(@D)/kannel_*.deb Depends)"
	@touch $@

.venv/smsc/installed: | $(BIN)/python
	npm install --silent --ignore-scripts --prefix $(@D) smpp@0.5.1
	@touch $@

# pip cannot choose the lowest versions. The tools of the tests may be recent.
.venv/lowest/installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --clear .venv/lowest
	.venv/lowest/bin/pip install -q uv
	$(LOWEST) --resolution lowest-direct --only-binary :all: -e ".[postgres,nats,notify]"
	$(LOWEST) -e ".[test]"
	@touch $@

.venv/has-base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	@touch $@

# An extra of pyproject.toml, or several joined by +.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$(subst +,$(COMMA),$*)]"
	@touch $@ $(addprefix .venv/has-,base $(subst +, ,$*))
