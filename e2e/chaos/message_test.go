//go:build e2e

package chaos

import (
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
)

// retryHeader holds the number of a message whose body is something else, as a republished one's is.
const retryHeader = "retry"

// message is what both brokers' clients have in common.
type message struct {
	body     string
	headers  map[string]any
	priority uint8
	// detour has it reach its exchange as a dead letter.
	detour bool
}

func numbered(id checker.ID) string { return strconv.Itoa(int(id)) }

// bulky returns a message that is larger than the smallest quota.
func bulky(name string) message {
	return message{body: strings.Repeat("x", smallestQuota+1), headers: map[string]any{retryHeader: name}}
}

// name is the message's number as text, and also its message id.
func (m message) name() string {
	if retry, ok := m.headers[retryHeader].(string); ok {
		return retry
	}
	return m.body
}

// id fails for the ballast that fills a twin.
func (m message) id() (checker.ID, bool) {
	n, err := strconv.Atoi(m.name())
	return checker.ID(n), err == nil
}

// source is a broker that queues can be read on. Both methods go by what a
// queue holds now, up to a limit. One that does not exist holds nothing.
type source interface {
	// take removes messages.
	take(queue string, limit int) ([]message, error)
	// reject receives messages and asks for them again.
	reject(queue string, limit int) error
}

// note passes on the arrival of each numbered message.
func note(queue string, messages []message, arrived func(checker.Arrival)) {
	for _, m := range messages {
		if id, ok := m.id(); ok {
			arrived(checker.Arrival{Queue: queue, ID: id})
		}
	}
}
