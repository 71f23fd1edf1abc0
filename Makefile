PYTHON ?= python3
IMAGE ?= seatrial:0.1.0
DOCKER ?= docker
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: help setup demo test test-unit test-simulated-nodes test-real-nodes test-all bench
.PHONY: lint format generate lock image dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-21s %s\n", $$1, $$2}' Makefile

setup: $(INSTALLED) ## Build .venv, with the seatrial and seatrial-lab commands

$(INSTALLED): requirements/dev.txt pyproject.toml lab/pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Seatrial needs Python 3.11 or later: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -qq --no-compile --require-hashes -r requirements/dev.txt
	$(BIN)/pip install -qq --no-deps --no-build-isolation -e . -e lab
	@touch $@

demo: setup ## Start the lab, run the four examples, and stop it
	$(BIN)/seatrial-lab demo

# Tests start Python hundreds of times. Bytecode is cached inside .venv even where the environment
# forbids writing it, since each start would otherwise compile every library again.
PYTEST := PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX="$(CURDIR)/.venv/pycache" $(BIN)/pytest
# Each worker starts a lab of its own, and takes its tests one at a time. With several labs on a few
# cores, Kubernetes' programs use less CPU time if each keeps to one core.
E2E := GOMAXPROCS=1 $(PYTEST) tests/e2e --dist=load --maxschedchunk=1

# The tests on real nodes mostly wait, so the other two targets run beside them, one after the other.
test: setup ## Run the unit tests and the end-to-end tests, side by side
ifdef SEATRIAL_LAB
	$(PYTEST) -m "not slow"
else
	$(MAKE) --no-print-directory --keep-going --jobs=2 test-real-nodes test-unit test-simulated-nodes
endif

test-unit: setup ## Run the tests that need no cluster, on every core
	$(PYTEST) tests/unit -m "not slow" --numprocesses=auto --maxprocesses=4 --dist=worksteal

test-simulated-nodes: setup ## Run the end-to-end tests that need no running container
	SEATRIAL_LAB_SIMULATE=1 $(E2E) -m "not slow and not real_nodes" --numprocesses=3

test-real-nodes: setup ## Run the end-to-end tests that need real kubelets
	$(E2E) -m "not slow and real_nodes" --numprocesses=3

test-all: setup ## Run every test in turn, on real nodes, with the slow suites
	$(PYTEST)

bench: setup ## Hold the operator against its targets of scale, or run the benchmarks in ONLY
	$(BIN)/python -m benchmarks $(ONLY)

lint: setup ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: setup ## Fix what ruff can
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

generate: setup ## Write the CRDs and manifests from the models and the chart
	$(BIN)/python -m hack.generate

LOCK := $(BIN)/uv pip compile -q --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
lock: setup ## Pin the dependencies again
	$(LOCK) pyproject.toml -o requirements/image.txt
	$(LOCK) pyproject.toml lab/pyproject.toml requirements/dev.in -c requirements/image.txt -o requirements/dev.txt

# The nodes' architecture, not this machine's: a Mac's arm64 image does not start on amd64 nodes.
NODE_PLATFORMS = $(shell kubectl get nodes --request-timeout=10s --selector kubernetes.io/os=linux \
	--output 'jsonpath={.items[*].status.nodeInfo.architecture}' | tr ' ' '\n' | sort -u | sed -n 's|..*|linux/&|p' | paste -sd, -)
image: ## Build IMAGE for the nodes of kubectl's cluster, or for PLATFORM
	$(DOCKER) build --load --tag $(IMAGE) --platform $(or $(PLATFORM),$(NODE_PLATFORMS),$(error \
		kubectl shows no nodes. Name their platform: make image PLATFORM=linux/amd64)) .

dist: setup ## Write the wheel, the chart and install.yaml into dist/, all naming IMAGE
	$(BIN)/python hack/dist.py $(IMAGE) dist

clean: ## Remove .venv and the checkers' caches
	rm -rf .venv .hypothesis .*_cache
