import json

import pytest

pytestmark = pytest.mark.faithful

NOBODY = "11111111-2222-4333-8444-555555555555"


def test_a_bad_server_is_refused_at_once(api):
    good = {"name": "a", "flavorRef": "1", "imageRef": api.named("image/images", "cirros")["id"]}
    for version, fields in (
        ("2.37", {}),
        ("2.51", {"networks": "none", "tags": ["a"]}),
        ("2.57", {"networks": "none", "personality": []}),
        ("2.36", {"networks": "auto"}),
    ):
        api(400, "POST compute/servers", {"server": good | fields}, version)
    for fields in (
        {"flavorRef": "m1.tiny"},
        {"imageRef": NOBODY},
        {"imageRef": ""},
        {"key_name": "nobody"},
        {"key_name": None},
        {"tags": ["x" * 61]},
        {"metadata": {"a": 1}},
        {"user_data": "A" * 65536},
        {"availability_zone": "moon"},
        {"security_groups": [{"name": "nobody"}]},
        {"networks": [{"uuid": "private"}]},
        {"networks": [{"uuid": NOBODY}]},
        {"networks": [{"port": NOBODY}]},
        {"networks": [{"uuid": api.make("network/networks")["id"]}]},
    ):
        api(400, "POST compute/servers", {"server": good | {"networks": "none"} | fields}, "2.79")
    api(406, "GET compute/servers", version="2.999")


def test_labels_and_filters(api):
    marker = api.unique()
    path, _ = api.boot(None, name=marker, tags=[marker], metadata={"a": "1"})
    api(409, f"PUT {path}/tags", {"tags": []}, "2.26")
    server = api.reaches(path, "ACTIVE", "2.79")

    def listed(query, version="2.79"):
        return server["id"] in [row["id"] for row in api(200, f"GET compute/servers?{query}", None, version)["servers"]]

    assert listed(f"tags={marker}") and listed(f"name={marker[2:-1]}.")
    assert not listed("tags=other") and not listed(f"not-tags={marker}")
    assert listed("tags=other", "2.1") and listed("description=other", "2.60")
    assert "tags" not in api(200, f"GET {path}")["server"]
    assert server["flavor"]["original_name"] == "m1.tiny" and "id" not in server["flavor"]
    assert api(200, f"POST {path}/metadata", {"metadata": {"b": "2"}})["metadata"] == {"a": "1", "b": "2"}
    api(204, f"DELETE {path}/metadata/a")
    api(404, f"DELETE {path}/metadata/a")
    api(201, f"PUT {path}/tags/new", version="2.26")
    assert api(200, f"PUT {path}", {"server": {"name": "renamed"}})["server"]["name"] == "renamed"
    api(400, "GET compute/servers/detail?colour=red", version="2.79")


def test_actions(api):
    path, server = api.boot()

    def act(status, name, body=None, version=None):
        return api(status, f"POST {path}/action", {name: body}, version)

    act(400, "resize", {"flavorRef": "1"})
    act(409, "confirmResize")
    act(202, "resize", {"flavorRef": "2"})
    assert api.reaches(path, "VERIFY_RESIZE")["flavor"]["id"] == "2"
    act(204, "confirmResize")
    api.reaches(path, "ACTIVE")
    for action, status in (
        ("suspend", "SUSPENDED"),
        ("resume", "ACTIVE"),
        ("os-stop", "SHUTOFF"),
        ("os-start", "ACTIVE"),
    ):
        act(202, action)
        api.reaches(path, status)
        act(409, action)
    assert act(202, "rebuild", {"imageRef": server["image"]["id"], "name": "again"})["server"]["status"] == "REBUILD"
    assert api.reaches(path, "ACTIVE")["name"] == "again"
    image = (
        "image/images/" + act(202, "createImage", {"name": api.unique(), "metadata": {"k": "v"}}, "2.45")["image_id"]
    )
    api.made.append((f"DELETE {image}", None))
    assert api(200, f"GET {image}")["k"] == "v"


def test_a_server_owns_only_the_ports_that_it_made(api):
    network, _ = api.network()
    given, later = (api.make("network/ports", network_id=network["id"])["id"] for _ in range(2))
    path, server = api.boot(networks=[{"port": given}, {"uuid": network["id"], "fixed_ip": "192.168.7.2"}])
    assert "192.168.7.2" in [entry["addr"] for entry in server["addresses"][network["name"]]]
    api(403, f"DELETE network/ports/{given}")
    api(409, f"POST {path}/os-interface", {"interfaceAttachment": {"port_id": given}})
    api(404, f"POST {path}/os-interface", {"interfaceAttachment": {"port_id": NOBODY}})
    api(202, f"DELETE {path}/os-interface/{NOBODY}")
    api(404, f"GET {path}/os-interface/{later}")
    api(200, f"POST {path}/os-interface", {"interfaceAttachment": {"port_id": later}})
    assert len(api(200, f"GET {path}/os-interface")["interfaceAttachments"]) == 3
    api(202, f"DELETE {path}/os-interface/{later}")
    api.until(f"network/ports/{later}", lambda port: not port["device_id"])
    api(204, f"DELETE {path}")
    api.gone(path)
    left = api(200, f"GET network/ports?network_id={network['id']}")["ports"]
    assert {port["id"]: port["device_id"] for port in left} == {given: "", later: ""}


def test_volumes_attach_through_nova(api):
    image = api.named("image/images", "cirros")["id"]
    root = {"source_type": "image", "destination_type": "volume", "uuid": image, "boot_index": 0, "volume_size": 1}
    path, server = api.boot(imageRef="", block_device_mapping_v2=[root | {"delete_on_termination": True}])
    assert server["image"] == ""
    root_id = server["os-extended-volumes:volumes_attached"][0]["id"]
    key = api.make("volume/volumes", size=1)["id"]
    volume, attachments = f"volume/volumes/{key}", f"{path}/os-volume_attachments"
    api.reaches(volume, "available")
    assert api(200, f"POST {attachments}", {"volumeAttachment": {"volumeId": key}})["volumeAttachment"]["id"] == key
    [attached] = api.reaches(volume, "in-use")["attachments"]
    assert attached["server_id"] == server["id"]
    api(400, f"POST {attachments}", {"volumeAttachment": {"volumeId": key}})
    api(400, f"DELETE {volume}")
    api(409, f"DELETE volume/attachments/{attached['attachment_id']}", version="3.27")
    api(400, f"DELETE {attachments}/{root_id}")
    api(202, f"DELETE {attachments}/{key}")
    api.reaches(volume, "available")
    api.gone(f"{attachments}/{key}")
    api(204, f"DELETE {path}")
    api.gone(path)
    api.gone(f"volume/volumes/{root_id}")


def test_key_pairs(api):
    name = api.unique()
    api(400, "POST compute/os-keypairs", {"keypair": {"name": name}}, "2.92")
    api(400, "POST compute/os-keypairs", {"keypair": {"name": name, "public_key": "nonsense"}})
    api(400, "POST compute/os-keypairs", {"keypair": {"name": "a.b"}})
    api.made.append((f"DELETE compute/os-keypairs/{name}", None))
    made = api(201, "POST compute/os-keypairs", {"keypair": {"name": name}}, "2.10")["keypair"]
    assert "PRIVATE KEY" in made["private_key"]
    api(409, "POST compute/os-keypairs", {"keypair": {"name": name, "public_key": made["public_key"]}})
    assert "private_key" not in api(200, f"GET compute/os-keypairs/{name}")["keypair"]
    api(202, f"DELETE compute/os-keypairs/{name}")
    api(404, f"GET compute/os-keypairs/{name}")


def test_anti_affinity_admits_one_server(api):
    group = api.make("compute/os-server-groups", "2.64", name=api.unique(), policy="anti-affinity")
    api(400, "POST compute/os-server-groups", {"server_group": {"name": "a", "policies": ["soft-affinity"]}})
    hints = {"os:scheduler_hints": {"group": group["id"]}}
    api.boot(beside=hints)
    assert "No valid host" in api.boot("ERROR", beside=hints)[1]["fault"]["message"]
    assert group["id"] in str(api(200, "GET compute/os-server-groups?name=other"))


def test_the_image_of_a_server_on_a_volume_lists_snapshots(api):
    cirros = api.named("image/images", "cirros")["id"]
    key = api.make("volume/volumes", size=1, imageRef=cirros)["id"]
    api.reaches(f"volume/volumes/{key}", "available")
    root = {"source_type": "volume", "destination_type": "volume", "uuid": key, "boot_index": 0}
    path, _ = api.boot(imageRef="", block_device_mapping_v2=[root])
    image_id = api(202, f"POST {path}/action", {"createImage": {"name": api.unique()}}, "2.45")["image_id"]
    api.made.append((f"DELETE image/images/{image_id}", None))
    image = api.reaches(f"image/images/{image_id}", "active")
    [mapping] = json.loads(image["block_device_mapping"])
    snapshot = f"volume/snapshots/{mapping['snapshot_id']}"
    api.made.append((f"DELETE {snapshot}", None))
    assert (image["size"], api.reaches(snapshot, "available")["volume_id"]) == (0, key)
