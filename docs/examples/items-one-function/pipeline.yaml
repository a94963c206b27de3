# yaml-language-server: $schema=../../pipeline.schema.json
# The same lines from one function: forward runs the step, and Firehose only delivers.
source:
  dynamodb: {partitionKey: pk, sortKey: sk}
steps:
  - jq: .item
runStepsIn: forwarder
