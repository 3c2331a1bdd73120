# The Python package's targets, for the Makefile.

PYTHON ?= python3
VENV := .venv/bin
# The oldest system that the wheel runs on, as docs/python.md promises. auditwheel fails if it needs a newer one.
WHEEL_PLATFORM ?= manylinux_2_34_$(shell uname -m)

.PHONY: python python-lint wheel wheel-test parity

# The package is installed in place: its Python files are those in python/walnut, and its extension comes from build/.
.venv/installed: pyproject.toml python/requirements.txt
	@$(PACKAGES) build python
	test -x $(VENV)/python || $(PYTHON) -m venv .venv
	$(VENV)/python -m pip install --quiet --no-compile --requirement python/requirements.txt
	$(VENV)/python -m pip install --quiet --no-build-isolation --no-deps --editable . \
	  --config-settings wheel.cmake=false --config-settings editable.mode=inplace
	@touch $@

python: .venv/installed ## Make .venv, with the Python package, its readers of Parquet and databases, and pytest
	@cmake --preset release --log-level=WARNING -DWALNUT_PYTHON="$(CURDIR)/$(VENV)/python" >/dev/null
	@$(BUILD) --target walnut_python
	@cmake --install build --component python --prefix python >/dev/null

python-lint: python
	$(VENV)/ruff format --check .
	$(VENV)/ruff check .
	$(VENV)/mypy

wheel: .venv/installed ## Build a self-contained wheel in dist/, for glibc 2.34 [WHEEL_PLATFORM=auto]
	@$(PACKAGES) build python
	rm -rf build-wheel/raw dist/walnut_rec-*.whl
	$(VENV)/python -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir build-wheel/raw .
	PATH="$(CURDIR)/$(VENV):$$PATH" auditwheel repair --plat $(WHEEL_PLATFORM) --wheel-dir dist build-wheel/raw/*.whl

wheel-test: wheel ## Install that wheel, and this commit from its git URL, in clean environments and try both
	$(VENV)/python -m pytest --quiet tests/python/install_check.py

.venv-parity/installed: tests/parity/requirements.txt | .venv/installed
	$(VENV)/python -m venv .venv-parity
	.venv-parity/bin/python -m pip install --quiet --no-compile --requirement $<
	@touch $@

parity: python .venv-parity/installed ## Compare live results with those of TensorFlow, PyTorch and implicit
	@$(BUILD) --target sequence_batch
	PYTHONPATH=python:bench .venv-parity/bin/python -m pytest --quiet tests/parity
