package bridge

import (
	"context"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// What a bridge would ask of a vhost, for a command that starts none. Nothing here changes it.

// EventExchange is in the vhost "/".
const EventExchange = eventExchange

// WouldServe reports whether a bridge would start on the vhost.
func WouldServe(s *journal.Standing) bool {
	return hasWork(s.Wanted.Plan) || len(s.Versions) > 0 && keepsBridge(s.Versions)
}

// CheckPolicies returns the *tap.PolicyError that a bridge would refuse to start with. With
// no connection, it leaves out the one that depends on how the parked queue was declared.
func CheckPolicies(ctx context.Context, conn *tap.Conn, s *journal.Standing) error {
	queues := s.Config.Source.Queues()
	r := &reading{wanted: s.Wanted, next: s.Plan}
	if err := checkPolicies(queues, r); err != nil || conn == nil {
		return err
	}
	return conn.CheckParkedLimit(ctx, queues, r.policies())
}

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
		{Right: tap.ReadExchange, Name: eventExchange},
	}
	for _, key := range topologyEvents {
		needed = append(needed, tap.Permission{Right: tap.ReadTopic, Name: eventExchange, Key: key})
	}
	return needed
}
