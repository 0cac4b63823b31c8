import json

import requests
from playwright.sync_api import expect

from tests.console.templates import step
from tests.support.guest import hot
from tests.support.heat import Heat
from tests.support.server import Server

KEY = "latent.session.1"


def held_token(page):
    return json.loads(page.evaluate(f"sessionStorage['{KEY}']"))["token"]


def keystone(heat, method, token):
    headers = {"X-Auth-Token": token, "X-Subject-Token": token}
    return requests.request(method, f"{heat.server.url}/identity/v3/auth/tokens", headers=headers)


def test_refusals_then_a_login_that_ends_with_its_token(console, heat):
    page, password = console.page, heat.login["OS_PASSWORD"]
    console.visit()
    console.submit(user="demo", password="wrong")
    expect(page.get_by_role("alert")).to_contain_text("does not accept this user name")
    console.submit(password=password, project="alt")
    expect(page.get_by_role("alert")).to_have_text("You have no role in a project alt.")
    console.submit(project="")
    expect(page.get_by_text("No stacks yet")).to_be_visible()
    page.reload()
    token = held_token(page)
    assert f'"{password}"' not in page.evaluate("Object.values({...sessionStorage, ...localStorage}).join()")
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("User name")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0
    assert keystone(heat, "GET", token).status_code in (401, 404)


def test_a_reader_comes_back_to_the_same_page_after_an_expiry(console, heat):
    stack = heat.create(hot({"answer": "forty-two"}))
    page = console.log_in(stack, "outputs", user="reader")
    expect(page.get_by_text("forty-two")).to_be_visible()
    held = page.evaluate(f"sessionStorage['{KEY}']").replace(held_token(page), "expired")
    page.evaluate(f"(held) => sessionStorage['{KEY}'] = held", held)
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Your login has expired")
    console.submit(user="reader", password=heat.login["OS_PASSWORD"])
    expect(page.get_by_text("forty-two")).to_be_visible()


def test_switching_projects(console, heat):
    alt, identity = heat.as_user("alt"), heat.as_user("admin").cloud.identity
    stack = alt.create(hot(one=step()), "elsewhere")
    user = next(each for each in identity.users() if each.name == "colleague")
    role = next(each for each in identity.roles() if each.name == "member")
    assert identity.put(f"/projects/{alt.project}/users/{user.id}/roles/{role.id}").ok
    page = console.log_in(user="colleague")
    expect(page.get_by_text("No stacks yet")).to_be_visible()
    page.get_by_role("combobox", name="Project").select_option(label="alt")
    page.get_by_role("link", name="elsewhere").click()
    expect(console.status).to_have_text("Create complete")
    shared = page.url

    for user, said in {"demo": "which your login cannot open", "colleague": stack.id[:8]}.items():
        console.button("Log out").click()
        page.goto(shared)
        console.submit(user=user, password=heat.login["OS_PASSWORD"], project="demo")
        expect(page.locator("main")).to_contain_text(said)


def test_a_pasted_token_is_not_revoked(console, heat):
    page = console.page
    console.visit()
    page.get_by_role("button", name="Use a token instead").click()
    console.submit(token="stale")
    expect(page.get_by_role("alert")).to_contain_text("does not accept this token")
    console.submit(token=f" {heat.token} ")
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("User name")).to_be_visible()
    assert keystone(heat, "GET", heat.token).status_code == 200


def test_with_the_front_off_and_below_a_stage_prefix(console, tmp_path):
    with Server(tmp_path, env={"LATENT_KEYSTONE_FRONT": "false"}) as server:
        heat, page = Heat(server, server.login() | {"OS_AUTH_URL": f"{server.url}/cloud/identity/v3"}), console.page
        stack = heat.create(hot(one=step()))
        console.url = f"{server.url}/prod"  # Any request outside it fails the test.
        page.route("**/prod/**", lambda route: route.continue_(url=route.request.url.replace("/prod/", "/", 1)))
        console.visit(stack)
        expect(page.get_by_text("Password login is switched off here")).to_be_visible()
        console.shoot("front-off")
        console.submit(token=heat.token, project="another")
        expect(page.get_by_role("alert")).to_have_text("The token is not for this project.")
        console.submit(project=heat.project)
        expect(console.node("one")).to_be_visible()
        page.goto("about:blank")  # It would go on asking a service that has stopped.
