# A small news agency, the topology that `make demo` bridges:
#
#   news       topic   america.# → america, *.canada → canada, #.urgent → urgent
#   desks      direct  sport → sport, business → business, markets → business and archive
#   unclaimed  fanout  → unsorted; the alternate exchange of desks
#   bulletins  fanout  → urgent and archive
#
# See what it becomes, with no broker at all:
#
#   topicbridge plan -c configs/news-agency.hcl
#
# Or import news-agency.json into a RabbitMQ and bridge it:
#
#   topicbridge run -c configs/news-agency.hcl

source {
  # env() reads an environment variable; its second argument is the default.
  urls       = [env("RABBITMQ_URL", "amqp://guest:guest@127.0.0.1:5672")]
  management = env("RABBITMQ_MANAGEMENT_URL", "http://127.0.0.1:15672")

  # A definitions export, relative to this file. Without it, the topology is read from the
  # management API.
  definitions = "news-agency.json"
}

# With no target block, `run` publishes to a sandbox of its own. To name a broker instead:
#
# target {
#   urls = ["amqp://bridge:${env("TARGET_PASSWORD")}@127.0.0.1:5673"] # AMQP 1.0
#   vpn  = "default"
#   semp { url = "http://admin:${env("SEMP_PASSWORD")}@127.0.0.1:8080" }
# }

# No subscription can say `#.urgent`, so it is spelled out for keys of up to eight words, and the
# bridge sends longer ones to the queue by name. If keys are known to be shorter, say so:
#
# vhost "/" {
#   exchange "news" { max_key_words = 4 }
# }
