.PHONY: test-browser

# The console in headless Chromium: `chromium` on PATH, or CHROMIUM=/its/path. Screenshots go to build/screenshots.
test-browser: install .venv/playwright-ready
	$(LOOPBACK) LATENT_TEST_SCREENSHOTS=$(abspath build/screenshots) $(BIN)/pytest -q tests/console $(ARGS)

.venv/playwright-ready: make/browser.mk | install
	$(BIN)/pip install --quiet --disable-pip-version-check 'playwright>=1.55,<2'
	touch $@
