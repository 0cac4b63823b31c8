.PHONY: test-differential

# Compares the template language of two endpoints that accept the login in the OS_* variables:
#   make test-differential REFERENCE_URL=http://heat:8004/v1 [SUBJECT_URL=...] [CASES=1000] [SEED=1]
# Without SUBJECT_URL, the subject is the evaluator itself, with no server.
test-differential: install
	$(if $(REFERENCE_URL),,$(error Set REFERENCE_URL to the address of a Heat API))
	$(LOOPBACK) $(BIN)/pytest -q -s --disable-warnings tests/differential $(ARGS)
