.PHONY: test-browser

# The console in headless Chromium: `chromium` on PATH, or CHROMIUM=/its/path. Screenshots go to build/screenshots.
test-browser: install .venv/playwright-ready .venv/axe-ready
	$(LOOPBACK) LATENT_TEST_AXE=$(abspath .venv/node_modules/axe-core/axe.min.js) \
		LATENT_TEST_SCREENSHOTS=$(abspath build/screenshots) $(BIN)/pytest -q tests/console $(ARGS)

.venv/playwright-ready: make/browser.mk | install
	$(BIN)/pip install --quiet --disable-pip-version-check 'playwright>=1.55,<2'
	touch $@

.venv/axe-ready: make/browser.mk | install
	npm install --prefix .venv --no-save --no-audit --no-fund --silent axe-core@4
	touch $@
