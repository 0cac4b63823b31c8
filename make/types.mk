.PHONY: test-types

# Every resource type's contract, on the cloud that the OS_* variables name. Types for administrators also need
# LATENT_TEST_ADMIN_USERNAME, LATENT_TEST_ADMIN_PASSWORD and LATENT_TEST_ADMIN_PROJECT_NAME. OS::Glance::WebImage needs
# LATENT_TEST_IMAGE_URL, a small raw image that Glance may download.
test-types: install
	$(LOOPBACK) $(BIN)/pytest -q -rs --cloud tests/resources $(ARGS)
