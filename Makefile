PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
OLDEST := .venv/oldest

.PHONY: run test test-all test-oldest lint docs

run: .venv/installed
	$(BIN)/knnlab app $(FLAGS)

test: .venv/installed-test
	$(BIN)/python -m pytest -n auto -m "not slow" $(FLAGS)

# Also the tests that need Chromium, MNIST or the extra `embed`, and those that kill processes.
test-all: .venv/installed-test
	$(BIN)/python -m pytest -n auto $(FLAGS)

# The quick tests again, on the lowest versions that requirements.txt allows.
test-oldest: .venv/installed-test
	$(BIN)/python -m uv venv --quiet --allow-existing --python $(PYTHON) $(OLDEST)
	$(BIN)/python -m uv pip install --quiet --python $(OLDEST) --editable ".[test]" $$(sed 's/#.*//; s/,.*//; s/>=/==/; /pytest/d' requirements.txt)
	$(OLDEST)/$(notdir $(BIN))/python -m pytest -n auto -m "not slow" $(FLAGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/refresh.py

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
