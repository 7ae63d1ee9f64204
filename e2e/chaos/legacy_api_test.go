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

func (s apiSource) take(queue string, limit int) ([]message, error) {
	return s.get(queue, limit, "ack_requeue_false")
}

func (s apiSource) reject(queue string, limit int) error {
	_, err := s.get(queue, limit, fmt.Sprintf("reject_requeue_%t", requeues(queue)))
	return err
}

func (s apiSource) get(queue string, limit int, ackMode string) ([]message, error) {
	ready, _, err := s.legacy.inspect(queue)
	if err != nil || ready == 0 {
		return nil, err
	}
	request := fmt.Appendf(nil, `{"count":%d,"ackmode":%q,"encoding":"auto"}`, min(ready, limit), ackMode)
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
