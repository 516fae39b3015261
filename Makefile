PYTHON ?= python3
# NumPy 1, which the Relay wheel needs, has wheels up to Python 3.12.
RELAY_PYTHON ?= $(shell for python in $(PYTHON) python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info >= (3, 13))' 2> /dev/null && echo $$python && break; done)
PIP_INSTALL = -m pip install --quiet --disable-pip-version-check
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
SOURCES = api compatibility compilers conf coverage experiments findings frontends generators graph runner
PYTEST = .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

ifeq ($(shell uname -sm),Linux x86_64)
OTHER_TVMS = tvm25 $(if $(RELAY_PYTHON),relay)
endif

.PHONY: run compare setup gpu torch relay tvm25 environments test test-slow lint wheel-check

# A short campaign. Add overrides like this: make run ARGS="generator=gencog"
run: setup
	.venv/bin/python run.py generator=muffin model=dag limit=400 step=200 $(ARGS)

# Four generators on three seeds, ending in out/quick/report/index.html.
compare: setup
	.venv/bin/python run.py experiment=quick $(ARGS)

setup: .venv/ready
gpu: .venv/gpu-ready .venv-pocl/ready
	@command -v oclgrind > /dev/null || echo "For races and to confirm wrong values, also install Oclgrind (Debian: apt install oclgrind)."
torch: .venv/torch-ready
relay: .venv-relay/ready
tvm25: .venv-tvm25/ready

# All that the tests need, side by side.
environments:
	$(MAKE) --jobs 4 gpu $(OTHER_TVMS)
	$(MAKE) torch

test: environments
	$(PYTEST) -m "not slow"

test-slow: environments
	$(PYTEST) -m slow

lint: torch
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/pyright

wheel-check: setup
	bash .ci/wheel-check

.venv/ready: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("graphcov needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP_INSTALL) --constraint constraints.txt --editable ".[cluster,dev,nnsmith]"
	.venv/bin/python -m compileall -q $(SOURCES)
	touch $@

.venv/gpu-ready: .venv/ready
	.venv/bin/python $(PIP_INSTALL) --constraint constraints.txt --editable ".[gpu]"
	ln -sfn ../.venv-pocl .venv/pocl
	touch $@

.venv/torch-ready: .venv/ready
	.venv/bin/python $(PIP_INSTALL) --constraint constraints.txt --editable ".[torch]"
	touch $@

# Half precision needs the Clang of a recent PoCL. Without one, the system's or the extra's is used.
.venv-pocl/ready:
	@test -n "$(CONDA)" && "$(CONDA)" create --quiet --yes --prefix "$(CURDIR)/.venv-pocl" \
		--override-channels --channel conda-forge pocl-cpu=7.1 > /dev/null && touch $@ \
		|| echo "No PoCL 7 from conda-forge (it needs micromamba, mamba or conda), so no half precision."

# The wheel is built for Python 3.10, so pip takes it only with --target. In other versions TVM
# passes over its one compiled extension and uses ctypes.
.venv-relay/ready: environments/relay.txt environments/relay-wheel.txt
	@test "$$(uname -sm)" = "Linux x86_64" || { echo "The Relay wheel is for Linux x86-64 only."; exit 1; }
	@test -n "$(RELAY_PYTHON)" || { echo "The Relay wheel needs Python 3.11 or 3.12: make RELAY_PYTHON=..."; exit 1; }
	$(RELAY_PYTHON) -m venv --clear .venv-relay
	.venv-relay/bin/python $(PIP_INSTALL) --requirement environments/relay.txt
	.venv-relay/bin/python $(PIP_INSTALL) --requirement environments/relay-wheel.txt \
		--require-hashes --no-deps --only-binary :all: --python-version 3.10 \
		--target "$$(.venv-relay/bin/python -c 'import site; print(site.getsitepackages()[0])')"
	touch $@

.venv-tvm25/ready: environments/tvm25.txt
	$(PYTHON) -m venv --clear .venv-tvm25
	.venv-tvm25/bin/python $(PIP_INSTALL) --requirement environments/tvm25.txt
	touch $@
