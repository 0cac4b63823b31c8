.PHONY: test-install test-operator

# Installs HEAD from a wheel and from a git URL, each into a new environment, and runs the demo and the server there.
test-install: install
	$(LOOPBACK) LATENT_TEST_INSTALL=1 $(BIN)/pytest -q tests/install/test_install.py $(ARGS)

# HEAD's wheel through an operator's life, on the cloud that the OS_* variables name. It needs the image cirros and the
# flavor m1.tiny. Under root it runs as nobody, and needs /usr/bin/python3 to be 3.11 or later.
test-operator: $(BIN)/uv .venv-ministack/ready
	$(LOOPBACK) LATENT_TEST_INSTALL=1 $(BIN)/pytest -q --cloud tests/install/test_operator.py $(ARGS)
