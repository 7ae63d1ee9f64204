package migration

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
)

// Removal tells what Untap deleted in one vhost.
type Removal struct {
	Vhost  string
	Queues []string
	// Forwarding counts the forwarding queues, which Queues leaves out.
	Forwarding int
	Discarded  int // messages
	// KeptJournal is set if the journal stays, because queues have been cut over.
	KeptJournal bool
}

// UntapOptions steer Untap.
type UntapOptions struct {
	Force bool
	// Open gives the target, where replies may wait.
	Open target.Opener
	// ReadyOff returns the reasons why the estate's vhosts may not be switched off.
	ReadyOff func(context.Context) ([]string, error)
}

// Untap deletes the bridge's queues, with their bindings, from each vhost. Unless forced, it
// changes nothing while any of them has messages or a consumer, or while a twin depends on them.
func Untap(ctx context.Context, e *estate.Estate, o UntapOptions) ([]Removal, error) {
	source := e.Config.Source
	if err := source.NeedAMQP(); err != nil {
		return nil, err
	}
	var removers []*remover
	for _, p := range e.Plan.Vhosts {
		conn, err := tap.Dial(ctx, source.Tap(p.Name, "untap"))
		if errors.Is(err, tap.ErrRefused) && len(p.Tap) == 0 && len(e.Plan.Vhosts) > 1 {
			continue // the bridge cannot have tapped it either
		} else if err != nil {
			return nil, err
		}
		defer conn.Close()
		api := journal.OpenVhost(source.Management, p.Name)
		defer api.Close()
		r := &remover{UntapOptions: o, conn: conn, api: api, wanted: journal.Wanted{Config: e.Config, Plan: p}}
		r.journal = api.Journal(r.wanted)
		if err := r.lock(ctx); err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		removers = append(removers, r)
	}
	// One answer covers every vhost, and takes seconds.
	readyOff := sync.OnceValues(func() ([]string, error) { return o.ReadyOff(ctx) })
	for _, r := range removers {
		if err := r.check(ctx, readyOff); err != nil {
			return nil, fmt.Errorf("vhost %q: %w", r.wanted.Plan.Name, err)
		}
	}
	var removals []Removal
	for _, r := range removers {
		removal, err := r.remove(ctx)
		if err != nil {
			return removals, fmt.Errorf("vhost %q: %w", r.wanted.Plan.Name, err)
		}
		removals = append(removals, removal)
	}
	return removals, nil
}

type remover struct {
	UntapOptions
	conn    *tap.Conn
	api     *journal.Vhost // nil without the management API
	wanted  journal.Wanted
	journal *journal.Journal
}

// lock takes the lock and the lease, so that what check finds stays true.
func (r *remover) lock(ctx context.Context) error {
	if err := takeLock(ctx, r.conn); err != nil {
		return err
	}
	if err := takeLease(ctx, r.conn); err != nil && (!r.Force || !errors.Is(err, errBridgeRunning)) {
		return err
	}
	if _, err := r.journal.Load(ctx); err != nil {
		return err
	}
	if r.api == nil {
		return bridge.CheckJournalFree(ctx, r.conn)
	}
	return nil
}

func (r *remover) check(ctx context.Context, readyOff func() ([]string, error)) error {
	if r.Force {
		return nil
	}
	if err := r.checkStages(ctx, readyOff); err != nil {
		return err
	}
	if _, err := r.inspect(ctx); err != nil {
		return err
	}
	return r.checkNoneWaitOnTarget(ctx)
}

func (r *remover) plan() *journal.Plan {
	if p := r.journal.Versions().Plan(); p != nil {
		return p
	}
	return r.wanted.AsGiven()
}

func (r *remover) checkStages(ctx context.Context, readyOff func() ([]string, error)) error {
	p := r.plan()
	cutOver := p.CutOver()
	if isGone(ctx, r.conn, tap.Durable().Tap) || len(cutOver) == 0 {
		return nil
	}
	reasons, err := readyOff()
	if err != nil {
		reasons = []string{err.Error()}
	}
	if len(reasons) == 0 {
		return nil
	}
	return fmt.Errorf("queue %q is %s, so its consumers on the target depend on the bridge, and `status --ready off` says no (%s): "+
		"cut it over to mirror first, or pass --force", cutOver[0], p.Stages[cutOver[0]], reasons[0])
}

func (r *remover) inspect(ctx context.Context) (Removal, error) {
	queues := tap.Durable()
	removal := Removal{Vhost: r.wanted.Plan.Name}
	names := []string{queues.Tap, queues.Parked, tap.Replies}
	overflows, err := bridge.FindOverflows(ctx, r.conn, r.api, r.plan())
	if err != nil {
		return removal, err
	}
	for _, overflow := range overflows {
		names = append(names, overflow.Queue())
	}
	for _, name := range names {
		depth, err := bridge.InspectIdle(ctx, r.conn, name)
		if err == nil && name != queues.Parked && name != tap.Replies && depth.Consumers == 0 {
			depth.Ready, err = r.withoutMarkers(ctx, name, depth.Ready)
		}
		switch {
		case errors.Is(err, tap.ErrNotFound):
			continue
		case err != nil:
			return removal, err
		case r.Force:
		case depth.Consumers > 0: // it may hold messages that are not counted as ready
			return removal, fmt.Errorf("something is still consuming from %s: stop it first", name)
		case depth.Ready > 0:
			return removal, fmt.Errorf("%s holds %s: deliver them first, or discard them with --force", name, term.Count(depth.Ready, "undelivered message"))
		}
		removal.Queues, removal.Discarded = append(removal.Queues, name), removal.Discarded+depth.Ready
	}
	return removal, nil
}

// withoutMarkers discounts the markers that a bridge may leave in an idle queue. It
// takes none out: if untap is refused, the messages behind them still need them.
func (r *remover) withoutMarkers(ctx context.Context, queue string, ready int) (int, error) {
	const few, patience = 2000, 5 * time.Second
	if ready == 0 || ready > few {
		return ready, nil
	}
	consumer, err := r.conn.Consume(ctx, queue, ready)
	if err != nil {
		return ready, err
	}
	over := time.After(patience)
	messages := ready
	for range ready {
		select {
		case d, open := <-consumer.Deliveries():
			if !open {
				return ready, consumer.Err()
			}
			if journal.IsMarker(&d.Message) {
				messages--
			}
		case <-over:
			return messages, consumer.Close(ctx)
		}
	}
	return messages, consumer.Close(ctx)
}

// remove unbinds before it counts for the last time, because a quorum queue
// cannot be deleted on the condition that it is empty.
func (r *remover) remove(ctx context.Context) (Removal, error) {
	name := tap.Durable().Tap
	bindings, err := r.bindings(ctx, name)
	if err != nil {
		return Removal{}, err
	}
	forwarding, err := r.removeForwarding(ctx)
	if err != nil {
		return Removal{}, err
	}
	for _, b := range bindings {
		if err := r.conn.Unbind(ctx, name, b); err != nil && !errors.Is(err, tap.ErrNotFound) {
			return Removal{}, err
		}
	}
	removal, err := r.inspect(ctx)
	if err != nil {
		for _, b := range bindings {
			err = errors.Join(err, r.conn.Bind(ctx, name, b))
		}
		return removal, fmt.Errorf("messages reached the tap just before it was unbound, so it is bound again, and may have missed some in between: %w", err)
	}
	for _, name := range removal.Queues {
		if err := r.conn.Delete(ctx, name); err != nil {
			return removal, err
		}
	}
	if err := r.conn.DeleteRecord(ctx, bridge.OverflowRecord); err != nil {
		return removal, err
	}
	others, err := r.removeRestOfReplies(ctx)
	if err != nil {
		return removal, err
	}
	removal.Queues, removal.Forwarding = append(removal.Queues, others...), forwarding
	removal.KeptJournal, err = r.closeJournal(ctx)
	return removal, err
}

func (r *remover) bindings(ctx context.Context, name string) ([]amqpside.Binding, error) {
	if r.api != nil {
		return r.api.Bindings(ctx, name)
	}
	if isGone(ctx, r.conn, name) {
		return nil, nil
	}
	return r.wanted.Plan.Tap, nil
}

// closeJournal keeps the stages where queues have been cut over, as the way back, and so
// that an old backup's do not count. Only force removes a journal that is mirrored again.
func (r *remover) closeJournal(ctx context.Context) (kept bool, err error) {
	writer := journal.Over(r.conn)
	wasCutOver, err := journal.WasCutOver(ctx, writer)
	if err != nil {
		return false, err
	}
	p := r.journal.Versions().Plan()
	if p == nil || len(p.CutOver()) == 0 && (!wasCutOver || r.Force) {
		return false, r.journal.Clear(ctx, writer)
	}
	_, err = r.journal.Update(ctx, writer, func(next *journal.Version, _ journal.Versions) {
		next.Untapped = true
		next.ForgetBacklog()
	})
	return true, err
}
