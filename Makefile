PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/qverify demo

# The two workers fill two cores, and BLAS threads would only fight them.
# Work stealing keeps a file's tests on one worker, so that they share their servers.
test: .venv/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist=worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[prover,dev]"
	touch $@
