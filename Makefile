# Each target makes its own virtual environment, with MPI from the mpich wheel.
PYTHON ?= python3
PYTEST_ARGS ?= -n 2

.PHONY: demo test physics lint

demo: .venv-demo/installed
	.venv-demo/bin/hpcmc run configs/demo.yaml
	.venv-demo/bin/hpcmc analyze runs/demo

test: .venv-test/installed
	.venv-test/bin/pytest $(PYTEST_ARGS)

physics: .venv-test/installed
	.venv-test/bin/pytest -m long -rP $(PYTEST_ARGS)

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
