PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-next-sympy lint benchmark

demo: .venv/core-installed
	$(BIN)/wpca-sym predict --samples-per-dimension 1 --proportions 1/5,4/5 --noise-variances 1,4 --signal-variance 25,16

test: .venv/dev-installed
	$(BIN)/pytest -n auto --dist loadfile

# The symbolic tests again, on SymPy 1.15 or its release candidate, which typesets the stored page a little differently.
test-next-sympy: .venv/dev-installed
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target .venv/next-sympy "sympy>=1.15.0rc1"
	PYTHONPATH=.venv/next-sympy $(BIN)/pytest -n auto --dist loadfile \
		tests/exact tests/_algebra tests/test_derivations.py -k "not the_page_is_current"

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A pinned OpenBLAS kernel would slow the baselines down.
benchmark: .venv/dev-installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/core-installed
