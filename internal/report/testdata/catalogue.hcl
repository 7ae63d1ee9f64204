# One of each thing that AsyncAPI has trouble saying.
source { definitions = "catalogue.json" }

target {
  urls = ["amqp://bridge:s3cret@broker.example:5672"]
  semp { url = "http://admin:s3cret@broker.example:8080" }
}

exchange "shipments" { key = "parcel.{size}.{step-name}" }
# The exchange called idle loses its topics to this one.
exchange "odd" { topic = "idle/100%/{header.a b}/{header.a.b}/{header.key}/{key}" }

queue "skipped" { mode = "skip" }
queue "by-hand" { subscriptions = ["!news/secret/>", "news/>", "*/k", "elsewhere/a/b"] }
queue "by-endpoint" { selector_by = "endpoint" }
queue "by-consumer" { selector_by = "consumer" }
