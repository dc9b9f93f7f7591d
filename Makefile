# Each target sets up what it needs. Only Python 3.11 or newer is assumed.
PYTHON ?= python3
BIN := .venv/bin
# For the benchmarks: ARGS=--write replaces their tables in benchmarks/results/.
ARGS ?=

.PHONY: demo test lint docs bench bench-features bench-many calibrate calibrate-quick calibrate-cases

demo: .venv/has-package
	$(BIN)/resolvent demo

test: .venv/has-test
	$(BIN)/pytest --numprocesses auto --dist loadgroup

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-docs
	$(BIN)/mkdocs build --strict

bench: .venv-peers/has-peers
	.venv-peers/bin/python -m benchmarks.peers $(ARGS)

bench-features: .venv/has-test
	$(BIN)/python -m benchmarks.features $(ARGS)

bench-many: .venv/has-test
	$(BIN)/python -m benchmarks.many $(ARGS)
	$(BIN)/python -m benchmarks.fleet $(ARGS)
	$(BIN)/python -m benchmarks.fleet --dask $(ARGS)

calibrate: .venv/has-test
	$(BIN)/python -m benchmarks.calibration --jobs -1 $(ARGS)

calibrate-quick: .venv/has-test
	$(BIN)/python -m benchmarks.calibration --jobs -1 --quick $(ARGS)

calibrate-cases: .venv/has-test
	$(BIN)/python -m benchmarks.cases --jobs -1 $(ARGS)

# Dependency groups need pip 25.1.
.venv/has-pip .venv-peers/has-pip:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet "pip>=25.1"
	touch $@

.venv/has-package: pyproject.toml .venv/has-pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-test .venv/has-lint .venv/has-docs: .venv/has-%: pyproject.toml .venv/has-pip
	$(BIN)/pip install --quiet --editable ".[all]" --group $*
	touch $@

.venv-peers/has-peers: pyproject.toml .venv-peers/has-pip
	$(@D)/bin/pip install --quiet --editable . --group peers
	touch $@
