"""DynamoDB in a dict, below PynamoDB, with the faults that the real one has and emulators lack."""

import contextlib
import functools
import re
from collections import defaultdict

from botocore.exceptions import ClientError
from pynamodb.exceptions import CancellationReason, VerboseClientError

from tests.simulation.scheduler import Violation

_READS = ("GetItem", "BatchGetItem", "Query")
_REWRITES = [
    (r"attribute_not_exists \((#\d+)\)", r"(\1 is None)"),
    (r"attribute_exists \((#\d+)\)", r"(\1 is not None)"),
    (r"begins_with \((#\d+), (:\d+)\)", r"\1.startswith(\2)"),
    (r"(#\d+) BETWEEN (:\d+) AND (:\d+)", r"(\2<=\1<=\3)"),
    (r"(#\d+) (<=|>=|<|>) (:\d+)", r"(\1 is not None and \1\2\3)"),
    (" = ", " == "),
    (" AND ", " and "),
    (" OR ", " or "),
    (r"#\d+", r"plain(item.get(names['\g<0>']))"),
    (r":\d+", r"plain(values['\g<0>'])"),
]


def plain(value):
    return None if value is None else float(value["N"]) if "N" in value else value["S"]


@functools.cache
def _compiled(expression):
    for pattern, replacement in _REWRITES:
        expression = re.sub(pattern, replacement, expression)
    return eval(f"lambda item, names, values: {expression}", {"plain": plain})


def _holds(request, item, which="ConditionExpression"):
    names, values = request.get("ExpressionAttributeNames"), request.get("ExpressionAttributeValues")
    return which not in request or _compiled(request[which])(item or {}, names, values)


def _key(request):
    key = request.get("Key") or request["Item"]
    return key["pk"]["S"], key["sk"]["S"]


def may_conflict(request):
    """Only a transaction can be in a single write's way, and none touches the projects' counters."""
    return _key(request)[0] != "projects"


def error(code, reasons=()):
    if reasons:
        listed = [reason and CancellationReason(code=reason) for reason in reasons]
        return VerboseClientError({"Error": {"Code": code, "Message": code}}, "", cancellation_reasons=listed)
    return ClientError({"Error": {"Code": code, "Message": code}}, "")


class Table:
    def __init__(self, clock, lag):
        self.partitions = defaultdict(dict)
        self._clock, self._lag = clock, lag
        self.watchers = []  # Each is called with the items that a call has stored.
        self._stored = []
        self._veils = {}  # What reads find in place of an item, by key.
        self._index = {}
        self._index_queue = defaultdict(list)  # Key -> (when it shows, item), in order.

    def call(self, operation, request, *, torn=False):
        with self._veiled() if torn and self._veils and operation in _READS else contextlib.nullcontext():
            reply = getattr(self, operation)(request)
        stored, self._stored = self._stored, []
        for watcher in self.watchers if stored else ():
            watcher(stored)
        return reply

    @contextlib.contextmanager
    def tearing(self, transaction, rng):
        """It has committed, and until it is answered, reads still find some of its items as they were."""
        parts = [
            each for entry in transaction["TransactItems"] for kind, each in entry.items() if kind != "ConditionCheck"
        ]
        veils = {_key(each): self._get(each) for each in parts if rng.random() < 0.5}
        reply = self.call("TransactWriteItems", transaction)
        self._veils |= veils
        try:
            yield reply
        finally:
            self._veils = {key: item for key, item in self._veils.items() if key not in veils}

    @contextlib.contextmanager
    def _veiled(self):
        true = self.partitions
        self.partitions = true.copy()
        for (pk, sk), item in self._veils.items():
            self.partitions[pk] = {key: each for key, each in {**self.partitions[pk], sk: item}.items() if each}
        try:
            yield
        finally:
            self.partitions = true

    def GetItem(self, request):
        item = self._get(request)
        return {"Item": item} if item else {}

    def BatchGetItem(self, request):
        [(table, wanted)] = request["RequestItems"].items()
        return {
            "UnprocessedKeys": {},
            "Responses": {table: [item for key in wanted["Keys"] if (item := self._get({"Key": key}))]},
        }

    def Query(self, request):
        values = request["ExpressionAttributeValues"]
        if "IndexName" in request:
            rows = sorted(self._indexed(), key=lambda item: plain(item["due"]))
        else:
            partition = self.partitions.get(values[":0"]["S"], {})
            rows = [partition[key] for key in sorted(partition, reverse=request.get("ScanIndexForward") is False)]
        found = [item for item in rows if _holds(request, item, "KeyConditionExpression")]
        if start := request.get("ExclusiveStartKey"):
            forward = request.get("ScanIndexForward") is not False
            found = [
                each for each in found if each["sk"] != start["sk"] and (each["sk"]["S"] > start["sk"]["S"]) == forward
            ]
        page = found[: request.get("Limit")]
        last = {"LastEvaluatedKey": {name: page[-1][name] for name in ("pk", "sk")}} if len(page) < len(found) else {}
        return {"Items": page, "Count": len(page), "ScannedCount": len(page), **last}

    def PutItem(self, request):
        return self._single("Put", request)

    def UpdateItem(self, request):
        return self._single("Update", request)

    def DeleteItem(self, request):
        return self._single("Delete", request)

    def BatchWriteItem(self, request):
        [writes] = request["RequestItems"].values()
        for write in writes:
            [(kind, each)] = write.items()
            self._write(kind.removesuffix("Request"), each)
        return {}

    def TransactWriteItems(self, request):
        actions = [next(iter(each.items())) for each in request["TransactItems"]]
        if len(actions) > 100 or len({_key(each) for _, each in actions}) < len(actions):
            raise Violation(f"DynamoDB would refuse a transaction of these {len(actions)} items")
        reasons = [None if _holds(each, self._get(each)) else "ConditionalCheckFailed" for _, each in actions]
        if any(reasons):
            raise error("TransactionCanceledException", reasons)
        for kind, each in actions:
            if kind != "ConditionCheck":
                self._write(kind, each)
        return {}

    def _get(self, request):
        pk, sk = _key(request)
        return self.partitions.get(pk, {}).get(sk)

    def _single(self, kind, request):
        if not _holds(request, self._get(request)):
            raise error("ConditionalCheckFailedException")
        return {"Attributes": self._write(kind, request)}

    def _write(self, kind, request):
        pk, sk = _key(request)
        old = self._get(request)
        self._veils.pop((pk, sk), None)
        item = (
            request["Item"] if kind == "Put" else _updated(old or request["Key"], request) if kind == "Update" else None
        )
        if item:
            self._stored.append(item)
            self.partitions[pk][sk] = item
        elif old:
            del self.partitions[pk][sk]
        if "due" in (item or {}) or "due" in (old or {}):
            self._index_queue[pk, sk].append((self._clock() + self._lag(), item))
        return item

    def _indexed(self):
        for key, queue in list(self._index_queue.items()):
            while queue and queue[0][0] <= self._clock():
                item = self._index[key] = queue.pop(0)[1]
                if not item or "due" not in item:
                    del self._index[key]
            if not queue:
                del self._index_queue[key]
        return [{name: item[name] for name in ("pk", "sk", "shard", "due")} for item in self._index.values()]


def _updated(old, request):
    item, names, values = dict(old), request["ExpressionAttributeNames"], request.get("ExpressionAttributeValues")
    for verb, clauses in re.findall(r"(SET|REMOVE|ADD) ([^A-Z]+)", request["UpdateExpression"]):
        for name, value in re.findall(r"(#\d+)[ =]*(:\d+)?", clauses):
            if verb == "REMOVE":
                item.pop(names[name], None)
            elif verb == "ADD":
                item[names[name]] = {"N": str(int((plain(item.get(names[name])) or 0) + plain(values[value])))}
            else:
                item[names[name]] = values[value]
    return item
