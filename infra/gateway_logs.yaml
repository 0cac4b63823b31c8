AWSTemplateFormatVersion: "2010-09-09"
Description: The role with which API Gateway writes logs. A region has one for all its APIs, so no stage owns it.

Parameters:
  Boundary:
    Type: String
    Default: ""

Conditions:
  Unbounded: {"Fn::Equals": [{Ref: Boundary}, ""]}

Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: apigateway.amazonaws.com}, Action: [sts:AssumeRole]}
      PermissionsBoundary: {"Fn::If": [Unbounded, {Ref: "AWS::NoValue"}, {Ref: Boundary}]}
      ManagedPolicyArns:
        - {"Fn::Sub": "arn:${AWS::Partition}:iam::aws:policy/service-role/AmazonAPIGatewayPushToCloudWatchLogs"}

Outputs:
  Role: {Value: {"Fn::GetAtt": [Role, Arn]}}
