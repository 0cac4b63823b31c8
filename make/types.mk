.PHONY: test-types record-types

# Every resource type's contract, on the cloud that the OS_* variables name. Types for administrators also need
# LATENT_TEST_ADMIN_USERNAME, LATENT_TEST_ADMIN_PASSWORD and LATENT_TEST_ADMIN_PROJECT_NAME. OS::Glance::WebImage needs
# LATENT_TEST_IMAGE_URL, a small raw image that Glance may download.
test-types: install
	$(LOOPBACK) $(BIN)/pytest -q -rs --cloud tests/resources $(ARGS)

# Records the tapes from which `make test` plays the contracts that the simulated cloud cannot run. The cloud needs every
# service. All tapes must be of one cloud and the same two logins, so ARGS="-k Designate" will do only on the last one.
record-types: install
	$(LOOPBACK) LATENT_TEST_RECORD=1 $(BIN)/pytest -q -rs --cloud tests/resources/test_contract.py $(ARGS)
