//go:build e2e

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// apiSource reads legacy queues by the management API, which delivers any header.
type apiSource struct {
	// ctx is the run's, and bounds every call.
	ctx    context.Context
	legacy *legacy
}

// take asks for a few at a time, since RabbitMQ hangs up on a slow request.
func (s apiSource) take(queue string, limit int) (messages []message, err error) {
	const batch = 50
	ready, _, err := s.legacy.inspect(queue)
	if err != nil {
		return nil, err
	}
	for left := min(ready, limit); left > 0; left -= batch {
		taken, err := s.get(queue, min(left, batch), "ack_requeue_false")
		if err != nil {
			return nil, err
		}
		messages = append(messages, taken...)
	}
	return messages, nil
}

func (s apiSource) reject(queue string, limit int) error {
	ready, _, err := s.legacy.inspect(queue)
	if err != nil || ready == 0 {
		return err
	}
	_, err = s.get(queue, min(ready, limit), fmt.Sprintf("reject_requeue_%t", requeues(queue)))
	return err
}

func (s apiSource) get(queue string, count int, ackMode string) ([]message, error) {
	request := fmt.Appendf(nil, `{"count":%d,"ackmode":%q,"encoding":"auto"}`, count, ackMode)
	answer, err := rabbit.API(s.ctx, http.MethodPost, "/api/queues/"+s.legacy.vhost+"/"+queue+"/get", request)
	if err != nil {
		return nil, err
	}
	var deliveries []struct {
		Payload    string
		Properties struct {
			Priority uint8
			Headers  any // An empty table can come as an array.
		}
	}
	if err := json.Unmarshal(answer, &deliveries); err != nil {
		return nil, fmt.Errorf("get from %s: %w", queue, err)
	}
	var messages []message
	for _, d := range deliveries {
		messages = append(messages, message{body: d.Payload, headers: textHeaders(d.Properties.Headers), priority: d.Properties.Priority})
	}
	return messages, nil
}

// textHeaders leaves out those whose types JSON has lost.
func textHeaders(headers any) map[string]any {
	all, _ := headers.(map[string]any)
	texts := map[string]any{}
	for name, value := range all {
		if text, isText := value.(string); isText {
			texts[name] = text
		}
	}
	return texts
}
