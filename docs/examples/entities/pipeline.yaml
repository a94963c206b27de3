# yaml-language-server: $schema=../../pipeline.schema.json
# One DynamoDB table that holds several kinds of item. Athena gets the tables customers and orders, shop for
# the rest, a history of each, and order_lines. Every attribute becomes a typed column by itself.
source:
  dynamodb: {name: shop, partitionKey: PK, sortKey: SK}
entities:
  customers:
    key: {PK: "USER#{user_id}", SK: PROFILE}
  orders:
    key: {PK: "USER#{user_id}", SK: "ORDER#{order_id}"}
unnest:
  order_lines: {from: orders, path: lines}
athena: {}
