PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
DATA := $(if $(wildcard ../shared/data),--data ../shared/data)

# Off-screen Qt and OpenGL, dciodvfy, DCMTK, and CMake for the packaging test.
DEBIAN_PACKAGES := cmake dcmtk dicom3tools fonts-dejavu-core libdbus-1-3 libegl-mesa0 libegl1 libfontconfig1 libgl1 \
	libgl1-mesa-dri libglib2.0-0 libxkbcommon0
ORTHANC := .venv/orthanc/usr/sbin/Orthanc
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# Two processes with one thread each. A file's tests stay together, since they share their scans.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: test quick test-torch address demo evaluate benchmark screenshots tables system-packages

test: $(READY) system-packages $(if $(shell command -v apt-get),$(ORTHANC))
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST)

quick: $(READY)
	$(BIN)/ruff check .
	$(PYTEST) --quiet -m 'not slow'

# The oldest torch is the one that pyproject.toml names, and the newest is whatever pip finds within the range.
TORCH_oldest := torch==$(shell sed -n 's/.*"torch>=\([0-9.]*\),.*/\1/p' pyproject.toml)
TORCH_newest := torch
TORCH_TESTS := -m pytest -q Testing/networks Testing/methods/test_networks.py Testing/maps/test_bone.py \
	Testing/research/test_adapt.py Testing/research/test_training.py
# On a Mac, Slicer's PyTorch extension replaces NumPy 2 with NumPy 1.
WITH_NUMPY_1 := env PYTHONPATH=build/numpy-1

test-torch: build/torch-oldest/ready build/torch-newest/ready build/numpy-1/ready
	build/torch-oldest/bin/python $(TORCH_TESTS)
	$(WITH_NUMPY_1) build/torch-oldest/bin/python $(TORCH_TESTS)
	build/torch-newest/bin/python $(TORCH_TESTS)
	build/torch-newest/bin/python -m Testing.networks.same_numbers write build/torch-newest/maps.npz
	build/torch-oldest/bin/python -m Testing.networks.same_numbers compare build/torch-newest/maps.npz
	$(WITH_NUMPY_1) build/torch-oldest/bin/python -m Testing.networks.same_numbers compare build/torch-newest/maps.npz

build/torch-%/ready: requirements-dev.txt pyproject.toml
	$(PYTHON) -m venv $(@D)
	grep -v '^torch==' requirements-dev.txt > $(@D)/constraints.txt
	$(@D)/bin/pip install --quiet --upgrade --constraint $(@D)/constraints.txt $(TORCH_$*) pytest hypothesis --editable .
	touch $@

build/numpy-1/ready: build/torch-oldest/ready
	build/torch-oldest/bin/pip install --quiet --upgrade --no-warn-conflicts --target $(@D) 'numpy<2'
	touch $@

# URL reaches the script through the environment, so that the shell reads none of it.
address:
	$(PYTHON) scripts/set_address.py "$$URL"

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

# Installing Orthanc would start it as a service, so it is only unpacked, and what it needs is installed.
$(ORTHANC): | $(READY) system-packages
	$(SUDO) apt-get update -qq
	cd .venv && apt-get download -qq orthanc && mv orthanc_*.deb orthanc.deb
	$(SUDO) apt-get satisfy -y -qq --no-install-recommends "$$(dpkg-deb --field .venv/orthanc.deb Depends)"
	dpkg-deb --extract .venv/orthanc.deb .venv/orthanc
	rm .venv/orthanc.deb

system-packages:
	@if command -v apt-get >/dev/null && ! dpkg -s $(DEBIAN_PACKAGES) >/dev/null 2>&1; then \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq $(DEBIAN_PACKAGES); \
	fi
