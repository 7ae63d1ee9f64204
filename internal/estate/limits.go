package estate

import (
	"bytes"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
)

// The limits of an input keep a plan within 4 GiB of memory. Bytes alone would not:
// a queue can be written in 16 of them, and takes some 10 KiB to plan and report.
const (
	maxFileSize = 64 << 20
	// maxValues and maxObjects bound what is built before anything can be counted.
	maxValues   = 4_000_000
	maxObjects  = 1_200_000
	maxQueues   = 50_000
	maxBindings = 400_000
	maxVhosts   = 5_000
	// maxNames bounds the text that a report repeats several times.
	maxNames = 16 << 20
)

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB", maxFileSize>>20)

// checkValues counts the values of a JSON text by its punctuation, that in strings included.
func checkValues(text []byte) error {
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	if count(",") > maxValues || count("{")+count("[") > maxObjects {
		return fmt.Errorf("more than the limit of %d JSON values, or of %d objects and lists: export one vhost at a time", maxValues, maxObjects)
	}
	return nil
}

// checkCounts refuses a topology of which too much is to be planned.
func checkCounts(t *amqpside.Topology, wanted []string) error {
	var vhosts, queues, bindings, names int
	for _, v := range t.Vhosts {
		if isWanted(wanted, v.Name) {
			vhosts++
			queues += len(v.Queues)
			bindings += len(v.Bindings) + len(v.Exchanges)
			names += sizeOfNames(v)
		}
	}
	for _, count := range []struct {
		what        string
		have, limit int
	}{
		{"vhosts", vhosts, maxVhosts},
		{"queues", queues, maxQueues},
		{"bindings and exchanges", bindings, maxBindings},
		{"bytes of names, keys and arguments", names, maxNames},
	} {
		if count.have > count.limit {
			return fmt.Errorf("%d %s are more than the limit of %d: plan fewer vhosts at a time, with --vhost", count.have, count.what, count.limit)
		}
	}
	return nil
}

func sizeOfNames(v amqpside.Vhost) (size int) {
	sizeOf := func(arguments amqpside.Table) int {
		if len(arguments) == 0 {
			return 0
		}
		return len(amqpside.MarshalValue(arguments))
	}
	for _, x := range v.Exchanges {
		size += len(x.Name) + sizeOf(x.Arguments)
	}
	for _, q := range v.Queues {
		size += len(q.Name) + sizeOf(q.Arguments)
	}
	for _, b := range v.Bindings {
		size += len(b.Source) + len(b.Destination) + len(b.RoutingKey) + sizeOf(b.Arguments)
	}
	return size
}
