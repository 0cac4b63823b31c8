"""The EC2 types together, in the order that no template states."""

import pytest

TEMPLATE = """
AWSTemplateFormatVersion: "2010-09-09"
Resources:
  Vpc: {Type: "AWS::EC2::VPC", Properties: {CidrBlock: 10.75.0.0/16}}
  Subnet: {Type: "AWS::EC2::Subnet", Properties: {VpcId: {Ref: Vpc}, CidrBlock: 10.75.1.0/24}}
  Table: {Type: "AWS::EC2::RouteTable", Properties: {VpcId: {Ref: Vpc}}}
  Routing:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {RouteTableId: {Ref: Table}, SubnetId: {Ref: Subnet}}
  Gateway: {Type: "AWS::EC2::InternetGateway"}
  Attachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: {VpcId: {Ref: Vpc}, InternetGatewayId: {Ref: Gateway}}
  Group: {Type: "AWS::EC2::SecurityGroup", Properties: {GroupDescription: web, VpcId: {Ref: Vpc}}}
  Web:
    Type: AWS::EC2::Instance
    Properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: {Ref: Subnet}, SecurityGroupIds: [{Ref: Group}]}
  Address: {Type: "AWS::EC2::EIP", Properties: {Domain: vpc}}
  Pointer:
    Type: AWS::EC2::EIPAssociation
    Properties: {EIP: {Ref: Address}, InstanceId: {Ref: Web}}
Outputs:
  Private: {Value: {"Fn::GetAtt": [Web, PrivateIp]}}
  Public: {Value: {Ref: Address}}
"""


@pytest.mark.real
def test_an_instance_in_a_vpc_is_reached_through_its_route_table(heat):
    stack = heat.create(TEMPLATE)
    ids, outputs, network = heat.ids(stack), heat.outputs(stack), heat.cloud.network
    address = network.get_ip(ids["Address"])
    assert (address.floating_ip_address, address.fixed_ip_address) == (outputs["Public"], outputs["Private"])
    assert address.router_id == ids["Table"]
    assert network.get_port(address.port_id).security_group_ids == [ids["Group"]]

    heat.delete(stack)
    assert [router.name for router in network.routers() if router.name.startswith(stack.name)] == []
    assert list(network.networks(id=ids["Vpc"])) == []
