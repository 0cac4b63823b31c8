"""What a deployment says while its server is silent."""

import time

import pytest

from chalicelib.resources.software import answers, rows

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}


@pytest.fixture
def deployment(bench):
    # Its guest cannot reach the harness's address, so it stays silent.
    server = bench.create("OS::Nova::Server", SERVER | {"user_data_format": "SOFTWARE_CONFIG", "user_data": "echo up"})
    return bench.resource("OS::Heat::SoftwareDeployment", {"server": server})


def step(deployment, waited, left=3600):
    outcome = deployment.step("create", started=time.time() - waited, deadline=time.time() + left)
    deployment.keep("create", outcome)
    return outcome


def test_after_a_few_minutes_one_event_names_the_agent(deployment):
    early = step(deployment, 0)
    assert (list(early.notes), early.until <= time.time() + answers.WARN_AFTER) == ([], True)
    (note,) = step(deployment, answers.WARN_AFTER).notes
    assert "has not yet asked for its configuration" in note and "{latent: {agent: true}}" in note
    assert not step(deployment, answers.WARN_AFTER + 60).notes


def test_a_server_that_has_asked_gets_no_such_event(bench, deployment):
    step(deployment, 0)
    bench.rows[rows.GUEST, rows.guest_key(deployment.props["server"], "asked")] = {"asked": []}
    assert not step(deployment, answers.WARN_AFTER).notes


@pytest.mark.simulated
def test_its_timeout_quotes_the_console_log(deployment):
    reason = step(deployment, 0, left=0).message
    assert reason.endswith(f"The end of the console log of {deployment.props['server']}:\nup")
