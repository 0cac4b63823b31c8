.PHONY: docs compare-schemas

# docs/resources/ is generated. `make test` fails while it is stale.
docs: install
	$(LOOPBACK) $(BIN)/python -m tools.resource_docs

# With the login in the OS_* variables: make compare-schemas [REFERENCE_URL=http://heat:8004/v1] [ARGS=--notes]
compare-schemas: install
	$(LOOPBACK) $(BIN)/python -m tools.compare_schemas $(REFERENCE_URL) $(ARGS)
