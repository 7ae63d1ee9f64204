package bridge

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

// twins reads the target, and provisions it if that is allowed. One goroutine at a
// time may admit or refresh; the rest is safe for concurrent use.
type twins struct {
	target target.Target
	// admin is nil if there is none, and noAdmin then says why.
	admin   target.Admin
	noAdmin error
	apply   bool
	users   func() []access.User // nil to provision none
	log     *slog.Logger
	// sweepTurn is shared with the other vhosts on the broker.
	sweepTurn *semaphore.Weighted
	// hurry lets delivery begin before every twin's subscriptions are read. It is set before the first admit.
	hurry bool
	// lasting is set before the first admit, unless this is a trial or a cutover's bridge.
	lasting bool
	// resumes is set if the vhost has had a bridge before.
	resumes bool
	// surveyed is a reading for the first admit to go by.
	surveyed *target.State
	// obstructed is set while the broker refuses changes that the plan needs.
	obstructed atomic.Bool
	heldBack   retry.Warning
	spared     retry.Warning
	// watched holds what watch has warned of, which a new connection to RabbitMQ does not change.
	watched struct{ failure, incomplete, rejections, doubling retry.Warning }
	// measuredQuota is what the mirrors could hold when the spool was last measured, in MB.
	measuredQuota atomic.Int64

	// complete is set once the target has been seen with the whole plan, and admitted once it has been read.
	complete, admitted bool
	// arrived is the last newest plan that has been read in force, and provisioned if that is allowed.
	arrived  *journal.Plan
	deployed atomic.Pointer[deployment]

	// stale signals that the routes should be built again.
	stale chan struct{}
	mu    sync.Mutex
	// suspects are the twins that may be otherwise than deployed has them.
	suspects []string

	unread    unreadTwins
	diagnoser diagnoser
}

func newTwins(t target.Target, apply bool, log *slog.Logger) *twins {
	all := &twins{target: t, apply: apply, log: log, stale: make(chan struct{}, 1), unread: newUnreadTwins()}
	all.admin, all.noAdmin = t.Admin()
	all.diagnoser = diagnoser{admin: all.admin, intakes: map[string]*answer[target.Intake]{}, missing: func(twin string) { all.suspectNow(twin) }}
	all.deployed.Store(newDeployment())
	return all
}

// takesMessages reports whether the twin is known to be there.
func (t *twins) takesMessages(twin string) bool {
	lost, known := t.deployed.Load().lost[twin]
	return t.admin == nil || known && !lost
}

func (t *twins) suspect(names ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.suspects = append(t.suspects, names...)
}

// suspectNow also has the tap's gate read them without waiting for another cause.
func (t *twins) suspectNow(names ...string) {
	t.suspect(names...)
	notify(t.stale)
}

func (t *twins) clearOfSuspicion(names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cleared := slices.Sorted(slices.Values(names))
	t.suspects = slices.DeleteFunc(t.suspects, func(name string) bool {
		_, found := slices.BinarySearch(cleared, name)
		return found
	})
}

func (t *twins) takeSuspects() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	suspects := t.suspects
	t.suspects = nil
	return slices.Compact(slices.Sorted(slices.Values(suspects)))
}
