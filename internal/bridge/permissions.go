package bridge

import (
	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// OwnPermissions lists what a bridge and a cutover need for their own queues. The
// overflow queue of one legacy queue stands for all.
func OwnPermissions(legacyQueue string) []tap.Permission {
	queues := tap.Durable()
	needed := []tap.Permission{
		{Right: tap.WriteExchange, Name: ""},
		{Right: tap.ConfigureExchange, Name: OverflowRecord},
	}
	for _, name := range append([]string{queues.Tap, queues.Parked, OverflowOf(legacyQueue).Queue(), SignalQueue}, LeaseQueues...) {
		needed = append(needed, tap.Permission{Right: tap.ConfigureQueue, Name: name}, tap.Permission{Right: tap.ReadQueue, Name: name})
	}
	return needed
}

// ReplyKeyPermissions lists what keeping the key for reply addresses takes.
func ReplyKeyPermissions() []tap.Permission {
	return []tap.Permission{{Right: tap.ConfigureQueue, Name: ReplyKeyQueue}, {Right: tap.ReadQueue, Name: ReplyKeyQueue}, {Right: tap.WriteExchange, Name: ""}}
}

// EventPermissions lists what following the event exchange takes.
func EventPermissions() []tap.Permission {
	const queue = amqpside.ReservedPrefix + "events.sample"
	needed := []tap.Permission{
		{Right: tap.ConfigureQueue, Name: queue},
		{Right: tap.WriteQueue, Name: queue},
		{Right: tap.ReadQueue, Name: queue},
		{Right: tap.ReadExchange, Name: EventExchange},
	}
	for _, key := range topologyEvents {
		needed = append(needed, tap.Permission{Right: tap.ReadTopic, Name: EventExchange, Key: key})
	}
	return needed
}
