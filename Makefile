# Each target sets up what it needs in .venv, from the versions in constraints.txt.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
RUNNABLE := $(VENV)/.runnable
INSTALLED := $(VENV)/.installed

.PHONY: demo test lint docs pins

demo: $(RUNNABLE)
	$(BIN)/callgate demo
	@echo 'To have callgate on your PATH for those: . $(BIN)/activate'

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 -q

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A test fails while docs/reference.md differs from what this writes.
docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

pins: $(INSTALLED)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --output-file constraints.txt pyproject.toml

$(RUNNABLE): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "callgate needs Python 3.11 or later: make PYTHON=...")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(PIP) --editable . openai pip
	touch $@

$(INSTALLED): $(RUNNABLE)
	$(PIP) --editable '.[postgres]' --group dev
	touch $@

-include examples/agents.mk
