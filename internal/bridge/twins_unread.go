package bridge

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// A restart does not wait for a request to SEMP for each twin. Until all are read, no topic
// is known to reach the right twins and no others, so messages go by name. A twin takes
// those or refuses them aloud. A message that needs its topic waits for the reading.

const (
	// mostTwinsAtStart is how many a restart reads before it delivers: five seconds' worth.
	mostTwinsAtStart = 50
	// mostListeners bounds the requests for endpoints that are no twins. With more, any topic may be listened to.
	mostListeners = 25
)

func hasManyTwins(p *mapper.Plan) bool {
	count := 0
	for _, vhost := range p.Vhosts {
		count += len(target.Twins(vhost))
	}
	return count > mostTwinsAtStart
}

// unreadTwins holds what has been read beside the relay, until its gate takes that up.
type unreadTwins struct {
	due     chan struct{}
	reading sync.Mutex // one readUnread at a time
	// unfinished is set after a readUnread that has failed. reading guards it.
	unfinished bool

	mu    sync.Mutex
	found map[string]topicside.Endpoint
	// listeners is nil until they have been read.
	listeners []topicside.Endpoint
}

func newUnreadTwins() unreadTwins {
	return unreadTwins{due: make(chan struct{}, 1), found: map[string]topicside.Endpoint{}}
}

func (u *unreadTwins) clear() {
	u.mu.Lock()
	defer u.mu.Unlock()
	clear(u.found)
	u.listeners = nil
}

func (u *unreadTwins) fillIn(d *deployment) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for twin := range d.unread {
		if endpoint, found := u.found[twin]; found {
			d.set(twin, endpoint)
		}
	}
	d.listeners = u.listeners
}

func (u *unreadTwins) add(twin string, deployed topicside.Endpoint) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.found[twin] = deployed
}

// setListeners reports whether they have changed.
func (u *unreadTwins) setListeners(listeners []topicside.Endpoint) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	changed := !reflect.DeepEqual(u.listeners, listeners)
	u.listeners = listeners
	return changed
}

// left names the twins of d that nobody has read.
func (u *unreadTwins) left(d *deployment) []string {
	d = d.clone()
	u.fillIn(d)
	return slices.Collect(maps.Keys(d.unread))
}

// checkUnread reads the twins that a restart has left unread, whenever there are any.
func (t *twins) checkUnread(ctx context.Context, j *journal.Journal) {
	const headStart = time.Second // for the first messages
	var failure retry.Warning
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.unread.due:
		}
		for retry.Sleep(ctx, headStart) {
			err := t.readUnread(ctx, j.Versions().Plan())
			failure.Note(ctx, t.log, "cannot check the twins' subscriptions, so messages still go by name", err)
			if err == nil {
				notify(t.stale)
				break
			}
		}
	}
}

// readUnread leaves no twin unread after the next refresh. It is safe for concurrent use.
func (t *twins) readUnread(ctx context.Context, p *journal.Plan) error {
	const listenersEvery = 200 // twins
	t.unread.reading.Lock()
	defer t.unread.reading.Unlock()
	left := t.unread.left(t.deployed.Load())
	if len(left) == 0 && !t.unread.unfinished {
		return nil
	}
	t.unread.unfinished = true
	read := 0
	each := func(twin string, deployed topicside.Endpoint) {
		t.unread.add(twin, deployed)
		read++
		if read%listenersEvery == 0 {
			t.lookForListeners(ctx, p)
		}
	}
	state, err := t.admin.CompareSome(ctx, p.VhostPlan, target.Part{Endpoints: left, List: true, Users: t.usersToProvision(), Each: each})
	if err != nil {
		return err
	}
	// The gate reads and provisions those that differ, or that the plan no longer has.
	t.suspect(t.unread.left(t.deployed.Load())...)
	for _, c := range state.Changes {
		t.suspect(c.Endpoint())
	}
	if err := t.provisionUsers(ctx, state); err != nil {
		return err
	}
	t.unread.unfinished = false
	t.log.Info("the twins' subscriptions are checked", "twins", len(left))
	if t.apply { // the gate makes all but the removals
		state.Changes = slices.DeleteFunc(state.Changes, func(c target.Change) bool { return c.Action != target.Remove })
	}
	if err := state.CheckComplete(); err != nil {
		t.log.Error("the target differs from the plan", "cause", err)
	}
	return nil
}

// lookForListeners keeps the last good reading if it fails. The next twin's will fail too.
func (t *twins) lookForListeners(ctx context.Context, p *journal.Plan) {
	if listeners, err := readListeners(ctx, t.admin, p); err == nil && t.unread.setListeners(listeners) {
		notify(t.stale)
	}
}

// noteListeners reads them, unless that has been done.
func (t *twins) noteListeners(ctx context.Context, d *deployment, p *journal.Plan) (err error) {
	if d.listeners != nil {
		return nil
	}
	d.listeners, err = readListeners(ctx, t.admin, p)
	if err == nil {
		t.unread.setListeners(d.listeners)
	}
	return err
}

// readListeners returns the endpoints that are not the bridge's to feed, but may subscribe to its topics.
func readListeners(ctx context.Context, admin target.Admin, p *journal.Plan) ([]topicside.Endpoint, error) {
	ours := p.OrphanNames()
	for _, name := range endpointsOf(p) {
		ours[name] = true
	}
	others := 0
	found, err := admin.Endpoints(ctx, p.VPN, func(name string) bool {
		if !ours[name] {
			others++
		}
		return !ours[name] && others <= mostListeners
	})
	if err != nil {
		return nil, err
	}
	if others > mostListeners {
		return []topicside.Endpoint{{Subscriptions: []string{">"}}}, nil
	}
	listeners := []topicside.Endpoint{}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		listeners = append(listeners, topicside.Endpoint{Subscriptions: found[name].Subscriptions})
	}
	return listeners, nil
}
