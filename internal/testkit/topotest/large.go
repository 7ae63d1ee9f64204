package topotest

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Large writes an estate with ten bindings a queue, for Parse, and a message
// that matches each binding. Of the ten, three are direct, three topic literals,
// two have a "*" and two end in "#"; one queue in ten has a leading "#" in place
// of one of those, and one in ten a headers binding in place of a direct one.
func Large(queues int) (text string, messages []amqpside.Message) {
	const groups = 50
	var lines strings.Builder
	for g := range min(groups, queues) {
		fmt.Fprintf(&lines, "topic t%d; direct d%[1]d; headers h%[1]d\n", g)
	}
	for q := range queues {
		fmt.Fprintf(&lines, "queue q%d\n", q)
		for i, shape := range []string{"job.N", "cmd.N", "reply.N", "order.N.new", "order.N.paid", "user.N.login", "stock.*.N", "*.N.alert", "log.N.#", "audit.N.#"} {
			exchange, arguments, headers := fmt.Sprint("t", q%groups), "", amqpside.Table(nil)
			switch {
			case i == 0 && q%10 == 1:
				exchange, arguments, headers = fmt.Sprint("h", q%groups), fmt.Sprintf(` {"tenant":"n%d"}`, q), amqpside.Table{"tenant": fmt.Sprint("n", q)}
			case i < 3:
				exchange = fmt.Sprint("d", q%groups)
			case i == 9 && q%10 == 2:
				shape = "#.N"
			}
			key := strings.Replace(shape, "N", fmt.Sprint("n", q), 1)
			fmt.Fprintf(&lines, "%s %s -> q%d%s\n", exchange, key, q, arguments)
			messages = append(messages, amqpside.Message{Exchange: exchange, RoutingKey: strings.NewReplacer("*", "eu", "#", "a.b").Replace(key), Headers: headers})
		}
	}
	return lines.String(), messages
}

// PeakMemory is all the memory that the process has obtained so far, in bytes.
func PeakMemory() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Sys
}
