# Each target installs the Debian packages that it lacks (WALNUT_INSTALL=no stops that) and builds what it needs.

JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
# The public data sets. What needs them is skipped if they are not there.
WALNUT_DATA ?= $(abspath ../shared/data)
DEBIAN_ROOT ?= build-debian-13
PACKAGES := tools/packages.sh
BUILD := cmake --build build --parallel $(JOBS)
CXX_FILES = $(shell find bench examples fuzz include python src tests -name '*.h' -o -name '*.cc')

# Ninja does the work side by side, and two of them must not share a folder.
.NOTPARALLEL:
.DEFAULT_GOAL := help
.PHONY: help demo build install dev test bench fuzz sanitize lint format record clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: build ## Train, recommend and score on a generated log, or on LOG=file [QUERY=sql ITEMS=file FLAGS=...]
	@tools/demo.sh build/bin/walnut build/demo

build: ## Build the library, build/bin/walnut and, where there is MPI, walnut-cluster
	@$(PACKAGES) build
	@cmake --preset release --log-level=WARNING >/dev/null
	@$(BUILD) --target walnut_commands

install: build ## Install the command, the library and its headers under PREFIX (/usr/local)
	cmake --install build --component walnut --prefix "$(PREFIX)"

dev: ## Build the tests, the examples and the microbenchmarks too
	@$(PACKAGES) build test python
	@# An earlier build may have found no oneDNN, which has only now been installed.
	@cmake --preset dev --log-level=WARNING -U WALNUT_WITH_ONEDNN >/dev/null
	@$(BUILD)

test: dev python ## Run the tests of the library, the command, the Python package and the docs
	@$(PACKAGES) browser database
	@tools/promtool.sh build/bin
	WALNUT_DATA="$(WALNUT_DATA)" ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error --progress
	WALNUT_DATA="$(WALNUT_DATA)" PATH="$(CURDIR)/build/bin:$$PATH" .venv/bin/python -m pytest --quiet tests --ignore=tests/parity

bench: dev python ## Time Walnut beside its peers [SUITES=...]
	@$(PACKAGES) bench
	WALNUT_DATA="$(WALNUT_DATA)" python3 bench/run.py --json build/bench.json $(SUITES)

fuzz: ## Fuzz the readers, the loaders of models and graphs, and the server, for FUZZ_SECONDS (60) each
	@$(PACKAGES) build test fuzz
	fuzz/run

sanitize: ## Run the C++ tests under ASan and UBSan, and the tables' concurrent tests under TSan
	@$(PACKAGES) build test fuzz
	cmake --preset asan --log-level=WARNING >/dev/null
	cmake --build build-asan --parallel $(JOBS)
	ctest --test-dir build-asan --parallel $(JOBS) --output-on-failure --no-tests=error --progress
	cmake --preset tsan --log-level=WARNING >/dev/null
	cmake --build build-tsan --parallel $(JOBS) --target tables_test
	build-tsan/bin/tables_test --gtest_filter='Concurrent*'

.PHONY: portability old-x86 debian-13
portability: old-x86 ## On an x86 machine, check emulated CPUs (AArch64, and x86 without AVX) and a build by Clang
	@$(PACKAGES) test compilers
	JOBS=$(JOBS) tools/portability.sh aarch64
	JOBS=$(JOBS) tools/portability.sh clang

old-x86: build ## Only the x86 CPUs without AVX, which takes seconds
	@$(PACKAGES) emulator
	tools/portability.sh old-x86

debian-13: ## As root, run `make test` in a Debian 13 root [DEBIAN_ROOT=folder]
	@$(PACKAGES) bootstrap
	tools/debian_root.sh trixie "$(DEBIAN_ROOT)" make test JOBS=$(JOBS)

.PHONY: lint-format lint-layers lint-reference lint-tidy
lint: lint-format python-lint lint-layers lint-reference lint-tidy ## Check the format, types, layers and clang-tidy

lint-format:
	@$(PACKAGES) lint
	@clang-format-19 --dry-run --Werror $(CXX_FILES)

lint-layers:
	@$(PACKAGES) python
	python3 tools/check_layers.py

lint-reference: build
	@build/bin/walnut ops --markdown | diff -u docs/operators-reference.md - || \
	  { echo "The operators' reference page is stale: run make format"; exit 1; }

lint-tidy: dev
	@$(PACKAGES) lint
	python3 tools/tidy.py

format: build python ## Format the sources, and renew the operators' reference page
	@$(PACKAGES) lint
	@clang-format-19 -i $(CXX_FILES)
	.venv/bin/ruff format .
	build/bin/walnut ops --markdown >docs/operators-reference.md

record: dev python ## Add new public names and stored files to the records in tests/release
	@$(PACKAGES) fuzz
	WALNUT_RECORD=1 .venv/bin/python -m pytest --quiet tests/release

clean: ## Remove what was built
	rm -rf build build-*/ dist .venv .venv-*/

-include python/python.mk
