.PHONY: test-year

# Runs docs/year.md on the cloud that the OS_* variables name. They must be an admin's, as it makes its own projects.
test-year: install
	$(LOOPBACK) LATENT_TEST_YEAR=1 $(BIN)/pytest -q --cloud --timeout 1800 --disable-warnings tests/cli/year $(ARGS)
