package bridge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// longNames tells which queue an abridged name stands for. Its zero value is ready, and it is safe for concurrent use.
type longNames struct {
	mu     sync.Mutex
	queues map[callerName]string
}

func (l *longNames) remember(name callerName, queue string) {
	const most = 10_000
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues == nil || len(l.queues) >= most {
		l.queues = map[callerName]string{}
	}
	l.queues[name] = queue
}

// resolve returns "" if the queue is known to have gone, and an error if that cannot be told. api may be nil.
func (l *longNames) resolve(ctx context.Context, api *journal.Vhost, name callerName) (string, error) {
	const unknown = "its address holds only the start of its caller's name"
	if name.digest == "" {
		return name.text, nil
	}
	l.mu.Lock()
	queue := l.queues[name]
	l.mu.Unlock()
	switch {
	case queue != "":
		return queue, nil
	case isDirectReplyTo(name.text):
		return "", errors.New(unknown + ", and RabbitMQ does not list direct reply-to addresses")
	case api == nil:
		return "", errors.New(unknown + ", and only the management API has the rest")
	}
	queues, err := api.QueueNames(ctx, name.text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", unknown, err)
	}
	for _, queue := range queues {
		if abridge(queue) == name {
			l.remember(name, queue)
			return queue, nil
		}
	}
	return "", nil
}

// abridgedPrefix starts the routing key of a reply that is parked until its caller's name is found. No queue has such a name.
const abridgedPrefix = amqpside.ReservedPrefix + "abridged/"

func (n callerName) standIn() string { return abridgedPrefix + n.digest + "/" + n.text }

// nameBehind undoes standIn. Any other key is a whole name.
func nameBehind(key string) callerName {
	rest, abridged := strings.CutPrefix(key, abridgedPrefix)
	if !abridged {
		return callerName{text: key}
	}
	digest, text, _ := strings.Cut(rest, "/")
	return callerName{text: text, digest: digest}
}
