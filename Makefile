PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint lock schema

demo: $(INSTALLED)
	$(BIN)/pairgauge run config/colours/campaign.yaml

# Many tests wait for servers, so three processes keep two cores busy.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q orchestrator tasks workers
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

schema: $(INSTALLED)
	$(BIN)/pairgauge schema > config/campaign.schema.json

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--requirement requirements.lock --editable .
	touch $@
