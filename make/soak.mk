SEEDS ?= 10000
FIRST ?= 0

.PHONY: soak

# To replay a seed that failed: make soak SEEDS=1 FIRST=<seed>
soak: install
	$(LOOPBACK) $(BIN)/python -m tests.simulation.soak $(SEEDS) $(FIRST)
