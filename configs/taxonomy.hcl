# A shop that moves to a topic hierarchy of its own design, as in docs/templates.md:
#
#   orders     topic    order.paid.* and refund.# → billing, #.eu → eu-compliance
#   documents  headers  all of format = pdf and signed = true → archive
#                       any of format = scan and region = eu  → review
#
# See the topics and subscriptions, prove them, and write them for an event catalogue:
#
#   topicbridge plan -c configs/taxonomy.hcl
#   topicbridge verify -c configs/taxonomy.hcl --require exact
#   topicbridge plan -c configs/taxonomy.hcl --format asyncapi
#
# Or import taxonomy.json into a RabbitMQ and bridge it to a sandbox:
#
#   topicbridge run -c configs/taxonomy.hcl

source {
  urls        = [env("RABBITMQ_URL", "amqp://guest:guest@127.0.0.1:5672")]
  management  = env("RABBITMQ_MANAGEMENT_URL", "http://127.0.0.1:15672")
  definitions = "taxonomy.json"
}

# order.paid.eu becomes acme/sales/eu/order/v1/paid. Since every key is promised to have three
# words, one subscription says `#.eu`. A message with another key still reaches its queues, by name.
exchange "orders" {
  key   = "{noun}.{verb}.{region}"
  topic = "acme/sales/{region}/{noun}/v1/{verb}"
}

# A signed PDF from the EU becomes acme/documents/eu/pdf/=true, so no queue needs a selector.
# The level of the string "true" is true, and that of a header that is absent is -.
exchange "documents" {
  topic = "acme/documents/{header.region}/{header.format}/{header.signed}"
}

queue "billing" { twin = "q.sales.billing" }
