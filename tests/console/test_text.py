"""Whatever a stack says stays text."""

import pytest
from playwright.sync_api import Error, expect

from tests.console.templates import gate, step
from tests.support.guest import hot
from tests.support.waiting import until

MARKUP = '<img src=x onerror=alert(1)><script>alert(2)<script><u id="made">&amp;'
NAME = '"><u id=made>?a=b&c#d %41'
LINK = "javascript:alert(3)"


def test_markup_is_shown_and_never_made(console, heat):
    resources = {NAME: step(value=MARKUP), "__proto__": step(), "handle": ("WaitConditionHandle", {})}
    template = hot({MARKUP: MARKUP, "link": LINK, "long": [2**64 + 1]}, **resources, wait=gate("handle", NAME))
    template |= {"description": MARKUP, "parameters": {"given": {"type": "string", "default": MARKUP}}}
    template["outputs"]["link"]["description"] = MARKUP
    stack = heat.create(template, tags=["<u>tag"], wait=False)
    page = console.log_in()

    def shows(selector, text):
        expect(page.locator(selector).filter(has_text=text).first).to_be_visible()
        assert page.locator("main :is(img, script, u), main a:not([href^='#/'])").count() == 0

    shows("td", MARKUP)
    page.get_by_role("link", name=stack.name).click()
    shows(".description", MARKUP)
    shows("dd", "<u>tag")
    shows(".node", "__proto__")
    heat.wait_resource(stack, "wait", "CREATE_IN_PROGRESS")
    page.locator(".face", has_text=NAME).click()
    shows("aside h2", NAME)
    shows("aside pre", MARKUP)
    heat.signal(stack, "handle", {"status": "FAILURE", "reason": MARKUP})
    shows(".cause", MARKUP)
    console.show("Timeline")
    shows(".span", NAME)
    console.show("Events")
    shows("td", MARKUP)
    shows("th", NAME)
    console.shoot("markup")
    console.show("Resources")
    shows("th", NAME)
    console.show("Template")
    shows("pre", "<img src=x onerror=alert(1)>")
    console.show("History")
    page.get_by_role("link", name="Revision 1").click()
    shows(".change", NAME)
    console.act("Update")
    expect(page.get_by_label("given")).to_have_value(MARKUP)
    console.button("Review the plan").click()
    shows(".change", "wait")
    console.visit(stack)
    console.show("Outputs")
    for selector, text in [("th", MARKUP), ("th p", MARKUP), ("pre", MARKUP), ("pre", LINK), ("pre", str(2**64 + 1))]:
        shows(selector, text)


def test_the_policy_holds_and_a_breach_would_fail_these_tests(console):
    console.visit()
    with pytest.raises(Error, match="TrustedHTML"):
        console.page.evaluate("document.body.innerHTML = '<u></u>'")
    console.page.evaluate("document.body.setAttribute('style', 'color: red')")
    console.page.evaluate("reportError(new Error('boom'))")

    def noticed():
        said = console.page.title() and str(console.problems)  # Playwright delivers events only during a call.
        return all(each in said for each in ("CSP require-trusted-types-for", "CSP style-src-attr", "boom"))

    until(noticed, 20, lambda: console.problems)
    console.problems.clear()
