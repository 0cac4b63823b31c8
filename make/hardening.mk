KILLS ?= 20
FUZZ ?= 5000

.PHONY: test-abuse test-fuzz test-load test-kills

# Hostile templates and requests, sent to a server with a Lambda's memory.
test-abuse: install
	$(LOOPBACK) $(BIN)/pytest -q -s tests/hardening/slow/test_abuse.py

# `make test` sends 300. To replay a failure: make test-fuzz SEED=<seed>
test-fuzz: install
	$(LOOPBACK) FUZZ=$(FUZZ) SEED=$(SEED) $(BIN)/pytest -q -s --timeout=0 tests/hardening/test_fuzz.py

test-load: install
	$(LOOPBACK) $(BIN)/pytest -q -s tests/hardening/slow/test_load.py

# On the cloud that the OS_* variables name, in a project that nothing else is using.
# CLOUD= runs it on the simulated one.
CLOUD ?= --cloud
test-kills: install
	$(LOOPBACK) KILLS=$(KILLS) SEED=$(SEED) $(BIN)/pytest -q -s $(CLOUD) tests/hardening/slow/test_kills.py
