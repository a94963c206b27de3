# yaml-language-server: $schema=../../pipeline.schema.json
# Producers put JSON logs to Firehose. Health checks and addresses are removed, and fields are added.
source:
  direct: {payload: json}
redact:
  drop: [client.ip]
steps:
  - where: .path != "/health"
  - add: {environment: production}
  - set:
      millis: .seconds * 1000
      failed: .status >= 500
