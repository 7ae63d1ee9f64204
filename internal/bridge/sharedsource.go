package bridge

import (
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// sharedSource is what a bridge's vhosts have of the brokers in common.
type sharedSource struct {
	api    *management.Client // nil without the management API
	poll   time.Duration
	events *eventListener

	mu sync.Mutex
	// sweeps holds, by SEMP address, the turn to read a whole target.
	sweeps map[string]*semaphore.Weighted
}

func newSharedSource(source config.Source, log *slog.Logger) *sharedSource {
	s := &sharedSource{poll: source.Poll(), events: newEventListener(source.Tap("/", "events"), log), sweeps: map[string]*semaphore.Weighted{}}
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

// sweepTurn keeps many vhosts from using up the requests that one broker allows.
func (s *sharedSource) sweepTurn(address target.Address) *semaphore.Weighted {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sweeps[address.Admin] == nil {
		s.sweeps[address.Admin] = semaphore.NewWeighted(1)
	}
	return s.sweeps[address.Admin]
}

func (s *sharedSource) close() {
	if s.api != nil {
		s.api.Close()
	}
}
