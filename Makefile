PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
PACKAGE ?= --editable .
BIN := $(abspath $(VENV))/bin
READY := $(VENV)/.installed

.PHONY: install demo test lint

install: $(READY)

$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt $(PACKAGE)'[dev]'
	touch $@

demo: $(READY)
	$(BIN)/samehand demo

# The tests start hundreds of processes, each of which would make its bytecode again.
test: export PYTHONDONTWRITEBYTECODE =
test: $(READY)
	$(BIN)/python tests/compile_kernels.py
	$(BIN)/pytest --numprocesses 3

# mypy cannot follow the package-dir mapping, so it reads a copy laid out as installed.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	tree=$$(mktemp -d) && trap 'rm -r "$$tree"' EXIT && cp -r app "$$tree/samehand" \
	&& cp -r cluster index ingest query "$$tree/samehand" && cd "$$tree" \
	&& $(BIN)/mypy --config-file $(CURDIR)/pyproject.toml --cache-dir $(CURDIR)/.mypy_cache -p samehand
