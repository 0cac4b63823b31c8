"""Checks recorded AWS calls against the roles in infra/core.yaml."""

import functools

from infra import core

FUNCTIONS = ("api", "plan", "act", "park", "sweep", "health")

# How a statement's Resource mentions each thing, the most specific first.
_RESOURCES = {
    "/index/due": "index",
    "'Table'": "table",
    "${Bucket.Arn}/*": "blobs",
    "'Bucket'": "bucket",
    "'Key'": "key",
    "'Driver'": "driver",
    "event-bus/default": "bus",
    "${Stage}-act": "act",
    "function:latent-${Stage}'": "api",
    ":parameter/": "passwords",
    "Logs'": "logs",
    "*": "anything",
}
_NEEDS = {
    "ListObjectsV2": ("s3:ListBucket", "bucket"),
    "Invoke": ("lambda:InvokeFunction", "act"),
    "DeleteObjects": ("s3:DeleteObject", "blobs"),
    "SendTaskSuccess": ("states:SendTaskSuccess", "anything"),  # IAM has no resource type for it.
}
_TOUCHES = {"dynamodb": "table", "s3": "blobs", "kms": "key", "states": "driver", "events": "bus", "lambda": "act"}


@functools.cache
def grants(function):
    """Pairs of an action and a resource."""
    (policy,) = core.template()["Resources"][f"{function.title()}Role"]["Properties"]["Policies"]
    return {
        (action, next(name for sign, name in _RESOURCES.items() if sign in str(statement["Resource"])))
        for statement in policy["PolicyDocument"]["Statement"]
        if statement["Effect"] == "Allow"
        for action in statement["Action"]
    }


def needs(call):
    if call["operation"] == "TransactWriteItems":
        return {(f"dynamodb:{kind}Item", "table") for kind in call["writes"]}
    usual = (f"{call['service']}:{call['operation']}", "index" if call["index"] else _TOUCHES[call["service"]])
    return {_NEEDS.get(call["operation"], usual)}


def denied(calls):
    """What AWS would have refused. A call made outside every function has no role at all."""
    return {
        (call["handler"], *need)
        for call in calls
        for need in needs(call)
        if not call["handler"] or need not in grants(call["handler"])
    }
