"""The handlers that a Python user would write, with boto3. They round long decimals."""
import base64
import gzip
import hmac
import json
import os
from datetime import datetime, timezone

OPS = {"INSERT": "insert", "MODIFY": "update", "REMOVE": "delete"}
# Firehose bills each record in units of 5 KB, so lines are packed.
PACK_SIZE, CALL_BYTES = 250_000, 4 << 20


def number(decimal):
    return int(decimal) if decimal == decimal.to_integral_value() else float(decimal)


encode = json.JSONEncoder(separators=(",", ":"), default=number).encode


def groups(pieces, most):
    """Yields the pieces in lists whose total length is within most."""
    group, size = [], 0
    for piece in pieces:
        if group and size + len(piece) > most:
            yield group
            group, size = [], 0
        group.append(piece)
        size += len(piece)
    if group:
        yield group


def forwarder(edit, compress=lambda data: data):
    import boto3
    from boto3.dynamodb.types import TypeDeserializer

    client, deserialize = boto3.client("firehose"), TypeDeserializer().deserialize

    def put(records):
        while records:
            answer = client.put_record_batch(DeliveryStreamName=os.environ["TAILRACE_STREAM"], Records=records)
            records = [record for record, entry in zip(records, answer["RequestResponses"]) if "ErrorCode" in entry]

    def lines(event):
        for record in event["Records"]:
            change = record["dynamodb"]
            line = {"op": OPS[record["eventName"]], "table": record["eventSourceARN"].split("/")[1]}
            for field, image in (("key", "Keys"), ("item", "NewImage"), ("old", "OldImage")):
                if image in change:
                    line[field] = {name: deserialize(value) for name, value in change[image].items()}
            when = datetime.fromtimestamp(change["ApproximateCreationDateTime"], timezone.utc)
            line.update(time=when.isoformat(timespec="microseconds")[:-6] + "Z", seq=change["SequenceNumber"].zfill(40), id=record["eventID"])
            if edit(line):
                yield encode(line) + "\n"

    def handler(event):
        packs = (compress("".join(pack).encode()) for pack in groups(lines(event), PACK_SIZE))
        for call in groups(packs, CALL_BYTES):
            put([{"Data": pack} for pack in call])
        return {"batchItemFailures": []}

    return handler


def steps(line, key=os.environ["HASH_KEY"].encode()):
    if not line.get("item", {}).get("qty", 0) > 2:
        return False
    for image in filter(None, (line["item"], line.get("old"))):
        image.get("card", {}).pop("number", None)
        image["email"] = hmac.digest(key, image["email"].encode(), "sha256").hex()
    line["item"]["cents"] = line["item"]["total"] * 100
    return True


def transformer(edit):
    return lambda event: {"records": [
        {"recordId": record["recordId"], "result": "Ok", "data": base64.b64encode(edit(base64.b64decode(record["data"]))).decode()}
        for record in event["records"]
    ]}


def add(data):
    document = json.loads(data)
    document["source"] = "orders"
    return (encode(document) + "\n").encode()


handler = {
    "forward": lambda: forwarder(lambda line: True, lambda data: gzip.compress(data, 1, mtime=0)),
    "steps": lambda: forwarder(steps),
    "newline": lambda: transformer(lambda data: data + b"\n"),
    "add": lambda: transformer(add),
}[os.environ["JOB"]]()
