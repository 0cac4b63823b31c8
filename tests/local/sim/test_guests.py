import base64
import json
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from unittest.mock import Mock

import pytest
import yaml

from chalicelib.local.sim.cloud import SimulatedCloud
from chalicelib.local.sim.guests import user_data
from chalicelib.local.sim.guests.transport import Dropped, send_to_loopback

URL = "http://127.0.0.1:9/signal/abc"
CURL = f"curl -i -X POST -H 'X-Auth-Token: t0k' -H 'Content-Type: application/json' -H 'Accept: application/json' {URL}"
GOOD, BAD = """--data-binary '{"status": "SUCCESS"}'""", """--data-binary '{"status": "FAILURE"}'"""
SUCCESS = '{"status": "SUCCESS"}'


def bodies(script):
    signals, _ = user_data.read(script.encode(), "server")
    for signal in signals:
        assert (signal["method"], signal["url"], signal["headers"]["X-Auth-Token"]) == ("POST", URL, "t0k")
    return [signal["body"] for signal in signals]


def mime(**parts):
    message = MIMEMultipart()
    for name, text in parts.items():
        part = MIMEText(text, "x-cfninitdata", "utf-8")
        part.add_header("Content-Disposition", "attachment", filename=name.replace("_", "-"))
        message.attach(part)
    return message.as_string()


def boot(api, text):
    return api.boot(user_data=base64.b64encode(text.encode()).decode())[0]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"#!/bin/sh\n# it's a comment\n{CURL}\n{CURL} \\\n  {GOOD} >/dev/null 2>&1", ["", SUCCESS]),
        (f'notify="{CURL}"\n$notify {GOOD}', [SUCCESS]),
        (f'export N="{CURL}"; eval "$N"', [""]),
        (f'wc_notify() {{\n  {CURL} "$@"\n}}\nwc_notify {GOOD}\nwc_notify', [SUCCESS, ""]),
        (f'function tell {{ {CURL} -d "{{\\"status\\": \\"$1\\"}}"; }}\ntell SUCCESS', [SUCCESS]),
        (f"fail() {{ {CURL} {BAD}; }}\ntrap fail ERR\nmake || fail\nmake && {CURL} {GOOD}", [SUCCESS]),
        (f"make || {{ echo no; {CURL} {BAD}; }}\n{CURL} {GOOD}", [SUCCESS]),
        (f"if [ $? -eq 0 ]; then\n {CURL} {GOOD}\nelse\n {CURL} {BAD}\nfi", [SUCCESS]),
        (f"if [ $? -ne 0 ]; then {CURL} {BAD}; else {CURL} {GOOD}; fi", [SUCCESS]),
        (f"cat > /etc/motd <<EOF\ndon't\nEOF\n{CURL}", [""]),
        (f"echo {CURL}\n# {CURL}\ncurl -O http://127.0.0.1:9/download", []),
        (f"again() {{ again; again; again; again; }}\n{CURL}\nagain", [""]),
        (mime(cfn_userdata=f"{CURL} {GOOD}"), [SUCCESS]),
        ("#cloud-config\n" + yaml.safe_dump({"runcmd": ["true", f"{CURL} {GOOD}"], "z": 1}), [SUCCESS]),
        ("#cloud-config\n" + yaml.safe_dump({"runcmd": [f"true\n{CURL} {GOOD}\n"]}), [SUCCESS]),
        ("#cloud-config\n" + yaml.safe_dump({"runcmd": [["sh", "-c", f"{CURL} {GOOD}"]]}), [SUCCESS]),
        (f"#cloud-config\nruncmd:\n  - |\n    true\n    {CURL}\n", [""]),
    ],
    ids=lambda value: "",
)
def test_the_signals_of_a_script_whose_commands_succeed(script, expected):
    assert bodies(script) == expected


@pytest.mark.parametrize(("options", "status"), [("-e $?", "SUCCESS"), ("-e 1", "FAILURE"), ("-s false", "FAILURE")])
def test_cfn_signal(options, status):
    [signal], _ = user_data.read(f"/opt/aws/bin/cfn-signal {options} -r 'All set' '{URL}?a=1&b=2'".encode(), "server")
    assert (signal["method"], signal["url"], signal["headers"]) == ("PUT", f"{URL}?a=1&b=2", {})
    sent = json.loads(signal["body"])
    assert (sent["Status"], sent["Reason"], sent["UniqueId"]) == (status, "All set", "server")


def test_user_data_is_never_run(sim, api, tmp_path):
    boot(api, f'#!/bin/sh\ntouch {tmp_path}/a\n{CURL} -d "$(touch {tmp_path}/b)"')
    sim.cloud.tick()
    sim.cloud.tick()
    assert len(sim.sent) == 1
    assert list(tmp_path.iterdir()) == []


def test_a_signal_is_retried_across_a_restart(sim, tmp_path):
    down = Mock(side_effect=[ConnectionRefusedError(), (503, {}, b"")])
    cloud = SimulatedCloud(sim.cloud.url, tmp_path, sim.clock, send=down)
    boot(sim.user(cloud=cloud), CURL)
    for _ in range(2):
        cloud.tick()
        sim.clock.sleep(1)
    cloud.close()
    cloud = SimulatedCloud(sim.cloud.url, tmp_path, sim.clock, send=sim.cloud.send)
    cloud.tick()
    cloud.close()
    assert (down.call_count, len(sim.sent)) == (2, 1)


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (500, 9)])
def test_retries_end(sim, api, status, tries):
    sim.cloud.send = Mock(return_value=(status, {}, b""))
    boot(api, CURL)
    for _ in range(20):
        sim.cloud.tick()
        sim.clock.sleep(60)
    assert sim.cloud.send.call_count == tries


def test_each_deployment_is_answered_once(sim, api):
    configs, answers = [], []

    def send(method, url, headers, body):
        if method == "GET":
            return 200, {}, json.dumps({"deployments": configs}).encode()
        answers.append((method, url, json.loads(body)["deploy_status_code"]))
        return 200, {}, b""

    def deploy(key):
        inputs = {"deploy_signal_id": f"{URL}/{key}", "deploy_signal_verb": "PUT"}
        configs.append({"id": key, "inputs": [{"name": name, "value": value} for name, value in inputs.items()]})
        for _ in range(3):
            sim.clock.sleep(10)
            sim.cloud.tick()

    sim.cloud.send = send
    path = boot(api, mime(cfn_init_data=json.dumps({"os-collect-config": {"request": {"metadata_url": URL}}})))
    deploy("a")
    deploy("b")
    api(204, f"DELETE {path}")
    deploy("c")
    assert answers == [("PUT", f"{URL}/a", 0), ("PUT", f"{URL}/b", 0)]


@pytest.mark.parametrize(
    "url",
    [
        "http://192.0.2.1/",
        "http://example.test/",
        "http://127.0.0.1.example.test/",
        "http://127.0.0.1@192.0.2.1/",
        "http://[2001:db8::1]/",
        "http://0.0.0.0/",
        "ftp://127.0.0.1/",
        "http://127.0.0.1:port/",
        "nonsense",
    ],
)
def test_only_loopback_is_reached(url):
    connect = Mock()
    with pytest.raises(Dropped):
        send_to_loopback("POST", url, {}, b"", connect)
    connect.assert_not_called()


def test_localhost_is_not_resolved():
    connect = Mock()
    connect.return_value.getresponse.return_value = Mock(status=200, getheaders=list, read=bytes)
    assert send_to_loopback("PUT", "http://localhost:81/a?b=c", {}, b"x", connect) == (200, {}, b"")
    assert connect.call_args.args == ("127.0.0.1", 81)
    connect.return_value.request.assert_called_once_with("PUT", "/a?b=c", b"x", {"Host": "localhost:81"})
