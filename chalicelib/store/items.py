"""The one table, and the keys of everything in it.

| Partition           | Sort key                | Holds                                          |
|---------------------|-------------------------|------------------------------------------------|
| control#ROOT        | head, token, wanted     | The driver's lease, its task token, desired state |
|                     | health, checked         | The next health check; those that found nothing |
| tree#ROOT           | KIND#ID                 | Stacks, versions, batches, snapshots, look-ups |
| names#ROOT          | A hash                  | Which version has a name, in a large root      |
| history#ROOT        | revision#NUMBER         | The requests that have been accepted           |
|                     | chapter#SLOT            | The operations that have ended                 |
| plan#PROJECT        | A plan's id             | Saved plans, until they expire                 |
| source#ROOT         | A keyed digest          | Templates with their files and environment     |
| inbox#ROOT          | A message's id          | What the driver has yet to take in             |
| events#ROOT         | The page's last number  | The events of one commit                       |
| family#NUMBER       | ROOT                    | The way from a nested stack's id to its root   |
| project#PROJECT     | name#NAME               | Which root has it                              |
|                     | live#TIME#ID, gone#...  | Listings                                       |
| record#PROJECT#KIND | A key                   | Software configs, objects' owners and the like |
| turns#PROJECT#POOL  | A number                | A turn that some slow work holds               |
| turns#PROJECT#tallies | requests, signals     | How many it has sent this minute               |
| trouble#PROJECT     | REGION and SERVICE      | An outage or a rate limit                      |
| chore#PARTITION     | blobs                   | When `sweep` is to clear its folder of blobs   |
| chore#ROOT          | trim                    | The events that `sweep` is to drop             |
| projects            | PROJECT                 | Every project that has made a stack            |
| deployment          | upgraded                | The format that every root has been brought to |
|                     | frozen                  | Why the deployment does nothing, if so         |
|                     | sweep, health           | When each last ran, on AWS                     |
| outbox              | A time                  | Notifications that wait for the webhook        |
| keyring             | keys                    | The data keys, wrapped by KMS                  |
"""

from __future__ import annotations

import functools
import os
import random
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from botocore.exceptions import ClientError
from pynamodb.attributes import BinaryAttribute, NumberAttribute, UnicodeAttribute
from pynamodb.connection import Connection
from pynamodb.exceptions import PynamoDBException, TransactWriteError
from pynamodb.indexes import GlobalSecondaryIndex, KeysOnlyProjection
from pynamodb.models import Model
from pynamodb.transactions import TransactWrite

from chalicelib.settings import settings

FORMAT = 2
SHARDS = 4
MAX_TRANSACTION = 100  # Items. This is DynamoDB's limit.
# A transaction's reasons have other names than a single call's errors.
_THROTTLED = {
    *("ThrottlingError", "ProvisionedThroughputExceeded"),
    *("ThrottlingException", "ProvisionedThroughputExceededException", "RequestLimitExceeded"),
}


class NewerFormat(Exception):
    """An item was written by a later release."""


class Unreadable(Exception):
    """An item does not have the shape that its format promises."""


class Refused(Exception):
    """A transaction's condition did not hold."""


class Due(GlobalSecondaryIndex["Item"]):  # type: ignore[no-untyped-call]
    """Sparse: only what `sweep` or `health` must look at some time. It may lag."""

    class Meta:
        index_name = "due"
        projection = KeysOnlyProjection()

    shard = UnicodeAttribute(hash_key=True)
    due = NumberAttribute(range_key=True)


class Item(Model):
    class Meta:
        table_name = settings().table
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        # By default one silent connection takes 30 s, which is longer than the API lives.
        connect_timeout_seconds, read_timeout_seconds = 2, 6
        max_retry_attempts = 8
        max_pool_connections = 32

    pk = UnicodeAttribute(hash_key=True)
    sk = UnicodeAttribute(range_key=True)
    format = NumberAttribute(default_for_new=FORMAT)

    body = BinaryAttribute(null=True, legacy_encoding=False)  # Encrypted, or else in
    blob = UnicodeAttribute(null=True)  # this object of the bucket.
    text = UnicodeAttribute(null=True)  # Never a secret.
    number = NumberAttribute(null=True)  # A generation, a count or a time, which a condition can test.
    epoch = NumberAttribute(null=True)
    seq = NumberAttribute(null=True)
    lease = NumberAttribute(null=True)
    renewed = NumberAttribute(null=True)  # When the lease's holder last showed that it was alive.
    stamp = NumberAttribute(null=True)  # These two are for `receipts.py`.
    receipt = UnicodeAttribute(null=True)

    shard = UnicodeAttribute(null=True)
    due = NumberAttribute(null=True)
    expires = NumberAttribute(null=True)
    by_due = Due()


def checked(item: Item) -> Item:
    if item.format > FORMAT:
        raise NewerFormat(
            f"The store holds format {item.format}, and this release of Latent knows only up to {FORMAT}. "
            "Run the newer release again."
        )
    return item


def get(pk: str, sk: str) -> Item | None:
    try:
        return checked(Item.get(pk, sk, consistent_read=True))
    except Item.DoesNotExist:
        return None


def query(pk: str, condition: Any = None, **options: Any) -> Iterator[Item]:
    return map(checked, Item.query(pk, condition, consistent_read=True, **options))


def shard(kind: str, root: str) -> str:
    return f"{kind}#{zlib.crc32(root.encode()) % SHARDS}"


def due(kind: str, before: float) -> Iterator[tuple[str, str, float]]:
    """The root, the sort key and the time of each item of this kind that is due."""
    for number in range(SHARDS):
        for item in Item.by_due.query(f"{kind}#{number}", Item.due <= before):
            yield item.pk.partition("#")[2], item.sk, item.due


def unmet(error: PynamoDBException) -> bool:
    return error.cause_response_code == "ConditionalCheckFailedException"


def is_throttling(error: PynamoDBException) -> bool:
    reasons = error.cancellation_reasons if isinstance(error, TransactWriteError) and error.cause else ()
    return not _THROTTLED.isdisjoint([error.cause_response_code, *(each.code for each in reasons if each)])


def is_unavailable(error: Exception) -> bool:
    """Whether the table or the bucket could not do what was asked, and may later."""
    cause = error.cause if isinstance(error, PynamoDBException) else error
    return isinstance(cause, ClientError) and cause.response["Error"]["Code"] == "ServiceUnavailable"


def transact(fill: Callable[[TransactWrite], None]) -> None:
    """Run a transaction, again if it collides with another. Raises Refused if a condition fails."""
    for attempt in range(9):
        try:
            with TransactWrite(connection=_connection()) as transaction:
                fill(transaction)
            return
        except TransactWriteError as error:
            codes = {reason.code for reason in error.cancellation_reasons if reason}
            if "ConditionalCheckFailed" in codes:
                raise Refused from None
            if attempt == 8 or not codes & {"TransactionConflict", *_THROTTLED}:
                raise
            _back_off(attempt)


def conditionally(write: Callable[[], object]) -> bool:
    """Whether a single write's condition held. It is tried again if a transaction is in its way."""
    for attempt in range(9):
        try:
            write()
            return True
        except PynamoDBException as error:
            if unmet(error):
                return False
            if attempt == 8 or error.cause_response_code != "TransactionConflictException":
                raise
            _back_off(attempt)
    raise AssertionError


def _back_off(attempt: int) -> None:
    time.sleep(random.uniform(0, 0.01 * 2**attempt))


@functools.cache
def _connection() -> Connection:
    return Item._get_connection().connection
