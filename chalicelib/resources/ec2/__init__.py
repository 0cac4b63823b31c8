"""CloudFormation's EC2 types, on Nova, Neutron and Cinder."""

INDEX = {
    "AWS::EC2::EIP": "eip:EIP",
    "AWS::EC2::EIPAssociation": "eip:EIPAssociation",
    "AWS::EC2::Instance": "instance:Instance",
    "AWS::EC2::InternetGateway": "routing:InternetGateway",
    "AWS::EC2::NetworkInterface": "network_interface:NetworkInterface",
    "AWS::EC2::RouteTable": "routing:RouteTable",
    "AWS::EC2::SecurityGroup": "security_group:SecurityGroup",
    "AWS::EC2::Subnet": "vpc:Subnet",
    "AWS::EC2::SubnetRouteTableAssociation": "routing:SubnetRouteTableAssociation",
    "AWS::EC2::VPC": "vpc:VPC",
    "AWS::EC2::VPCGatewayAttachment": "routing:VPCGatewayAttachment",
    "AWS::EC2::Volume": "volume:Volume",
    "AWS::EC2::VolumeAttachment": "volume:VolumeAttachment",
}
