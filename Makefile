PYTHON ?= python3
BIN := .venv/bin

.PHONY: app install models demo quick test install-check lint

app: .venv/installed
	$(BIN)/judgedrift serve

# An ordinary install. The other targets use an editable one, which takes the names db, judges and
# exports, and so would clash with a user's own db.py.
install: | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt .
	rm -f .venv/installed .venv/installed-dev

models: .venv/installed
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[models]'

demo: .venv/installed
	$(BIN)/judgedrift demo

quick: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -m 'not (browser or postgres or slow or opt_in)'

# Three workers keep two cores busy, since browser tests mostly wait.
test: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist worksteal

install-check: .venv/installed-dev
	$(BIN)/python -m tests.install_check

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Judgedrift needs Python 3.11 or newer. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed
