PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST_ARGS ?= -n auto --maxprocesses 4
TESTS ?= tests

.PHONY: demo test coverage clean lint doc picture package upgrade bench

demo: $(VENV)/.plot
	$(BIN)/python examples/plot_grid_search.py

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q $(PYTEST_ARGS)

# Coverage cannot see into compiled kernels, so their small tests, "within_bounds", run
# as plain Python. The others would take hours that way, and run compiled.
coverage: $(VENV)/.dev clean
	NUMBA_DISABLE_JIT=1 $(BIN)/coverage run -m pytest -q $(TESTS) -k within_bounds
	$(BIN)/coverage run -a -m pytest -q $(TESTS)
	$(BIN)/coverage report

clean:
	find skts -name "*.nb[ic]" -delete

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

doc: $(VENV)/.doc
	$(BIN)/sphinx-build -W --keep-going -q doc doc/_build

# The README's picture is the demo's.
picture: demo
	cp demo.png doc/figures/quick_start.png

# Checks the wheel, or what pip makes of SOURCE (a git URL), in a new environment.
package:
	$(PYTHON) tests/check_package.py $(SOURCE)

# What the released versions saved, and their examples, must work with today's code.
upgrade: $(VENV)/.doc
	$(BIN)/python tests/check_upgrade.py

# tsdistances has no wheel for Python 3.15. Without Python 3.14, that peer is left out.
bench: $(VENV)/.bench
	-$(MAKE) .venv-tsdistances/.installed
	$(BIN)/python -m benchmarks $(or $(SUITES),--only headline usual)

.venv-tsdistances/.installed:
	python3.14 -m venv .venv-tsdistances
	.venv-tsdistances/bin/python -m pip install -q tsdistances
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# The stamp .NAME says that skts is installed with the extra NAME.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
