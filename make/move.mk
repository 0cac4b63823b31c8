.PHONY: test-move

# Moves a stack with a server from a real Heat to Latent and back, on the cloud that the OS_* variables name:
#   make test-move HEAT_URL=http://heat:8004/v1 [IMAGE=cirros] [FLAVOR=m1.tiny] [EXTERNAL_NETWORK=public]
# That Heat needs enable_stack_abandon and enable_stack_adopt.
test-move: install
	$(if $(HEAT_URL),,$(error Set HEAT_URL to the address of a Heat API))
	$(LOOPBACK) $(BIN)/pytest -q --cloud --timeout 1800 --disable-warnings tests/cli/move $(ARGS)
