PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
# Tests and benchmarks start many processes, and each would compile eventio anew.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile
# This release bundles protoc 25.1, whose code runs on protobuf 3.20.3 to 7. It needs Python ≤ 3.12.
PROTOC_PACKAGE := grpcio-tools==1.62.3
PROTOC := .tools/protoc/bin/python -m grpc_tools.protoc --proto_path=protos
FUZZ_SECONDS ?= 600

.PHONY: demo test test-all test-oldest test-newest lint docs docs-refresh protos check-protos bench fuzz

demo: $(VENV)/.demo
	$(BIN)/python samples/demo.py

test: $(VENV)/.test
	$(PYTEST) -m "not full" $(ARGS)

test-all: $(VENV)/.frameworks
	$(PYTEST) $(ARGS)

# PYTHON names the interpreter: 3.10 for the oldest dependencies, and 3.14 for the newest.
test-oldest:
	$(MAKE) core-tests VENV=.venv-oldest PINS="--constraint tests/oldest.txt"

test-newest:
	$(MAKE) core-tests VENV=.venv-newest

.PHONY: core-tests
core-tests: $(VENV)/.pip
	$(INSTALL) --editable ".[view,report,system]" --group core $(PINS)
	$(PYTEST) -m "not full" $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A broken link or anchor fails the build. It starts afresh, so that unchanged pages are checked too.
docs: .tools/docs/.installed
	rm -rf build/docs
	.tools/docs/bin/python -m sphinx --quiet --fail-on-warning --conf-dir docs \
		--doctree-dir build/docs/.doctrees . build/docs
	@echo "Open build/docs/index.html"

docs-refresh: $(VENV)/.test
	$(BIN)/python -m tests.reference
	$(BIN)/python -m tests.tutorial

protos: .tools/protoc/.installed
	rm -f eventio/proto/*_pb2.py eventio/proto/*_pb2.pyi
	$(PROTOC) --python_out=. --pyi_out=. protos/eventio/proto/*.proto

check-protos: .tools/protoc/.installed
	rm -rf build/protos && mkdir -p build/protos
	$(PROTOC) --python_out=build/protos --pyi_out=build/protos protos/eventio/proto/*.proto
	diff --exclude='__*' build/protos/eventio/proto eventio/proto

bench: $(VENV)/.peers
	$(BIN)/python -m tests.benchmarks $(ARGS)

fuzz: $(VENV)/.fuzz
	mkdir -p build/fuzz
	$(BIN)/python -m tests.fuzz build/fuzz -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=build/

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"
	touch $@

$(VENV)/.demo: pyproject.toml $(VENV)/.pip
	$(INSTALL) --editable ".[plot,view,report,system]"
	touch $@

# Each of these names a dependency group in pyproject.toml.
$(addprefix $(VENV)/.,test lint peers frameworks fuzz): $(VENV)/.%: pyproject.toml $(VENV)/.pip
	$(INSTALL) --editable ".[pandas,polars,arrow,plot,view,report,system,onnx,s3,sftp]" --group test --group $*
	touch $@

.tools/protoc/.installed:
	$(PYTHON) -m venv .tools/protoc
	.tools/protoc/bin/python -m pip install --quiet $(PROTOC_PACKAGE) "setuptools<80"
	touch $@

.tools/docs/.installed: pyproject.toml
	$(PYTHON) -m venv .tools/docs
	.tools/docs/bin/python -m pip install --quiet "pip>=25.1"
	.tools/docs/bin/python -m pip install --quiet --group docs
	touch $@
