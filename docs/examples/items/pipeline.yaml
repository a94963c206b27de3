# yaml-language-server: $schema=../../pipeline.schema.json
# Each written item alone on a line. forward packs the changes, and Firehose's transform runs the step.
source:
  dynamodb: {partitionKey: pk, sortKey: sk}
steps:
  - jq: .item # a delete has no item, so it gives no line
