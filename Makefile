# Each target sets up what it needs in .venv, from the versions in constraints.txt.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# uv installs many times faster than pip. It is given pip's index, since it does not read pip's settings.
PIP_INDEX = $$($(BIN)/python -m pip config list | sed -n "s/^[^.]*\.index-url='\(.*\)'/\1/p" | head -n 1)
UV_INSTALL = UV_DEFAULT_INDEX="$${UV_DEFAULT_INDEX:-$(PIP_INDEX)}" $(BIN)/uv pip install --quiet --system-certs
# uv leaves compiling to the first import, which keeps nothing where this variable is set.
UV_INSTALL += $(if $(PYTHONDONTWRITEBYTECODE),--compile-bytecode)
PYTEST := -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal -q
RUNNABLE := $(VENV)/.runnable
INSTALLED := $(VENV)/.installed

.PHONY: demo test lint docs pins

demo: $(RUNNABLE)
	$(BIN)/callgate demo
	@echo 'To have callgate on your PATH for those: . $(BIN)/activate'

test: $(INSTALLED)
	$(BIN)/python $(PYTEST) $(TEST_FLAGS)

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

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "callgate needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(BIN)/uv: | $(BIN)/python
	$(PIP) uv

$(RUNNABLE): pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable . openai
	touch $@

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(UV_INSTALL) --python $(BIN)/python --constraint constraints.txt --editable '.[otel,postgres]' --group dev
	touch $@ $(RUNNABLE)

-include examples/agents.mk
