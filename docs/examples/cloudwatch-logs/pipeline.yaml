# yaml-language-server: $schema=../../pipeline.schema.json
# A web server's access log in CloudWatch becomes a typed table, and its errors go to Splunk too.
source:
  direct:
    logGroups: [/ecs/shop/access]
parse:
  - {field: message, format: combined}
redact:
  hash: [message.ip]
  patterns: [email]
steps:
  - lookup: {file: accounts.csv, key: .message.user, into: account}
  - jq: .message + .account + {logStream} # at the top of the line, each field becomes a column
destination:
  s3: {}
  splunk:
    endpoint: https://splunk.example.com:8088
    tokenSecretArn: arn:aws:secretsmanager:us-east-1:123456789012:secret:splunk-AbCdEf
    where: .status >= 500
athena: {}
