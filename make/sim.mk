.PHONY: test-sim-faithful

# Holds the simulator's own tests against the real cloud that the OS_* variables name, as a plain member.
test-sim-faithful: install
	$(LOOPBACK) SIM_TESTS_ON=real $(BIN)/pytest -q -m faithful tests/local/sim $(ARGS)
