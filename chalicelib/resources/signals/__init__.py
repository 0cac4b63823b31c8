"""Guests calling back: signed URLs, wait conditions, and the keys that Latent issues."""

INDEX = {
    "AWS::CloudFormation::WaitCondition": "conditions:CfnWaitCondition",
    "AWS::CloudFormation::WaitConditionHandle": "handles:CfnHandle",
    "AWS::IAM::AccessKey": "iam:AccessKey",
    "AWS::IAM::User": "iam:User",
    "OS::Heat::AccessPolicy": "iam:AccessPolicy",
    "OS::Heat::SwiftSignal": "conditions:SwiftSignal",
    "OS::Heat::SwiftSignalHandle": "handles:SwiftHandle",
    "OS::Heat::UpdateWaitConditionHandle": "handles:UpdateHandle",
    "OS::Heat::WaitCondition": "conditions:WaitCondition",
    "OS::Heat::WaitConditionHandle": "handles:Handle",
}
