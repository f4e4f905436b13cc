# Every target sets up what it needs on Debian or Ubuntu, through sudo when it is not run as root.

PYTHON ?= python3
PYTEST_ARGS ?=
MOLECULE_ARGS ?=

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/collections
# ansible-core 2.19 imports a cipher that cryptography has deprecated, and would say so at every start.
export PYTHONWARNINGS := ignore:DSA is deprecated

VENV := .venv/installed
# The first worker takes the first two tests, so the long one is last, and has a worker to itself.
REAL_DRIVERS := tests/faults/test_newest_kernels.py tests/faults/test_real_upgrade.py
# These need both of the lab's places. The other slow tests take one at most, and run two at a time.
TWO_HOSTS := tests/faults/test_fabric.py tests/faults/test_lost_host.py tests/faults/test_nccl.py tests/faults/test_rails.py
# The cluster roles' modules must resolve, or ansible-lint cannot check their tasks.
WITH_KUBERNETES = kubernetes=$$(python -m tests.cluster.tools collections) && \
	ANSIBLE_COLLECTIONS_PATH="$$ANSIBLE_COLLECTIONS_PATH:$$kubernetes"

# Only one lab can run at a time.
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
else
unexport MAKEFLAGS MAKELEVEL
endif
.PHONY: help demo test test-real test-full bench coverage docs lint lint-python lint-ansible sanity
.PHONY: test-unit test-fleet test-cluster test-host test-enterprise test-packaging test-slow programs

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16

demo: $(VENV) ## Run site.yml on a new lab host and show the result
	python -m tests.lab.demo

# The targets in the recipe run two at a time: each leaves a core idle for most of its time, and only test-host takes the lab.
test: lint-python test-unit test-fleet ## What CI runs: the linters, unit and rollout tests, and the cluster and host scenarios
	$(MAKE) --jobs=2 --output-sync SIDE_BY_SIDE=1 test-host lint-ansible sanity test-cluster

test-real: $(VENV) ## Debian's real NVIDIA driver, CUDA and DPDK source; its upgrade, and the newest kernels
	molecule test -s real_packages $(MOLECULE_ARGS)
	pytest -n 2 $(REAL_DRIVERS) $(PYTEST_ARGS)

test-full: test test-enterprise test-slow ## All of `test`, then Enterprise Linux, packaging and the fault matrices

bench: $(VENV) programs ## Measure on lab hosts
	python -m tests.benchmarks

docs: $(VENV) ## Write the pages and the roles' specs that are generated from the code
	python -m tools.specs
	python -m tools.reference
	python tools/troubleshooting.py
	python tools/gallery.py

lint: lint-python lint-ansible sanity ## ruff, mypy, ansible-lint and ansible-test sanity

lint-python: $(VENV)
	ruff check
	ruff format --check
	mypy

lint-ansible: $(VENV)
	$(WITH_KUBERNETES) ansible-lint

sanity: $(VENV) programs
	tools/sanity.sh

test-unit: $(VENV) programs ## The unit tests alone
	pytest -n auto tests/unit $(PYTEST_ARGS)

coverage: $(VENV) programs ## Which lines of the code that runs on hosts no unit test reaches
	coverage run -m pytest -n auto tests/unit $(PYTEST_ARGS)
	coverage combine --quiet
	coverage report

test-fleet: $(VENV) ## Rollouts over stand-in hosts alone
	pytest -n auto tests/fleet $(PYTEST_ARGS)

test-cluster: $(VENV) ## The cluster scenario alone
	molecule test -s cluster $(MOLECULE_ARGS)

test-host: $(VENV) ## The host scenario alone
	molecule test $(MOLECULE_ARGS)

test-enterprise: $(VENV) ## The Enterprise Linux scenario alone
	molecule test -s enterprise $(MOLECULE_ARGS)

test-packaging: $(VENV) programs ## The built collection, on the oldest and the newest ansible-core
	pytest tests/packaging $(PYTEST_ARGS)

test-slow: $(VENV) programs
	pytest $(TWO_HOSTS) $(PYTEST_ARGS)
	pytest -n 2 --dist=loadgroup tests/packaging tests/cluster tests/faults \
		$(addprefix --ignore=,$(REAL_DRIVERS) $(TWO_HOSTS)) $(PYTEST_ARGS)

programs:
	@tools/setup.sh programs

$(VENV): requirements-dev.txt
	@tools/setup.sh venv $(PYTHON)
	@touch $@
