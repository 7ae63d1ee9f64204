package bridge

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
)

// edition is one version of a vhost's plan.
type edition struct {
	// id is the time it was made and a digest of its content, and sorts by age.
	id     string
	plan   *mapper.VhostPlan // with the modes of the stages
	stages stages
}

// ledger lists the editions that the tap's messages were published under. The
// oldest is that of the tap's head, and each later one has markers further back.
// With the management API it is kept on RabbitMQ, for a restart or a standby.
type ledger struct {
	worker   *worker
	mu       sync.Mutex
	editions []*edition // oldest first
}

// shelf returns nil if there is none. Reading it needs no connection.
func (l *ledger) shelf(conn *tap.Conn) *shelf {
	if w := l.worker; w.api != nil && !w.queues.Temporary {
		return &shelf{conn: conn, api: w.api, vhost: w.vhost}
	}
	return nil
}

func (l *ledger) all() []*edition {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.editions
}

func (l *ledger) pending() bool { return len(l.all()) > 1 }

func (l *ledger) newest() *edition {
	if all := l.all(); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

func (l *ledger) find(id string) *edition {
	for _, e := range l.all() {
		if e.id == id {
			return e
		}
	}
	return nil
}

// change replaces the list with one made from a copy, so that readers need no lock.
func (l *ledger) change(edit func([]*edition) []*edition) {
	l.mu.Lock()
	defer l.mu.Unlock()
	editions := edit(slices.Clone(l.editions))
	slices.SortStableFunc(editions, func(a, b *edition) int { return strings.Compare(a.id, b.id) })
	l.editions = slices.CompactFunc(editions, func(a, b *edition) bool { return a.id == b.id })
}

// load catches up with what other instances, or earlier runs, have stored.
func (l *ledger) load(ctx context.Context) error {
	s := l.shelf(nil)
	if s == nil {
		return nil
	}
	ids, err := s.list(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	var loaded []*edition
	for _, id := range ids {
		if l.find(id) != nil {
			continue
		}
		topology, stored, err := s.read(ctx, id)
		if errors.Is(err, management.ErrNotFound) && id != ids[len(ids)-1] {
			continue // it has just been retired
		} else if err != nil {
			return fmt.Errorf("reading the stored plan %s: %w", id, err)
		}
		next := &edition{id: id, stages: stored}
		e, err := estate.New(l.worker.latest.Load().estate.Config, topology)
		if err == nil {
			next.plan, err = replan(e.Config, e.Plan.Vhosts[0], stored)
		}
		if err != nil {
			return fmt.Errorf("planning the stored topology %s: %w", id, err)
		}
		loaded = append(loaded, next)
	}
	l.change(func(editions []*edition) []*edition {
		return slices.DeleteFunc(append(editions, loaded...), func(e *edition) bool { return e.id < ids[0] })
	})
	return nil
}

// record makes the plan the newest edition, unless that routes the same already.
func (l *ledger) record(ctx context.Context, next *edition, starting bool) error {
	plan := next.plan
	var definitions strings.Builder
	if err := errors.Join(json.NewEncoder(&definitions).Encode(next.stages), essentials(plan).WriteDefinitions(&definitions)); err != nil {
		return err
	}
	next.id = fmt.Sprintf("%013d-%s", time.Now().UnixMilli(), digest(definitions.String(), plan))
	w, newest := l.worker, l.newest()
	if newest != nil && newest.id[13:] == next.id[13:] {
		w.keeper.remark.CompareAndSwap(false, starting) // the last run may have died before it marked
		return nil
	}
	if newest != nil && next.id[:13] <= newest.id[:13] { // another instance's clock is ahead
		var made int64
		_, _ = fmt.Sscanf(newest.id, "%d", &made) // the shelf lists only well-formed ids
		next.id = fmt.Sprintf("%013d%s", made+1, next.id[13:])
	}
	if s := l.shelf(l.worker.conn); s != nil {
		if err := s.write(ctx, next.id, definitions.String()); err != nil {
			return err
		}
	}
	l.change(func(editions []*edition) []*edition { return append(editions, next) })
	if newest != nil {
		w.log.Info("the plan has changed", "bindings", len(plan.Tap))
	}
	if w.queues.Shared { // a marker would reach only one of the consumers
		return l.retireBefore(ctx, next.id)
	}
	w.keeper.remark.Store(true)
	return nil
}

// essentials leaves out the skipped queues that cannot affect a twin, so that
// reply queues coming and going make no new edition.
func essentials(plan *mapper.VhostPlan) *amqpside.Vhost {
	v := *plan.Source
	matters := map[string]bool{}
	for _, q := range plan.Queues {
		matters[q.Name] = q.Mode != mapper.Skip
	}
	v.Bindings = slices.DeleteFunc(slices.Clone(v.Bindings), func(b amqpside.Binding) bool {
		return !b.ToExchange && !matters[b.Destination] && plan.Router.Alternate(b.Source) == ""
	})
	for _, b := range v.Bindings {
		matters[b.Destination] = matters[b.Destination] || !b.ToExchange
	}
	v.Queues = slices.DeleteFunc(slices.Clone(v.Queues), func(q amqpside.Queue) bool { return !matters[q.Name] })
	return &v
}

// digest covers the config's part in the plan as well as the topology.
func digest(definitions string, plan *mapper.VhostPlan) string {
	hash := sha256.New()
	fmt.Fprint(hash, definitions, plan.Exchanges)
	for _, q := range plan.Queues {
		if q.Mode != mapper.Skip {
			fmt.Fprintf(hash, "%q %s %s %q %s %q", q.Endpoint, q.Mode, q.SelectorBy, q.Twin(), q.Options.MirrorTTL, q.Options.Owner)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// retireBefore forgets the editions older than id.
func (l *ledger) retireBefore(ctx context.Context, id string) error {
	for _, e := range l.all() {
		if s := l.shelf(l.worker.conn); s != nil && e.id < id {
			if err := s.remove(ctx, e.id); err != nil {
				return err
			}
		}
	}
	l.change(func(editions []*edition) []*edition {
		return slices.DeleteFunc(editions, func(e *edition) bool { return e.id < id })
	})
	return nil
}

// clearUnlessStaged forgets all editions, unless they tell where a migration stands.
func (l *ledger) clearUnlessStaged(ctx context.Context) error {
	if all := l.all(); len(all) > 0 && len(all[0].stages) > 0 {
		return nil
	}
	return l.retireBefore(ctx, "~")
}
