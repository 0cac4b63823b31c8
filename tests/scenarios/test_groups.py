"""Nested stacks and resource groups, through the API."""

from tests.support.heat import Stack

VERSION = {"heat_template_version": "2021-04-16"}
MEMBER = """
heat_template_version: 2021-04-16
parameters: {label: {type: string, default: none}}
resources:
  secret: {type: OS::Heat::RandomString, properties: {salt: SALT}}
outputs:
  label: {value: {get_param: label}}
  OS::stack_id: {value: {get_resource: secret}}
"""
FILES = {"member.yaml": MEMBER}


def group(count, remove=(), member=None, policy=None):
    member = member or {"type": "member.yaml", "properties": {"label": "n%index%"}}
    properties = {"count": count, "resource_def": member, "removal_policies": [{"resource_list": list(remove)}]}
    return VERSION | {
        "resources": {
            "g": {"type": "OS::Heat::ResourceGroup", "properties": properties, "update_policy": policy or {}}
        },
        "outputs": {"refs": {"value": {"get_attr": ["g", "refs_map"]}}},
    }


def nested(heat, stack, name):
    [link] = [each["href"] for each in heat.resource(stack, name)["links"] if each["rel"] == "nested"]
    return Stack(*link.split("/")[-2:])


def test_an_identical_update_or_growth_leaves_members_alone(heat):
    stack = heat.create(group(3), files=FILES)
    before = heat.outputs(stack)["refs"]
    heat.update(stack, group(3), files=FILES)
    assert heat.outputs(stack)["refs"] == before
    heat.update(stack, group(4), files=FILES)
    after = heat.outputs(stack)["refs"]
    assert len(after) == 4
    assert before.items() <= after.items()


def test_a_preview_names_what_an_edit_of_the_members_file_would_replace(heat):
    stack = heat.create(group(2), files=FILES)
    body = {"template": group(2), "files": {"member.yaml": MEMBER.replace("SALT", "other")}}
    changes = heat.request("PUT", f"{stack.path}/preview", body, params={"show_nested": True}).json()
    assert [each["resource_name"] for each in changes["resource_changes"]["replaced"]] == ["secret", "secret"]


def test_the_member_that_is_named_goes_and_an_unmatched_name_is_reported(heat):
    stack = heat.create(group(3), files=FILES)
    before = heat.outputs(stack)["refs"]
    heat.update(stack, group(2, [before["1"]]), files=FILES)
    assert heat.outputs(stack)["refs"] == {"0": before["0"], "2": before["2"]}
    heat.update(stack, group(3, [before["1"], "stranger"]), files=FILES)
    assert set(heat.outputs(stack)["refs"]) == {"0", "2", "3"}
    [warning] = [each for each in heat.events(stack) if "Warning" in each["resource_status_reason"]]
    assert "stranger" in warning["resource_status_reason"]


def test_a_rolling_update_stops_at_the_first_bad_batch_and_rolls_back(heat):
    def template(**properties):
        member = {"type": "OS::Heat::TestResource", "properties": properties}
        return group(4, member=member, policy={"rolling_update": {"max_batch_size": 1}})

    stack = heat.create(template())
    heat.update(stack, template(fail=True), expect="ROLLBACK_COMPLETE", disable_rollback=False)
    events = heat.events(nested(heat, stack, "g"))
    touched = {each["resource_name"] for each in events if each["resource_status"].startswith("UPDATE")}
    assert touched & {"0", "1", "2", "3"} == {"3"}


def test_a_rolling_update_can_move_to_a_file_of_another_name(heat):
    policy = {"rolling_update": {"max_batch_size": 2}}
    stack = heat.create(group(3, policy=policy), files=FILES)
    heat.update(stack, group(3, member={"type": "new.yaml"}, policy=policy), files={"new.yaml": MEMBER})
    assert [each["resource_type"] for each in heat.resources(nested(heat, stack, "g")).values()] == ["new.yaml"] * 3


def refusal(heat, resource, **body):
    template = VERSION | {"resources": {"r": resource}}
    reply = heat.request("POST", "/stacks", {"stack_name": "refused", "template": template, **body})
    assert reply.status_code == 400
    return reply.json()["error"]["message"]


def test_a_stack_in_a_region_that_the_cloud_lacks_is_refused(heat):
    properties = {"template": MEMBER, "context": {"region_name": "Nowhere"}}
    assert 'region "Nowhere"' in refusal(heat, {"type": "OS::Heat::Stack", "properties": properties})


def test_a_template_that_stands_in_for_another_must_have_its_outputs(heat):
    registry = {"My::Type": "member.yaml", "resources": {"r": {"My::Type": "other.yaml"}}}
    files = FILES | {"other.yaml": MEMBER.replace("label: {value", "other: {value")}
    message = refusal(heat, {"type": "My::Type"}, files=files, environment={"resource_registry": registry})
    assert message == "Attribute label for facade My::Type missing in provider"


def test_a_fault_in_a_members_file_is_reported_with_its_whole_path(heat):
    message = refusal(heat, group(2)["resources"]["g"], files={"member.yaml": MEMBER.replace("salt", "length")})
    assert message.startswith("resources.r<nested_stack>.resources.0<member.yaml>.resources.secret")
    assert "properties.length (member.yaml, line 5" in message


def test_chains_and_stacks_given_as_text(heat):
    chain = {"resources": ["member.yaml", "member.yaml"], "resource_properties": {"label": "link"}}
    inner = {"template": {"get_file": "member.yaml"}, "parameters": {"label": {"get_attr": ["c", "resource.1.label"]}}}
    template = VERSION | {
        "resources": {
            "c": {"type": "OS::Heat::ResourceChain", "properties": chain},
            "s": {"type": "OS::Heat::Stack", "properties": inner},
        },
        "outputs": {"label": {"value": {"get_attr": ["s", "outputs", "label"]}}},
    }
    stack = heat.create(template, files=FILES)
    assert heat.outputs(stack) == {"label": "link"}
    events = [(each["resource_name"], each["resource_status"]) for each in heat.events(nested(heat, stack, "c"))]
    assert events.index(("0", "CREATE_COMPLETE")) < events.index(("1", "CREATE_IN_PROGRESS"))
