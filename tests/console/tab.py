"""One browser tab with the console in it."""

import contextlib
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.heat import Stack

_REPORT_BREACHES = "addEventListener('securitypolicyviolation', (e) => console.error('CSP ' + e.violatedDirective))"

_ASSET = re.compile(r"/console(/\w+\.\w+)?$")
_HARMLESS = re.compile(r"/(auth/tokens|preview|form|health)(\?|$)")
_AXE = """async () => (await axe.run()).violations.flatMap(
  (each) => each.nodes.slice(0, 3).map((node) => `${each.id}: ${node.html.slice(0, 150)} ${node.failureSummary}`))"""


class Tab:
    def __init__(self, page, url, heat):
        self.page, self.url, self.heat = page, url, heat
        self.problems = []
        self._confirming = False
        page.set_default_timeout(60_000)
        page.add_init_script(_REPORT_BREACHES)
        page.on("pageerror", lambda error: self.problems.append(error.stack or error.message))
        page.on("dialog", lambda dialog: (self.problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on("console", self._said)
        page.on("request", self._asked)

    def _said(self, message):
        # Chromium logs each refusal by the API, and those are the console's to explain.
        refusal = message.text.startswith("Failed to load resource") and not _ASSET.search(message.location["url"])
        if message.type == "error" and not refusal:
            self.problems.append(message.text)

    def _asked(self, request):
        changes = request.method != "GET" and not _HARMLESS.search(request.url) and not self._confirming
        if changes or not request.url.startswith(f"{self.url}/"):
            self.problems.append(f"{request.method} {request.url}")

    def visit(self, stack=None, tab="graph"):
        self.page.goto(f"{self.url}/console" + (f"#/stacks/{stack.name}/{stack.id}/{tab}" if stack else ""))

    def submit(self, **fields):
        for name, text in fields.items():
            self.page.locator(f"input[name={name}]").fill(text)
        self.page.keyboard.press("Enter")

    def log_in(self, stack=None, tab="graph", user="demo"):
        self.visit(stack, tab)
        self.submit(user=user, password=self.heat.login["OS_PASSWORD"], project="demo")
        expect(self.page.get_by_role("button", name="Log out")).to_be_visible()
        return self.page

    def show(self, tab):
        self.page.get_by_role("navigation", name="Views").get_by_role("link", name=tab).click()

    def act(self, name):
        actions = self.page.get_by_role("group", name="Actions")
        actions.get_by_text(name, exact=True).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def choose(self, *paths):
        self.page.get_by_label("Choose files").set_input_files(paths)

    @contextlib.contextmanager
    def confirming(self):
        """Outside this, a request that could change a stack fails the test."""
        self._confirming = True
        yield
        self._confirming = False

    def confirm(self, name, then=None):
        with self.confirming():
            self.button(name).click()
            expect(self.page.get_by_role("region", name="Graph")).to_be_visible()
        if then:
            expect(self.status).to_have_text(then)

    def apply(self, then="Update complete"):
        self.confirm("Apply this plan", then)

    def stack(self):
        """The one on view, which the test then deletes at its end."""
        stack = Stack(*re.search(r"#/stacks/([^/]+)/([^/]+)", self.page.url).groups())
        self.heat._made.append(stack)
        return stack

    def audit(self, name):
        """axe must find nothing, and the page must be no wider than the window."""
        if not (axe := os.environ.get("LATENT_TEST_AXE")):
            pytest.skip("LATENT_TEST_AXE does not name axe.min.js")
        expect(self.page.locator("[aria-busy]")).to_have_count(0)
        self.shoot(name)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(Path(axe).read_text())
        self.problems += [f"{name}: {each}" for each in self.page.evaluate(_AXE)]
        if self.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            self.problems.append(f"{name} is wider than the window")

    @property
    def panel(self):
        return self.page.get_by_role("complementary")

    def node(self, name):
        return self.page.locator(f'.node[data-key="{name}"] .face')

    @property
    def status(self):
        return self.page.get_by_role("status")

    @property
    def cause(self):
        return self.page.get_by_role("region", name="Root cause")

    def shoot(self, name):
        self.page.screenshot(path=Path(os.environ["LATENT_TEST_SCREENSHOTS"], f"{name}.png"))
