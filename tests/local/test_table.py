"""The local table: like moto's where that is right, and atomic, durable and independent of size besides."""

import contextlib
import gc
import json
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from botocore.exceptions import ClientError
from moto import mock_aws

from chalicelib.local import aws
from chalicelib.local.database import Database
from chalicelib.local.intercept import Call
from chalicelib.local.table import Table

T = {"TableName": "latent"}


def key(sk, pk="p"):
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def put(sk, pk="p", **attributes):
    return {**T, "Item": key(sk, pk) | attributes}


def values(**given):
    return {
        "ExpressionAttributeValues": {f":{k}": {"S" if isinstance(v, str) else "N": str(v)} for k, v in given.items()}
    }


def query(condition, given, **more):
    return "query", {**T, "KeyConditionExpression": condition, **values(**given), **more}


def update(sk, expression, given, **more):
    return "update_item", {**T, "Key": key(sk), "UpdateExpression": expression, **values(**given), **more}


ABSENT = {"ConditionExpression": "attribute_not_exists(pk)"}
OLD = {"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}
DUE = {"IndexName": "due", "ExpressionAttributeNames": {"#s": "shard"}}
SCRIPT = [
    *(
        ("put_item", put(sk, n={"N": str(n)}, b={"B": b"\0\xff"}))
        for n, sk in enumerate(["a", "a#1", "a#é", "a$", "b"])
    ),
    *(
        ("put_item", put("d", pk, shard={"S": "0"}, due={"N": n}, x={"S": "x"}))
        for pk, n in [("q", "10"), ("r", "9.5")]
    ),
    ("put_item", put("a") | ABSENT | OLD),
    ("put_item", put("m", m={"M": {"B": {"L": [{"B": b"1"}, {"NULL": True}]}}}) | ABSENT),
    ("put_item", put("")),
    ("put_item", put("big", x={"S": "x" * 410_000})),
    ("get_item", {**T, "Key": key("m")}),
    ("get_item", {**T, "Key": key("none")}),
    ("get_item", {**T, "Key": key("a"), "ProjectionExpression": "n"}),
    ("get_item", {"TableName": "other", "Key": key("a")}),
    query("pk = :p", {"p": "p"}, ScanIndexForward=False, Limit=2),
    query("pk = :p", {"p": "p"}, ScanIndexForward=False, ExclusiveStartKey=key("a$")),
    query("pk = :p AND begins_with(sk, :s)", {"p": "p", "s": "a#"}),
    query("pk = :p AND begins_with(sk, :s)", {"p": "p", "s": "a#"}, ExclusiveStartKey=key("a#1")),
    query("pk = :p AND sk BETWEEN :a AND :b", {"p": "p", "a": "a#1", "b": "a$"}, Select="COUNT"),
    query("pk = :p AND sk > :a", {"p": "p", "a": "a", "n": 2}, FilterExpression="n >= :n", Limit=3),
    query("#s = :s AND due <= :d", {"s": "0", "d": 10}, **DUE),
    query("#s = :s", {"s": "0"}, **DUE, Limit=1),
    query("#s = :s", {"s": "0"}, **DUE, ExclusiveStartKey=key("d", "r") | {"shard": {"S": "0"}, "due": {"N": "9.5"}}),
    query("#s = :s", {"s": "0"}, **DUE, ConsistentRead=True),
    update("a", "SET t = if_not_exists(t, :t) ADD n :n", {"t": "t", "n": 5}, ReturnValues="ALL_NEW"),
    update("a", "SET t = :t REMOVE b", {"t": "u", "n": 5}, ConditionExpression="n = :n", ReturnValues="UPDATED_OLD"),
    update("new", "ADD n :n", {"n": 1}, ReturnValues="ALL_NEW"),
    update("a", "SET sk = :t", {"t": "u"}),
    update("a", "SET t = :t", {"t": "u", "unused": 1}),
    update("a", "SET status = :t", {"t": "reserved word"}),
    ("transact_write_items", {"TransactItems": [{"Put": put("lost")}, {"Put": put("a") | ABSENT}]}),
    ("transact_write_items", {"TransactItems": [{"Put": put("a")}, {"Delete": {**T, "Key": key("a")}}]}),
    ("transact_write_items", {"TransactItems": [{"Put": put(str(n))} for n in range(101)]}),
    (
        "transact_write_items",
        {"TransactItems": [{"Put": put("c")}, {"ConditionCheck": {**T, "Key": key("z"), **ABSENT}}]},
    ),
    ("batch_write_item", {"RequestItems": {"latent": [{"DeleteRequest": {"Key": key("b")}}]}}),
    ("batch_get_item", {"RequestItems": {"latent": {"Keys": [key("b"), key("c")]}}}),
    ("delete_item", {**T, "Key": key("a"), **ABSENT}),
    ("delete_item", {**T, "Key": key("d", "q"), "ReturnValues": "ALL_OLD"}),
    query("#s = :s", {"s": "0"}, **DUE),
    query("pk = :p", {"p": "p"}),
]


def play(client):
    for operation, request in SCRIPT:
        try:
            reply = getattr(client, operation)(**request)
        except ClientError as error:
            reasons = [reason["Code"] for reason in error.response.get("CancellationReasons", ())]
            yield error.response["Error"]["Code"], reasons, error.response.get("Item")
        else:
            yield {k: v for k, v in reply.items() if k not in ("ResponseMetadata", "ConsumedCapacity") and v != {}}


@pytest.fixture
def table(local_aws):
    return boto3.client("dynamodb")


def test_it_answers_as_stock_moto_does():
    def schema(hash_key, range_key):
        return [{"AttributeName": hash_key, "KeyType": "HASH"}, {"AttributeName": range_key, "KeyType": "RANGE"}]

    with aws.start():
        ours = list(play(boto3.client("dynamodb")))
    with mock_aws():
        client = boto3.client("dynamodb")
        client.create_table(
            **T,
            BillingMode="PAY_PER_REQUEST",
            KeySchema=schema("pk", "sk"),
            AttributeDefinitions=[
                {"AttributeName": name, "AttributeType": "N" if name == "due" else "S"}
                for name in ("pk", "sk", "shard", "due")
            ],
            GlobalSecondaryIndexes=[
                {"IndexName": "due", "KeySchema": schema("shard", "due"), "Projection": {"ProjectionType": "KEYS_ONLY"}}
            ],
        )
        theirs = list(play(client))
    for step, our, their in zip(SCRIPT, ours, theirs, strict=True):
        assert our == their, str(step)[:300]


def test_racing_threads_lose_no_increment_and_share_no_claim(table):
    def race(_):
        won = 0
        for n in range(15):
            table.update_item(**update("count", "ADD n :n", {"n": 1})[1])
            with contextlib.suppress(table.exceptions.TransactionCanceledException):
                table.transact_write_items(TransactItems=[{"Put": put(f"claim{n}") | ABSENT}])
                won += 1
        return won

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(race, range(8))) == 15
    assert table.get_item(**T, Key=key("count"))["Item"]["n"] == {"N": "120"}


def test_a_transaction_over_four_megabytes_writes_nothing(table):
    with pytest.raises(ClientError, match="4 MB"):
        table.transact_write_items(TransactItems=[{"Put": put(str(n), x={"B": bytes(399_000)})} for n in range(11)])
    assert table.scan(**T)["Count"] == 0


def test_a_page_ends_at_a_megabyte_and_units_follow_size(table):
    for n in range(5):
        assert table.put_item(**put(str(n), x={"B": bytes(399_000)}))["ConsumedCapacity"]["CapacityUnits"] == 390
    pages = table.get_paginator("query").paginate(**query("pk = :p", {"p": "p"})[1])
    assert [page["Count"] for page in pages] == [3, 2]


def test_expired_items_go(local_aws, table):
    for sk, expiry in [("old", {"expires": {"N": "5"}}), ("young", {"expires": {"N": "15"}}), ("kept", {})]:
        table.put_item(**put(sk, **expiry))
    local_aws.table.expire(10)
    assert [item["sk"]["S"] for item in table.scan(**T)["Items"]] == ["kept", "young"]


def test_a_querys_work_does_not_grow_with_the_table():
    def steps(size):
        database, counted = Database(None), []
        answer = Table(database, "latent").operations["Query"]
        for n in range(size):
            item = put(f"{n:05}", shard={"S": "0"}, due={"N": str(n)})
            answer(Call("", "dynamodb", "PutItem", {}, json.dumps(item)))
        with database.transaction() as sql:
            sql.set_progress_handler(lambda: counted.append(1), 1)
        for _, request in [
            query("pk = :p AND begins_with(sk, :s)", {"p": "p", "s": "0001"}),
            query("pk = :p AND begins_with(sk, :s)", {"p": "p", "s": "0"}, ExclusiveStartKey=key(f"{size - 11:05}")),
            query("pk = :p AND sk < :s", {"p": "p", "s": "9"}, ExclusiveStartKey=key("00010"), ScanIndexForward=False),
            query("#s = :s AND due < :d", {"s": "0", "d": 10}, **DUE),
        ]:
            assert answer(Call("", "dynamodb", "Query", {}, json.dumps(request)))["Count"] == 10
        return len(counted)

    assert steps(1000) == steps(50)


def test_requests_leave_nothing_in_memory(table):
    def objects_after(count):
        for _ in range(count):
            table.update_item(**update("a", "ADD n :n", {"n": 1}, ConditionExpression="attribute_not_exists(x)")[1])
        gc.collect()
        return len(gc.get_objects())

    assert -objects_after(5) + objects_after(100) < 50
