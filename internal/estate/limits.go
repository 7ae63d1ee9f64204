package estate

import (
	"bytes"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
)

// The limits of an input keep a plan within 4 GiB of memory. Bytes alone would not:
// a queue can be written in 16 of them, and takes some 10 KiB to plan and report.
const (
	maxFileSize = 128 << 20
	// maxValues bounds what is built before anything can be counted.
	maxValues   = 5_000_000
	maxQueues   = 50_000
	maxBindings = 400_000
	maxVhosts   = 5_000
)

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB", maxFileSize>>20)

// checkValues counts the values of a JSON text by the marks before them, so a few too many.
func checkValues(text []byte) error {
	values := 0
	for _, mark := range []string{",", "{", "["} {
		values += bytes.Count(text, []byte(mark))
	}
	if values > maxValues {
		return fmt.Errorf("more JSON values than the limit of %d: export one vhost at a time", maxValues)
	}
	return nil
}

// checkCounts refuses a topology of which too much is to be planned.
func checkCounts(t *amqpside.Topology, wanted []string) error {
	var vhosts, queues, bindings int
	for _, v := range t.Vhosts {
		if isWanted(wanted, v.Name) {
			vhosts++
			queues += len(v.Queues)
			bindings += len(v.Bindings) + len(v.Exchanges)
		}
	}
	for _, count := range []struct {
		what        string
		have, limit int
	}{
		{"vhosts", vhosts, maxVhosts},
		{"queues", queues, maxQueues},
		{"bindings and exchanges", bindings, maxBindings},
	} {
		if count.have > count.limit {
			return fmt.Errorf("%d %s are more than the limit of %d: plan fewer vhosts at a time, with --vhost", count.have, count.what, count.limit)
		}
	}
	return nil
}
