PYTHON ?= python3
BIN := .venv/bin
BENCH ?= engine

.PHONY: demo test test-plain test-bounds test-slow lint docs bench

demo: .venv/installed
	$(BIN)/essential demo --out out/demo

test: .venv/installed
	$(MAKE) --jobs 2 --output-sync test-plain test-bounds

test-plain: .venv/installed
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal -m "(not kernels or both_builds) and not slow"

# Kernels do not check bounds, so their tests use a build that does. It is one process, since each would compile it anew.
test-bounds: .venv/installed
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -m kernels

test-slow: .venv/installed
	$(BIN)/pytest -q -m slow

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	biome check

# Any warning, such as a broken link or a parameter that does not exist, fails the build.
docs: .venv/installed
	$(BIN)/mkdocs build --strict

bench: .venv/installed
	$(BIN)/python -m benchmarks $(BENCH)

# uv installs torch's several gigabytes in a fraction of pip's time.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	touch $@
