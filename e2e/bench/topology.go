package main

import (
	"encoding/json"
	"fmt"
)

const (
	exchange     = "bench"
	keysPerQueue = 10
	// Each distinct key is a binding of the tap, and RabbitMQ is slow to make those.
	idleKeys = 1000
)

type object = map[string]any

// topology is the queues of one topic exchange. Every fed queue is bound to all the keys that are
// published. Idle queues share keys that never are.
type topology struct {
	fedQueues, idleQueues int
	// live has the fed queues declared on RabbitMQ, and the bridge read them from the management
	// API. Otherwise they exist only in a definitions file.
	live bool
	// rules is the config's exchange and queue blocks.
	rules string
}

func (t topology) bindings() int { return (t.fedQueues + t.idleQueues) * keysPerQueue }

// declaredQueues is how many of the queues exist on RabbitMQ.
func (t topology) declaredQueues() int {
	if t.live {
		return t.fedQueues
	}
	return 0
}

func queueName(i int) string { return fmt.Sprint("q", i) }

func publishedKey(i int) string { return fmt.Sprint("order.n", i%keysPerQueue) }

func idleKey(i int) string { return fmt.Sprint("order.idle", i%idleKeys) }

// export writes the topology as a definitions file.
func (t topology) export(vhost string) ([]byte, error) {
	var queues, bindings []object
	for q := range t.fedQueues + t.idleQueues {
		queues = append(queues, object{"vhost": vhost, "name": queueName(q), "durable": true, "arguments": quorum})
		key := publishedKey
		if q >= t.fedQueues {
			key = idleKey
		}
		for k := range keysPerQueue {
			bindings = append(bindings, object{"vhost": vhost, "source": exchange, "routing_key": key(q*keysPerQueue + k),
				"destination": queueName(q), "destination_type": "queue"})
		}
	}
	return json.Marshal(object{
		"vhosts":    []object{{"name": vhost}},
		"exchanges": []object{{"vhost": vhost, "name": exchange, "type": "topic", "durable": true}},
		"queues":    queues,
		"bindings":  bindings,
	})
}
