package bridge

import (
	"log/slog"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// sharedSource is what a bridge's vhosts have of RabbitMQ in common.
type sharedSource struct {
	api    *management.Client // nil without the management API
	poll   time.Duration
	events *eventListener
}

func newSharedSource(source config.Source, log *slog.Logger) *sharedSource {
	s := &sharedSource{poll: source.Poll(), events: newEventListener(source.Tap("/", "events"), log)}
	if source.Management != nil {
		s.api = management.New(*source.Management)
	}
	return s
}

// vhost returns nil without the management API.
func (s *sharedSource) vhost(name string) *journal.Vhost {
	if s.api == nil {
		return nil
	}
	return journal.NewVhost(s.api, name, s.poll)
}

func (s *sharedSource) close() {
	if s.api != nil {
		s.api.Close()
	}
}
