# yaml-language-server: $schema=../../pipeline.schema.json
# A Kinesis stream of JSON logs, indexed in Splunk at the time each reached the stream.
source:
  kinesis: {payload: json}
steps:
  - jq: .value
destination:
  splunk:
    endpoint: https://splunk.example.com:8088
    tokenSecretArn: arn:aws:secretsmanager:us-east-1:123456789012:secret:splunk-AbCdEf
    host: {jq: .host}
    sourcetype: _json
    index: web
