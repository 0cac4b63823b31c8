"""The console in headless Chromium. `make test-browser` installs Playwright and runs these tests."""

import os
import shutil

import pytest

from tests.support.server import Server

if "LATENT_TEST_SCREENSHOTS" not in os.environ:
    collect_ignore_glob = ["test_*.py"]

# Chromium would otherwise call home at every start.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="package")
def latent(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("latent")) as server:
        yield server


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert path, "Install Chromium (apt install chromium), or set CHROMIUM to its path"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def console(browser, latent, heat, request):
    """A fresh tab. A script error, a breach of the policy or a change that was not announced fails the test."""
    from tests.console.tab import Tab

    options = {"locale": "en-GB", "timezone_id": "UTC", "reduced_motion": "reduce"}
    with browser.new_context(viewport={"width": 1280, "height": 800}, **options) as context:
        tab = Tab(context.new_page(), latent.url, heat)
        yield tab
        tab.shoot(f"last-{request.node.name}")
    assert not tab.problems, "\n".join(tab.problems)
