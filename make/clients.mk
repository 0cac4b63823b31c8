.PHONY: test-clients

CLIENTS := build/clients

# The programs that drive Heat, against `latent serve` and the simulated cloud. `make test` has the calls of Horizon,
# Tacker and Magnum, and skips Ansible and OpenTofu, which this installs and runs too.
test-clients: install $(CLIENTS)/ready
	$(LOOPBACK) LATENT_TEST_CLIENTS=$(abspath $(CLIENTS)) $(BIN)/pytest -q -rs tests/clients $(ARGS)

# Ansible gets an environment of its own, as its OpenStack modules do not start with the newest openstacksdk.
$(CLIENTS)/ready: tests/clients/requirements.txt
	rm -rf $(CLIENTS)
	$(PYTHON) -m venv $(CLIENTS)/ansible
	$(CLIENTS)/ansible/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	micromamba create --quiet --yes --prefix $(abspath $(CLIENTS))/tofu --channel conda-forge \
		opentofu=1.11.5 terraform-provider-openstack=1.31.0
	touch $@
