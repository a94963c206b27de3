// The handlers that a Node.js user would write, with SDK v3. They round long numbers.
const job = process.env.JOB;

// Firehose bills each record in units of 5 KB, so lines are packed. Sizes count UTF-16 units, of which
// none takes more than three bytes, so a pack stays within a record's 1,000 KiB.
const packSize = 250_000, callBytes = 4 << 20;

function forwarder(edit, compress = (data) => data) {
  const { FirehoseClient, PutRecordBatchCommand } = require("@aws-sdk/client-firehose");
  const { unmarshall } = require("@aws-sdk/util-dynamodb");
  const client = new FirehoseClient();
  const ops = { INSERT: "insert", MODIFY: "update", REMOVE: "delete" };
  const plain = (image) => image && unmarshall(image, { wrapNumbers: Number });

  async function put(records) {
    while (records.length > 0) {
      const answer = await client.send(new PutRecordBatchCommand({ DeliveryStreamName: process.env.TAILRACE_STREAM, Records: records }));
      records = answer.FailedPutCount ? records.filter((_, i) => answer.RequestResponses[i].ErrorCode) : [];
    }
  }

  return async (event) => {
    let batch = [], size = 0, lines = "";
    async function closePack() {
      const Data = compress(Buffer.from(lines));
      lines = "";
      if (size + Data.length > callBytes) {
        await put(batch);
        batch = [], size = 0;
      }
      batch.push({ Data });
      size += Data.length;
    }
    for (const { eventID, eventName, eventSourceARN, dynamodb: change } of event.Records) {
      const line = edit({
        op: ops[eventName],
        table: eventSourceARN.split("/")[1],
        key: plain(change.Keys),
        item: plain(change.NewImage),
        old: plain(change.OldImage),
        time: new Date(change.ApproximateCreationDateTime * 1000).toISOString().replace("Z", "000Z"),
        seq: change.SequenceNumber.padStart(40, "0"),
        id: eventID,
      });
      if (!line) continue;
      const text = JSON.stringify(line) + "\n";
      if (lines && lines.length + text.length > packSize) await closePack();
      lines += text;
    }
    if (lines) await closePack();
    await put(batch);
    return { batchItemFailures: [] };
  };
}

function compressor() {
  const { zstdCompressSync, constants } = require("node:zlib");
  const fastest = { chunkSize: 1 << 17, params: { [constants.ZSTD_c_compressionLevel]: 1 } };
  return (data) => zstdCompressSync(data, fastest);
}

function stepper() {
  const { createHmac } = require("node:crypto");
  return (line) => {
    if (!(line.item?.qty > 2)) return null;
    for (const image of [line.item, line.old]) {
      if (!image) continue;
      delete image.card?.number;
      image.email = createHmac("sha256", process.env.HASH_KEY).update(image.email).digest("hex");
    }
    line.item.cents = line.item.total * 100;
    return line;
  };
}

const transformer = (edit) => async (event) => ({
  records: event.records.map(({ recordId, data }) => ({ recordId, result: "Ok", data: edit(Buffer.from(data, "base64")).toString("base64") })),
});

const newline = Buffer.from("\n");

exports.handler = {
  forward: () => forwarder((line) => line, compressor()),
  steps: () => forwarder(stepper()),
  newline: () => transformer((data) => Buffer.concat([data, newline])),
  add: () => transformer((data) => {
    const document = JSON.parse(data);
    document.source = "orders";
    return Buffer.from(JSON.stringify(document) + "\n");
  }),
}[job]();
