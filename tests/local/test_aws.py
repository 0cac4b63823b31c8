import contextlib
import json
import queue
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from botocore.exceptions import ClientError

from chalicelib.local import aws, functions, trace
from chalicelib.local.calls import AwsError
from chalicelib.local.database import Database, StateError
from infra.stage import CONFIG

KEY = {"pk": {"S": "p"}, "sk": {"S": "s"}}


def test_a_data_key_opens_only_in_its_context_and_nothing_answers_after_the_end():
    with aws.start():
        kms = boto3.client("kms")
        made = kms.generate_data_key(KeyId="alias/latent", KeySpec="AES_256", EncryptionContext={"root": "1"})
        wrapped = {"CiphertextBlob": made["CiphertextBlob"]}
        assert kms.decrypt(**wrapped, EncryptionContext={"root": "1"})["Plaintext"] == made["Plaintext"]
        with pytest.raises(kms.exceptions.InvalidCiphertextException):
            kms.decrypt(**wrapped, EncryptionContext={"root": "2"})
    with pytest.raises(RuntimeError, match="not running"):
        kms.decrypt(**wrapped)


def test_blobs_are_listed_by_prefix_in_pages_and_deleted(local_aws):
    s3 = boto3.client("s3")
    for name in ("a/1", "a/2", "a/3", "b/1"):
        s3.put_object(Bucket="latent", Key=name, Body=name)
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket="latent", Prefix="a/", MaxKeys=2)
    assert [[found["Key"] for found in page["Contents"]] for page in pages] == [["a/1", "a/2"], ["a/3"]]
    s3.delete_objects(Bucket="latent", Delete={"Objects": [{"Key": "a/1"}]})
    with pytest.raises(s3.exceptions.NoSuchKey):
        s3.get_object(Bucket="latent", Key="a/1")
    with pytest.raises(ClientError, match="no s3:ListBuckets"):
        s3.list_buckets()


def test_a_newer_or_damaged_file_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "aws.sqlite"
    sqlite3.connect(path).execute("PRAGMA user_version=99").connection.close()
    with pytest.raises(StateError, match="newer Latent"):
        Database(tmp_path)
    path.write_text("not a database, but somebody's all the same")
    with pytest.raises(StateError, match="cannot be opened"):
        Database(tmp_path)
    assert path.read_text().startswith("not a database")


def test_each_commit_is_synced(tmp_path):
    with contextlib.closing(Database(tmp_path)) as database, database.upgrading() as sql:
        assert sql.execute("PRAGMA synchronous").fetchone() == (2,)  # FULL


def test_the_functions_and_their_time_outs_are_those_of_a_deployment():
    config = json.loads(CONFIG.read_text())["lambda_functions"]
    timeouts = {name: function.timeout for name, function in functions.declared().items()}
    assert timeouts == {name.removesuffix("_handler"): each["lambda_timeout"] for name, each in config.items()}
    assert functions.declared()["sweep"].rate == 60


def test_a_function_can_invoke_another_and_not_wait(local_aws):
    lambdas, events = boto3.client("lambda"), queue.Queue()
    local_aws.functions["act"] = events.put
    reply = lambdas.invoke(FunctionName="latent-local-act", InvocationType="Event", Payload='{"root": "r"}')
    assert (reply["StatusCode"], events.get(timeout=30)) == (202, {"root": "r"})
    with pytest.raises(lambdas.exceptions.ResourceNotFoundException):
        lambdas.invoke(FunctionName="latent-local-absent", InvocationType="Event")


def test_calls_are_seen_with_their_function_and_can_be_failed(local_aws):
    table, seen = boto3.client("dynamodb"), []

    def throttle(call):
        raise AwsError("ProvisionedThroughputExceededException", "Slow down")

    def act(event):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(table.put_item, TableName="latent", Item=KEY).result()

    local_aws.functions["act"] = act
    local_aws.observers.append(lambda call: seen.append((call.handler, call.operation, call.error)))
    with trace.follow_thread_pools():
        local_aws.invoke("act", {})
    local_aws.faults.append(throttle)
    with pytest.raises(table.exceptions.ProvisionedThroughputExceededException):
        table.delete_item(TableName="latent", Key=KEY)
    assert seen == [("act", "PutItem", ""), ("", "DeleteItem", "ProvisionedThroughputExceededException")]
