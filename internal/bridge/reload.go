package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// ErrPending means that a reload is accepted, but is not in effect yet.
var ErrPending = errors.New("the tap could not be brought up to date yet, and the bridge keeps trying")

// Reload replaces the config with that of e, behind what the tap already holds.
// The brokers' addresses stay those of the start.
func (b *Bridge) Reload(ctx context.Context, e *estate.Estate) error {
	const patience = 10 * time.Second
	pending, err := b.configure(ctx, e)
	if err != nil {
		return err
	}
	over := time.After(patience)
	for _, c := range pending {
		select {
		case <-c.inEffect:
		case <-over:
			return ErrPending
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (b *Bridge) configure(ctx context.Context, e *estate.Estate) (pending []*configured, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	plans, err := b.plansWithWork(ctx, e)
	if err != nil {
		return nil, err
	}
	for _, p := range plans {
		if err := checkReloadedTemplates(ctx, b.vhosts[p.Name], journal.Wanted{Config: e.Config, Plan: p}); err != nil {
			return nil, err
		}
		if v := b.vhosts[p.Name]; v != nil && p.Replies && !v.planner.current().Plan.Replies {
			if err := b.options.checkReplyQueue(ctx, p); err != nil {
				return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
			}
		}
	}
	b.estate = e
	for _, p := range e.Plan.Vhosts {
		if v := b.vhosts[p.Name]; v != nil {
			pending = append(pending, v.planner.configure(e, p))
		} else if slices.Contains(plans, p) {
			b.add(e, p)
		}
	}
	return pending, nil
}
