package bridge

import (
	"errors"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/mapper"
)

// discover starts to bridge each vhost that gets its first binding. One that
// cannot be read or served holds up no other.
func (b *Bridge) discover() {
	var unread retry.Warning
	refused := map[string]*retry.Warning{}
	for retry.Sleep(b.alive, b.shared.poll) {
		idle, err := b.readIdle()
		if len(idle) > 0 {
			err = errors.Join(err, b.addIdle(idle, refused))
		}
		unread.Note(b.alive, b.options.Log, "cannot look for new vhosts", err)
	}
}

// readIdle returns those of the vhosts that are not served yet and can be read, even with an error.
func (b *Bridge) readIdle() (idle []amqpside.Vhost, err error) {
	names := slices.Sorted(slices.Values(b.options.Estate.Config.Source.Vhosts))
	if len(names) == 0 {
		if names, err = b.shared.api.VhostNames(b.alive, nil); err != nil {
			return nil, err
		}
		slices.Sort(names)
	}
	b.mu.Lock()
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return b.vhosts[name] != nil })
	b.mu.Unlock()
	var failures []error
	for _, name := range names {
		live, err := b.shared.vhost(name).Live(b.alive)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		idle = append(idle, *live)
	}
	return idle, errors.Join(failures...)
}

// addIdle reads the vhosts' users only if one of them is to be served.
func (b *Bridge) addIdle(idle []amqpside.Vhost, refused map[string]*retry.Warning) error {
	b.mu.Lock()
	config := b.estate.Config
	b.mu.Unlock()
	e, err := estate.New(config, &amqpside.Topology{Vhosts: idle})
	if err != nil {
		return err
	}
	b.mu.Lock()
	due := slices.ContainsFunc(e.Plan.Vhosts, func(p *mapper.VhostPlan) bool { return b.mayAdd(p, refused) })
	b.mu.Unlock()
	if !due {
		return nil
	}

	var names []string
	for _, v := range idle {
		names = append(names, v.Name)
	}
	topology, err := b.shared.api.Topology(b.alive, names)
	if err != nil {
		return err
	}
	if e, err = estate.New(config, topology); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if config != b.estate.Config {
		return nil // it has been reloaded in the meantime
	}
	for _, p := range e.Plan.Vhosts {
		if b.mayAdd(p, refused) {
			b.add(e, p)
		}
	}
	return nil
}

// mayAdd warns of a vhost that has work but cannot be served. The caller holds mu.
func (b *Bridge) mayAdd(p *mapper.VhostPlan, refused map[string]*retry.Warning) bool {
	if !hasWork(p) || b.vhosts[p.Name] != nil {
		return false
	}
	err := b.options.check(append(b.runningPlans(), p))
	if refused[p.Name] == nil {
		refused[p.Name] = new(retry.Warning)
	}
	refused[p.Name].Note(b.alive, b.options.Log.With("vhost", p.Name), "cannot bridge the vhost as it is now", err)
	return err == nil
}
