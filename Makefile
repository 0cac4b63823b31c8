PYTHON ?= python3
BIN := .venv/bin

# Local runs and tests never reach AWS or a metadata address.
LOOPBACK := AWS_EC2_METADATA_DISABLED=true AWS_ACCESS_KEY_ID=local AWS_SECRET_ACCESS_KEY=local

SLOW := $(addprefix tests/,hardening/test_routes.py hardening/test_secret_flow.py scenarios/test_identity.py \
	scenarios/test_least_credential.py local/test_backup.py local/test_watching.py template/test_limits.py cli/test_sizes.py \
	local/test_serve.py local/test_machine.py scenarios/test_deployments.py scenarios/test_servers.py)

.PHONY: install demo test test-slow test-odd-clouds test-cloud lint

install: $(BIN)/latent

$(BIN)/latent: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[local,dev]'
	touch $@

demo: install
	$(LOOPBACK) $(BIN)/latent demo

# The tests start dozens of servers, and with no cached bytecode each would compile the source twice.
test: install
	$(LOOPBACK) PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 4 --dist loadfile --ignore tests/clouds \
		$(addprefix --ignore ,$(SLOW))

# Left out of `make test` only to keep that under five minutes.
test-slow: install
	$(LOOPBACK) PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 4 --dist loadfile $(SLOW) $(ARGS)

# Other kinds of cloud, through a proxy. Most of its time is spent waiting.
test-odd-clouds: install
	$(LOOPBACK) $(BIN)/pytest -q -n 4 tests/clouds $(ARGS)

# The scenario tests and every type's contract, on the cloud that the OS_* variables name. See also make/types.mk.
test-cloud: install
	$(LOOPBACK) $(BIN)/pytest -q -rs --cloud tests/scenarios tests/resources $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Slow suites and deployment have a file each.
include $(wildcard make/*.mk)
