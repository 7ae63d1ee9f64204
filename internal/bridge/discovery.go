package bridge

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// discover starts to bridge each vhost that gets its first binding. One that
// cannot be bridged holds up no other.
func (b *Bridge) discover() {
	source := b.options.Estate.Config.Source
	api := management.New(*source.Management)
	defer api.Close()
	var unread retry.Warning
	refused := map[string]*retry.Warning{}
	for retry.Sleep(b.alive, source.Poll()) {
		idle, err := b.readIdle(api)
		unread.Note(b.alive, b.options.Log, "cannot look for new vhosts", err)
		if idle != nil {
			b.addWithWork(idle, refused)
		}
	}
}

// readIdle plans the vhosts that are not bridged. It returns nil if there are none.
func (b *Bridge) readIdle(api *management.Client) (*estate.Estate, error) {
	names, err := api.VhostNames(b.alive, b.options.Estate.Config.Source.Vhosts)
	b.mu.Lock()
	config := b.estate.Config
	names = slices.DeleteFunc(names, func(name string) bool { return b.vhosts[name] != nil })
	b.mu.Unlock()
	if err != nil || len(names) == 0 {
		return nil, err
	}
	topology, err := api.Topology(b.alive, names)
	if err != nil {
		return nil, err
	}
	return estate.New(config, topology)
}

func (b *Bridge) addWithWork(idle *estate.Estate, refused map[string]*retry.Warning) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if idle.Config != b.estate.Config {
		return // it has been reloaded in the meantime
	}
	for _, p := range idle.Plan.Vhosts {
		if !hasWork(p) || b.vhosts[p.Name] != nil {
			continue
		}
		err := b.options.check(append(b.runningPlans(), p))
		if err == nil {
			b.add(idle, p)
			continue
		}
		if refused[p.Name] == nil {
			refused[p.Name] = new(retry.Warning)
		}
		refused[p.Name].Note(b.alive, b.options.Log.With("vhost", p.Name), "cannot bridge the vhost as it is now", err)
	}
}
