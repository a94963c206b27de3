# yaml-language-server: $schema=../../pipeline.schema.json
# The table as SQL in Athena and in an existing RDS database, with a QuickSight data set over the latter.
redact:
  drop: [email]
steps:
  - drop: [old]
columns:
  - {name: status, path: item.status, type: string}
  - {name: total, path: item.total, type: "decimal(12,2)"}
  - {name: ledger, path: item.ledger, type: integer}
athena: {database: orders}
postgres:
  secretArn: arn:aws:secretsmanager:us-east-1:123456789012:secret:orders-db-AbCdEf
  vpcId: vpc-0123456789abcdef0
  subnetIds: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
  routeTableIds: [rtb-0123456789abcdef0] # these subnets have no NAT gateway
  securityGroupId: sg-0123456789abcdef0
quicksight:
  principalArn: arn:aws:quicksight:us-east-1:123456789012:group/default/analysts
