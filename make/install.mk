.PHONY: test-install

# Installs HEAD from a wheel and from a git URL, each into a new environment, and runs the demo and the server there.
test-install: install
	$(LOOPBACK) LATENT_TEST_INSTALL=1 $(BIN)/pytest -q tests/install $(ARGS)
