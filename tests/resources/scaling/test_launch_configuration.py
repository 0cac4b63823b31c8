from tests.resources.cases.nova import SERVER


def test_an_empty_value_is_a_gap_that_the_server_fills(bench):
    launch = bench.create("AWS::AutoScaling::LaunchConfiguration", {"InstanceId": SERVER, "ImageId": ""})
    assert launch.attribute("show", "ImageId") == bench.need(SERVER).attribute("show", "image", "id")
