.PHONY: test-guests

GUESTS ?= build/guests

# Boots virtual machines, one at a time. It needs root once, to make their disks, and these packages of Debian's:
# qemu-system-x86, mmdebstrap, dpkg-dev, genisoimage and socat. CORPUS is a checkout of openstack/heat-templates.
test-guests: install $(GUESTS)/agents.img
	$(LOOPBACK) LATENT_TEST_GUESTS=$(abspath $(GUESTS)) LATENT_TEST_CORPUS=$(CORPUS) \
		$(BIN)/pytest -q -rs --timeout 2400 tests/guests $(ARGS)

$(GUESTS)/roots/ready: tests/guests/image/roots.sh
	rm -rf --one-file-system $(GUESTS)/roots
	sh $(abspath $<) $(abspath $(GUESTS)/roots)
	touch $@

# heat-agents has its scripts only in its source archive.
$(GUESTS)/heat-agents:
	$(BIN)/pip download --quiet --disable-pip-version-check --no-deps --no-binary heat-agents \
		--dest $(GUESTS) heat-agents==13.0.0
	mkdir $@
	tar -xf $(GUESTS)/heat_agents-*.tar.gz --strip-components 1 -C $@

$(GUESTS)/agents.img: tests/guests/image/disks.sh $(GUESTS)/roots/ready | $(GUESTS)/heat-agents
	sh $< $(GUESTS)
