PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
DATA := $(if $(wildcard ../shared/data),--data ../shared/data)

# Off-screen Qt and OpenGL, dciodvfy, and CMake for the packaging test.
DEBIAN_PACKAGES := cmake dicom3tools fonts-dejavu-core libdbus-1-3 libegl-mesa0 libegl1 libfontconfig1 libgl1 \
	libgl1-mesa-dri libglib2.0-0 libxkbcommon0
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: test demo evaluate benchmark screenshots tables system-packages

test: $(READY) system-packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

demo: $(READY)
	$(BIN)/material-decomposition demo --out demo-output --overwrite

evaluate: $(READY)
	$(BIN)/material-decomposition evaluate $(DATA) --out build/evaluation.html --overwrite

benchmark: $(READY) system-packages
	$(BIN)/pip install --quiet -r requirements-dev.txt -r Testing/benchmarks/requirements.txt
	$(BIN)/python -m Testing.benchmarks $(ONLY)

screenshots: $(READY) system-packages
	$(BIN)/python -m Testing.screenshots

tables: $(READY)
	$(BIN)/python scripts/make_tables.py

$(READY): requirements-dev.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt --editable .
	touch $@

system-packages:
	@if command -v apt-get >/dev/null && ! dpkg -s $(DEBIAN_PACKAGES) >/dev/null 2>&1; then \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq $(DEBIAN_PACKAGES); \
	fi
