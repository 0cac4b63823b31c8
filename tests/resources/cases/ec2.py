from tests.resources.cases.cinder import VOLUME
from tests.resources.cases.neutron import INTERFACE
from tests.resources.cases.nova import OTHER_SERVER, SERVER
from tests.resources.harness import Case, Need


def ec2(type, props=None, **more):
    return Need(f"AWS::EC2::{type}", props or {}, **more)


def case(type, props, **more):
    return Case(f"AWS::EC2::{type}", props, **more)


def tags(**given):
    return [{"Key": key, "Value": value} for key, value in given.items()]


VPC = ec2("VPC", shared=True)
SUBNET = ec2("Subnet", {"VpcId": VPC, "CidrBlock": "10.72.0.0/24"}, shared=True)
GROUP = ec2("SecurityGroup", {"GroupDescription": "peers"}, shared=True)
TABLE = ec2("RouteTable", {"VpcId": VPC})
NIC = ec2("NetworkInterface", {"SubnetId": SUBNET})
EIP = ec2("EIP")
SSH = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": "22", "CidrIp": "0.0.0.0/0"}
PING = {"IpProtocol": "icmp", "FromPort": "-1", "ToPort": "-1", "SourceSecurityGroupId": GROUP}


def routers_on(bench, subnet):
    ports = bench.cloud.list("network", "/ports", "ports", {"fixed_ips": f"subnet_id={subnet}"})
    return [port["device_id"] for port in ports if port["device_owner"] == "network:router_interface"]


def has_a_router(subnet):
    assert len(routers_on(subnet.bench, subnet.id)) == 1


def is_on_the_table(association):
    assert routers_on(association.bench, association.props["SubnetId"]) == [association.props["RouteTableId"]]


def table_has_gateway(attachment):
    assert attachment.bench.need(TABLE).attribute("show", "external_gateway_info", "network_id")


def rules_are_counted(group):
    directions = [rule["direction"] for rule in group.attribute("show", "security_group_rules")]
    assert directions.count("ingress") == len(group.props["SecurityGroupIngress"])
    assert directions.count("egress") == (len(group.props["SecurityGroupEgress"] or ()) or 2)


def is_referred_to_by_address(eip):
    assert eip.reference == eip.attribute("show", "floating_ip_address")
    assert bool(eip.attribute("show", "port_id")) == bool(eip.props["InstanceId"])


def reaches_its_target(association):
    bench = association.bench
    port = bench.cloud.get("network", f"/ports/{bench.need(EIP).attribute('show', 'port_id')}")["port"]
    assert association.props["NetworkInterfaceId"] == port["id"] or association.props["InstanceId"] == port["device_id"]


CASES = [
    case("VPC", {"CidrBlock": "10.73.0.0/16"}, expect={("show", "tags"): ["CidrBlock=10.73.0.0/16"]}),
    case(
        "Subnet",
        {"VpcId": VPC, "CidrBlock": "10.72.1.0/24", "AvailabilityZone": "nova", "Tags": tags(a="b")},
        expect={"AvailabilityZone": "nova", ("show", "tags"): ["a=b"]},
        verify=has_a_router,
    ),
    case("RouteTable", {"VpcId": VPC}, expect={("show", "status"): "ACTIVE"}),
    case("SubnetRouteTableAssociation", {"RouteTableId": TABLE, "SubnetId": SUBNET}, verify=is_on_the_table),
    case("VPCGatewayAttachment", {"VpcId": VPC}, after=(TABLE,), verify=table_has_gateway),
    case(
        "NetworkInterface",
        {"SubnetId": SUBNET, "PrivateIpAddress": "10.72.0.77", "Description": "mine"},
        update={"GroupSet": [GROUP]},
        expect={"PrivateIpAddress": "10.72.0.77", ("show", "description"): "mine"},
        expect_updated={("show", "security_groups"): [GROUP]},
    ),
    case(
        "SecurityGroup",
        {"GroupDescription": "mine", "SecurityGroupIngress": [SSH, PING]},
        update={"SecurityGroupIngress": [PING], "SecurityGroupEgress": [{"IpProtocol": "-1", "CidrIp": "10.0.0.0/8"}]},
        expect={("show", "description"): "mine"},
        verify=rules_are_counted,
    ),
    case(
        "EIP", {"InstanceId": SERVER}, update={"InstanceId": None}, after=(INTERFACE,), verify=is_referred_to_by_address
    ),
    case(
        "EIPAssociation",
        {"EIP": EIP, "InstanceId": OTHER_SERVER},
        update={"EIP": None, "InstanceId": None, "AllocationId": EIP.attr("AllocationId"), "NetworkInterfaceId": NIC},
        after=(INTERFACE,),
        verify=reaches_its_target,
    ),
    case(
        "Volume",
        {"AvailabilityZone": "nova", "Size": 1, "Tags": tags(a="b")},
        expect={("show", "metadata"): {"a": "b"}},
        simulated=True,
    ),
    case(
        "VolumeAttachment",
        {"InstanceId": SERVER, "VolumeId": VOLUME, "Device": "/dev/vdb"},
        expect={("show", "volumeId"): VOLUME},
        simulated=True,
    ),
    case(
        "Instance",
        {
            "ImageId": "cirros",
            "InstanceType": "m1.tiny",
            "SubnetId": SUBNET,
            "Tags": tags(a="b"),
            "UserData": "#!/bin/sh",
        }
        | {"Volumes": [{"VolumeId": VOLUME, "Device": "/dev/vdb"}]},
        update={"InstanceType": "m1.small", "Tags": tags(c="d"), "NetworkInterfaces": [NIC]},
        expect={"AvailabilityZone": "nova", ("show", "os-extended-volumes:volumes_attached", 0, "id"): VOLUME},
        expect_updated={"PrivateIp": NIC.attr("PrivateIpAddress"), ("show", "metadata"): {"c": "d"}},
        simulated=True,
    ),
]
