// Package deaths edits the headers in which RabbitMQ records that it has dead-lettered a message.
package deaths

import "slices"

// ForgetLast takes out of the headers, in place, the last death, which must have been in that
// queue. What tells of earlier ones stays, since those are part of the message as it was published.
func ForgetLast(headers map[string]any, queue string) {
	deaths, _ := headers["x-death"].([]any)
	if len(deaths) > 1 {
		headers["x-death"] = slices.Clone(deaths[1:])
	} else {
		delete(headers, "x-death")
	}
	for _, prefix := range []string{"x-first-death-", "x-last-death-"} {
		if headers[prefix+"queue"] != queue {
			continue
		}
		for _, field := range []string{"queue", "reason", "exchange"} {
			delete(headers, prefix+field)
		}
	}
}
