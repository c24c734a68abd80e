PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench openapi lock

run: .venv/run.installed
	$(BIN)/partita serve $(ARGS)

test: lint
	$(BIN)/pytest $(ARGS)

lint: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peers live in an environment of their own, so that `make run` never carries them.
# Their OpenBLAS does not always pick its AVX-512 kernel by itself.
BEST_BLAS = $(if $(shell grep -sw avx512f /proc/cpuinfo),OPENBLAS_CORETYPE=SkylakeX)
bench: .venv-bench/bench.installed
	$(BEST_BLAS) .venv-bench/bin/python -m benchmarks $(ARGS)

openapi: .venv/run.installed
	$(BIN)/python -m partita.api.openapi > openapi/openapi.json

# Needs uv. The lists share their pins: each is constrained by the one before it.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(COMPILE) pyproject.toml --all-extras --group test -o requirements/test.txt
	$(COMPILE) pyproject.toml -c requirements/test.txt -o requirements/run.txt
	$(COMPILE) pyproject.toml --all-extras -c requirements/test.txt -o requirements/extras.txt
	$(COMPILE) pyproject.toml --all-extras --group bench -c requirements/extras.txt -o requirements/bench.txt
	echo openapi-python-client | $(COMPILE) - -o requirements/generator.txt

define install
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-deps -r $<
	$(@D)/bin/pip install --quiet --no-deps -e .
	touch $@
endef

.venv/%.installed: requirements/%.txt
	$(install)

.venv-bench/%.installed: requirements/%.txt
	$(install)
