.PHONY: test-agents test-ssh

AGENTS := build/agents
OPENSSH := build/openssh

# The stock in-guest tools against `latent serve`. With ARGS=--cloud, on the cloud that the OS_* variables name.
test-agents: install $(AGENTS)/ready
	$(LOOPBACK) LATENT_TEST_AGENTS=$(abspath $(AGENTS)) $(BIN)/pytest -q -rs tests/agents $(ARGS)

# heat-agents has its scripts only in its source archive. cloud-init comes from apt, unpacked and never installed.
$(AGENTS)/ready: tests/agents/requirements.txt
	rm -rf $(AGENTS)
	$(PYTHON) -m venv $(AGENTS)
	$(AGENTS)/bin/pip install --quiet --disable-pip-version-check -r $<
	$(AGENTS)/bin/pip download --quiet --disable-pip-version-check --no-deps --no-binary heat-agents \
		--dest $(AGENTS) heat-agents==13.0.0
	mkdir $(AGENTS)/heat-agents
	tar -xf $(AGENTS)/heat_agents-*.tar.gz --strip-components 1 -C $(AGENTS)/heat-agents
	-cd $(AGENTS) && apt-get download cloud-init && dpkg -x cloud-init_*.deb cloud-init
	touch $@

# Rackspace::Cloud::Server against OpenSSH. `make test` runs the same tests against paramiko's server.
test-ssh: install $(OPENSSH)/ready
	$(LOOPBACK) LATENT_TEST_OPENSSH=$(abspath $(OPENSSH)) $(BIN)/pytest -q tests/resources/rackspace $(ARGS)

# From apt, unpacked and never installed. Its other libraries come with openssh-client.
$(OPENSSH)/ready:
	mkdir -p $(OPENSSH)
	cd $(OPENSSH) && apt-get download openssh-server libwrap0 libnss-wrapper
	cd $(OPENSSH) && for package in *.deb; do dpkg -x $$package .; done
	touch $@
