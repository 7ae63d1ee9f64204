package manifest

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

func (r *reader) shovel(res resource) []item {
	res.spec.ignore(strings.Fields(`ackMode addForwardHeaders prefetchCount reconnectDelay deleteAfter
		srcProtocol srcPrefetchCount srcConsumerArgs srcQueueArgs
		destProtocol destAddForwardHeaders destAddTimestampHeader destQueueArgs
		destProperties destPublishProperties destApplicationProperties destMessageAnnotations`)...)
	value := textsAs(res.spec, map[string]string{
		"srcQueue": "src-queue", "srcExchange": "src-exchange", "srcExchangeKey": "src-exchange-key", "srcAddress": "src-address",
		"destQueue": "dest-queue", "destExchange": "dest-exchange", "destExchangeKey": "dest-exchange-key", "destAddress": "dest-address",
		"srcDeleteAfter": "src-delete-after",
	})
	secret := res.spec.closed("uriSecret").required("name")
	source, destination := r.objects.secretValue(res.object, secret, "srcUri"), r.objects.secretValue(res.object, secret, "destUri")
	if source == "" || destination == "" {
		r.doubt(res.object, res.vhost(), "has its addresses in Secret %q, which the input does not give, so its ends may be in any vhost", secret)
		source = r.inEveryVhost(secret)
		destination = source
	}
	value["src-uri"], value["dest-uri"] = strings.Split(source, ","), strings.Split(destination, ",")
	return []item{parameterItem(res, "shovel", value)}
}

// inEveryVhost stands for the addresses in a Secret that was not given.
func (r *reader) inEveryVhost(secret string) string {
	var addresses []string
	for _, v := range r.topology.Vhosts {
		addresses = append(addresses, standIn(secret)+"/"+url.PathEscape(v.Name))
	}
	return strings.Join(addresses, ",")
}

// standIn is an address that changes with the name of the Secret, so that a comparison sees that.
func standIn(secret string) string { return "amqp://" + url.PathEscape(secret) + ".invalid" }

func (r *reader) federation(res resource) []item {
	res.spec.ignore(strings.Fields("ackMode expires messageTTL prefetch-count queueType reconnectDelay resourceCleanupMode trustUserId")...)
	value := textsAs(res.spec, map[string]string{"exchange": "exchange", "queue": "queue"})
	value["max-hops"] = res.spec.number("maxHops", 0)
	secret := res.spec.closed("uriSecret").required("name")
	value["uri"] = strings.Split(cmp.Or(r.objects.secretValue(res.object, secret, "uri"), standIn(secret)), ",")
	return []item{parameterItem(res, "federation-upstream", value)}
}

// textsAs gives the fields that are set, under RabbitMQ's names for them.
func textsAs(spec *mapping, names map[string]string) amqpside.Table {
	value := amqpside.Table{}
	for _, field := range slices.Sorted(maps.Keys(names)) {
		if text := spec.text(field); text != "" {
			value[names[field]] = text
		}
	}
	return value
}

func parameterItem(res resource, component string, value amqpside.Table) item {
	name := res.spec.required("name")
	return item{itemKey{"parameters", res.vhost(), component + " " + name}, amqpside.Table{"component": component, "name": name, "value": value}}
}
