# Each target makes its own virtual environment, with MPI from the mpich wheel.
PYTHON ?= python3
PYTEST_ARGS ?= -n 2

.PHONY: demo test physics slurm lint

demo: .venv-demo/installed
	.venv-demo/bin/hpcmc run configs/demo.yaml
	.venv-demo/bin/hpcmc analyze runs/demo

test: .venv-test/installed
	.venv-test/bin/pytest $(PYTEST_ARGS)

physics: .venv-test/installed
	.venv-test/bin/pytest -m long -rP $(PYTEST_ARGS)

# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
# /dev/shm is private too: what a killed MPICH leaves there breaks the next job with the same number.
slurm: .venv-test/installed
	unshare --net --mount sh -c 'mount -t tmpfs tmpfs /dev/shm && exec .venv-test/bin/pytest -m slurm tests/slurm'

lint: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

EXTRAS_demo = mpich
EXTRAS_test = mpich,test,lint

.venv-%/installed: pyproject.toml setup.py
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --disable-pip-version-check --editable '.[$(EXTRAS_$*)]'
	touch $@
