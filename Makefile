PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
MODELS := .venv/models
LOCALES := orchestrator/pairgauge/language/locales
# Many tests wait for servers, so three processes keep two cores busy.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist worksteal

.PHONY: demo models kernels test test-slow lint lock schema messages

demo: $(INSTALLED)
	$(BIN)/pairgauge run config/colours/campaign.yaml

models: $(MODELS)

kernels: $(INSTALLED)
	$(BIN)/python -m compileall -q orchestrator tasks workers
	$(BIN)/python -m tests.support.compile_kernels

# CI skips no test, so it needs the models.
test: $(if $(CI),$(MODELS)) kernels
	$(PYTEST) -m "not slow"

test-slow: kernels
	$(PYTEST) -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
	$(BIN)/uv pip compile pyproject.toml --extra models --universal --python-version 3.11 \
		--constraint requirements.lock --no-header --no-annotate --quiet --output-file models.lock

schema: $(INSTALLED)
	$(BIN)/pairgauge schema > config/campaign.schema.json

# Lists the page's messages. A test then names those that a .po file beside the list lacks.
messages: $(INSTALLED)
	$(BIN)/pybabel --quiet extract --mapping-file $(LOCALES)/sources.ini --omit-header --no-location \
		--keywords 'translatable text plural:1,2' --no-wrap --output $(LOCALES)/messages.pot \
		orchestrator tasks

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--requirement requirements.lock --editable .
	touch $@

# models.lock only constrains, so a CPU build of PyTorch brings none of the CUDA packages in it.
# pip installs PyTorch, because its settings can name a source of that build.
$(MODELS): $(INSTALLED) models.lock
	$(BIN)/python -m pip install --quiet --no-compile --constraint models.lock torch
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint models.lock \
		--requirement pyproject.toml --extra models
	touch $@
