.PHONY: bench

# make bench [HEAT_URL=http://heat:8004/v1] [SECTIONS="speed counts"] [WRITE=1]; see docs/performance.md.
bench: $(BIN)/uv
	$(LOOPBACK) $(BIN)/python -m bench $(if $(HEAT_URL),--heat "$$HEAT_URL") \
		$(if $(WRITE),--write docs/performance.md) $(ARGS) $(SECTIONS)
