"""One browser tab with the console in it."""

import os
from pathlib import Path

from playwright.sync_api import expect

_REPORT_BREACHES = "addEventListener('securitypolicyviolation', (e) => console.error('CSP ' + e.violatedDirective))"


class Tab:
    def __init__(self, page, url, heat):
        self.page, self.url, self.heat = page, url, heat
        self.problems = []
        page.set_default_timeout(60_000)
        page.add_init_script(_REPORT_BREACHES)
        page.on("pageerror", lambda error: self.problems.append(error.stack or error.message))
        page.on("dialog", lambda dialog: (self.problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on("console", self._said)
        page.on("request", self._asked)

    def _said(self, message):
        # Chromium logs each refusal by the API, and those are the console's to explain.
        refusal = message.text.startswith("Failed to load resource") and "/console" not in message.location["url"]
        if message.type == "error" and not refusal:
            self.problems.append(message.text)

    def _asked(self, request):
        changes = request.method != "GET" and not request.url.startswith(f"{self.url}/identity/v3/auth/tokens")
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
