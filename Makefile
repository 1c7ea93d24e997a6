PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo dev test lint generated figures lock bench images push

demo: .venv/.installed
	$(BIN)/epiloom demo --outdir results

dev: .venv/.dev

test: dev
	$(BIN)/pytest -n 2 --dist loadgroup $(PYTEST)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Whatever is made from the option models. A test fails when one of these is out of date.
generated: dev
	$(BIN)/python -m epiloom.cli.launch > nextflow_schema.json
	$(BIN)/epiloom galaxy galaxy
	$(BIN)/python docs/options.py

figures: dev
	$(BIN)/python -m docs.figures

lock:
	uv pip compile -q --upgrade pyproject.toml --extra dev --universal --python-version 3.15 --no-header --no-annotate -o requirements.lock

images: .venv/.installed
	$(BIN)/python containers/images.py build $(ARGS)

push: .venv/.installed
	@$(BIN)/python containers/images.py push $(REGISTRY) $(ARGS)

# One benchmark: make bench ONLY=comethdmr
ONLY ?= $(basename $(notdir $(shell grep -l '^if __name__' benchmarks/*.py)))
bench: dev
	for name in $(ONLY); do OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.$$name || exit; done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install -q -c requirements.lock -e .
	touch $@

.venv/.dev: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install -q -c requirements.lock -e '.[dev]'
	touch $@ .venv/.installed
