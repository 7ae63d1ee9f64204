package journal_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

// records keeps them as RabbitMQ does: declaring one again changes nothing, and fails if its token differs.
type records struct {
	mu  sync.Mutex
	all map[string]amqpside.Table
	// unreadable stands for a management API that is down.
	unreadable bool
	// writesLeft, if positive, is how many more writes succeed before the writer dies.
	writesLeft int
}

func newRecords() *records { return &records{all: map[string]amqpside.Table{}} }

var errDown = errors.New("down")

func (r *records) List(context.Context) ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unreadable {
		return nil, errDown
	}
	return slices.Sorted(maps.Keys(r.all)), nil
}

func (r *records) Read(_ context.Context, name string) (amqpside.Table, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.all[name] == nil {
		return nil, journal.ErrNoRecord
	}
	return r.all[name], nil
}

func (r *records) died() bool {
	if r.writesLeft == 1 {
		return true
	}
	r.writesLeft--
	return false
}

func (r *records) Create(_ context.Context, name string, record amqpside.Table) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch first := r.all[name]; {
	case r.died():
		return errDown
	case first == nil:
		r.all[name] = record
	case first["alternate-exchange"] != record["alternate-exchange"]:
		return journal.ErrConflict
	}
	return nil
}

func (r *records) Delete(_ context.Context, name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.died() {
		return errDown
	}
	delete(r.all, name)
	return nil
}

func (r *records) Has(_ context.Context, name string) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.all[name] != nil, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wanted makes a config with the rules. It has a definitions file unless file is "".
func wanted(t *testing.T, rules, file, live string) journal.Wanted {
	t.Helper()
	source, planned := "management = \"http://127.0.0.1\"\n", live
	if file != "" {
		source, planned = source+"definitions = \"unread.json\"\n", file
	}
	path := filepath.Join(t.TempDir(), "c.hcl")
	must(0, os.WriteFile(path, []byte("source {\n"+source+"}\n"+rules), 0o600))
	e := must(estate.New(must(estate.LoadConfig(path)), topotest.Parse(t, planned)))
	return journal.Wanted{Config: e.Config, Plan: e.Plan.Vhosts[0], Target: target.Address{Nodes: []string{"a:5672"}}, Live: &topotest.Parse(t, live).Vhosts[0]}
}

// at takes the queue through the stages.
func at(w journal.Wanted, p *journal.Plan, queue string, stages ...journal.Stage) *journal.Plan {
	for _, stage := range stages {
		w.Stages = map[string]journal.Stage{queue: stage}
		p = must(w.Next(p))
	}
	return p
}
