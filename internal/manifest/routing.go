package manifest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// undeclared is the type of an exchange that only a binding tells of. No rules are known
// for it, so no queue behind it is called exact.
const undeclared = "undeclared"

const maxPartitions = 10_000

func (*reader) vhost(res resource) []item {
	res.spec.ignore("tracing", "tags", "limits")
	name := res.spec.required("name")
	return []item{named("vhosts", name, name, amqpside.Table{
		"default_queue_type": res.spec.oneOf("defaultQueueType", "classic", "quorum", "stream"),
	})}
}

func (*reader) exchange(res resource) []item {
	exchangeType := cmp.Or(res.spec.text("type"), "direct")
	if !(amqpside.Exchange{Type: amqpside.ExchangeType(exchangeType)}).Modelled() && !strings.HasPrefix(exchangeType, "x") {
		res.spec.fail("type", "is %q, not direct, fanout, topic, headers or a plugin's x-…", exchangeType)
	}
	return []item{named("exchanges", res.vhost(), res.spec.required("name"), amqpside.Table{
		"type": exchangeType, "durable": res.spec.flag("durable"), "auto_delete": res.spec.flag("autoDelete"), "arguments": res.spec.table("arguments"),
	})}
}

func (r *reader) queue(res resource) []item {
	res.spec.ignore("deleteIfEmpty", "deleteIfUnused")
	arguments := res.spec.table("arguments")
	if queueType := res.spec.oneOf("type", "classic", "quorum", "stream"); queueType != "" {
		arguments["x-queue-type"] = queueType
	}
	if arguments["x-queue-type"] == "quorum" && !res.spec.flag("durable") {
		r.doubt(res.object, res.vhost(), "is planned as it is written, but a quorum queue is refused unless it has durable: true")
	}
	return []item{named("queues", res.vhost(), res.spec.required("name"), amqpside.Table{
		"durable": res.spec.flag("durable"), "auto_delete": res.spec.flag("autoDelete"), "arguments": arguments,
	})}
}

func (r *reader) binding(res resource) []item {
	vhost, source, destination := res.vhost(), res.spec.required("source"), res.spec.required("destination")
	destinationType := res.spec.oneOf("destinationType", "queue", "exchange")
	if destinationType == "" && !r.hasExchange(vhost, destination) {
		res.spec.fail("destinationType", `is missing, so the operator looks for an exchange %q: write "queue" or "exchange"`, destination)
	}
	if res.spec.isBlank("routingKey") {
		r.doubt(res.object, vhost, `is planned with an empty routingKey, since that has no value. A # starts a comment: write "#" or ""`)
	}
	exchanges := []string{source}
	if destinationType != "queue" {
		exchanges = append(exchanges, destination)
	}
	var items []item
	for _, name := range exchanges {
		if !r.hasExchange(vhost, name) {
			r.doubt(res.object, vhost, "binds exchange %q, which the input does not declare, so how it routes is unknown. Add its Exchange to the input", name)
			items = append(items, named("exchanges", vhost, name, amqpside.Table{"type": undeclared, "durable": true}))
		}
	}
	return append(items, bindingItem(vhost, source, cmp.Or(destinationType, "exchange"), destination, res.spec.text("routingKey"), res.spec.table("arguments")))
}

func bindingItem(vhost, source, destinationType, destination, key string, arguments amqpside.Table) item {
	binding := amqpside.Binding{Source: source, Destination: destination, ToExchange: destinationType == "exchange", RoutingKey: key, Arguments: arguments}
	return item{itemKey{"bindings", vhost, binding.Identity()}, amqpside.Table{
		"source": source, "destination_type": destinationType, "destination": destination, "routing_key": key, "arguments": arguments,
	}}
}

func (r *reader) hasExchange(vhost, name string) bool {
	if strings.HasPrefix(name, "amq.") { // only the broker declares these
		return true
	}
	i, found := slices.BinarySearchFunc(r.topology.Vhosts, vhost, func(v amqpside.Vhost, name string) int { return strings.Compare(v.Name, name) })
	if found {
		_, found = r.topology.Vhosts[i].Exchange(name)
	}
	return found
}

// superStream is a direct exchange with a stream for each key. The operator names them
// after the resource, whatever its spec says.
func (*reader) superStream(res resource) []item {
	res.spec.ignore("name")
	vhost, name := res.vhost(), res.name
	keys, partitions := res.spec.texts("routingKeys"), res.spec.number("partitions", 3)
	switch {
	case name == "" || placeholder.MatchString(name):
		res.spec.note(faultAt(res.node, "metadata.name must give the name of the super stream"))
	case partitions < 1 || partitions > maxPartitions:
		res.spec.fail("partitions", "must be from 1 to %d", maxPartitions)
	case len(keys) == 0:
		for i := range partitions {
			keys = append(keys, strconv.Itoa(i))
		}
	case len(keys) != partitions:
		res.spec.fail("routingKeys", "has %d keys for %d partitions", len(keys), partitions)
	}
	items := []item{named("exchanges", vhost, name, amqpside.Table{"type": "direct", "durable": true, "auto_delete": false, "arguments": amqpside.Table{}})}
	for i, key := range keys {
		stream := name + "-" + key
		items = append(items,
			named("queues", vhost, stream, amqpside.Table{"durable": true, "auto_delete": false, "arguments": amqpside.Table{"x-queue-type": "stream"}}),
			bindingItem(vhost, name, "queue", stream, key, amqpside.Table{"x-stream-partition-order": int64(i)}))
	}
	return items
}
