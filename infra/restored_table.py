"""Make a table from a point-in-time restore fit to serve. The cloud has moved on since its time."""

from __future__ import annotations

import time
from typing import Any

from chalicelib.store import backups


def protect(dynamodb: Any, name: str) -> None:
    """A restore brings none of these with it."""
    if dynamodb.describe_time_to_live(TableName=name)["TimeToLiveDescription"]["TimeToLiveStatus"] == "DISABLED":
        dynamodb.update_time_to_live(
            TableName=name, TimeToLiveSpecification={"Enabled": True, "AttributeName": "expires"}
        )
    recovery = {"PointInTimeRecoveryEnabled": True}
    dynamodb.update_continuous_backups(TableName=name, PointInTimeRecoverySpecification=recovery)
    if not dynamodb.describe_table(TableName=name)["Table"].get("DeletionProtectionEnabled"):
        dynamodb.update_table(TableName=name, DeletionProtectionEnabled=True)


def hold(dynamodb: Any, name: str) -> None:
    """Has every root held, as `latent restore` does. No function may be using the table yet."""
    now = time.time()
    pages = dynamodb.get_paginator("scan").paginate(
        TableName=name,
        ConsistentRead=True,
        FilterExpression="begins_with(pk, :control)",
        ExpressionAttributeValues={":control": {"S": "control#"}},
    )
    for item in pages.search("Items"):
        for arriving in backups.arriving(item, now, outdated=True):
            if arriving != item:
                dynamodb.put_item(TableName=name, Item=arriving)
