package bridge

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
)

const (
	// maxRefusals parks a copy whose refusal nothing explains. With the relay's pauses that takes some 11 s.
	maxRefusals = 10
	// A cause that passes only makes a message wait, so an old reading will do for that.
	// One that parks it must be fresh.
	passingReading, freshReading = 30 * time.Second, time.Second
	// diagnosisTimeout keeps a SEMP that hangs from holding up the outcomes behind a refusal.
	diagnosisTimeout = 10 * time.Second
	// mostDiagnosed is how many of a topic's twins are asked about.
	mostDiagnosed = 20

	triedByName = "its twins are tried by name"
)

// diagnoser asks SEMP why the target refuses, since a refusal need not say. It is safe for concurrent use.
type diagnoser struct {
	admin target.Admin // nil if there is none
	// missing is told of a twin that has gone.
	missing func(twin string)

	// lastCulprit is the twin that was last found at fault.
	lastCulprit atomic.Pointer[string]

	mu              sync.Mutex
	intakes         map[string]*answer[target.Intake] // by endpoint, and "" for the VPN
	listeners       answer[*topicside.Router]
	refusesUnwanted answer[bool]
}

// answer is the last one to a question.
type answer[T any] struct {
	value T
	err   error
	at    time.Time
}

// get asks again if the answer is older than maxAge. A failure is kept for long, since it was slow to come.
func (a *answer[T]) get(ctx context.Context, maxAge time.Duration, ask func(context.Context) (T, error)) (T, error) {
	if a.err != nil {
		maxAge = passingReading
	}
	if time.Since(a.at) > maxAge {
		ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
		defer cancel()
		a.value, a.err = ask(ctx)
		a.at = time.Now()
	}
	return a.value, a.err
}

// diagnose is a relay.Feed's Diagnose.
func (d *diagnoser) diagnose(ctx context.Context, s send) (relay.Cause, string) {
	if s.waiting != nil {
		return relay.AtSink, "it is for an overflow queue"
	}
	if d.admin == nil && s.maySplit() {
		return relay.AtDestination, triedByName
	}
	if d.admin == nil {
		return relay.Unknown, "no SEMP is configured to tell why"
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !s.maySplit() {
		if cause, detail, err := d.explain(ctx, s, passingReading); err == nil && cause == relay.AtDestination {
			return cause, detail
		}
	}
	cause, detail, err := d.explain(ctx, s, freshReading)
	switch {
	case target.IsDown(err), err != nil && s.maySplit(): // the message waits until SEMP can tell, or goes by name
		return relay.AtDestination, "cannot ask why: " + err.Error()
	case err != nil:
		return relay.Unknown, "cannot ask why: " + err.Error()
	default:
		return cause, detail
	}
}

// culprit names the queue whose twin has most likely refused a copy. It never blocks.
func (d *diagnoser) culprit(s send) string {
	at := 0
	if last := d.lastCulprit.Load(); last != nil {
		at = max(slices.Index(s.twins(), *last), 0)
	}
	return s.routes.plan.Queues[s.queues[at]].Name
}

func (d *diagnoser) explain(ctx context.Context, s send, maxAge time.Duration) (relay.Cause, string, error) {
	plan, size, twins := s.routes.plan, leastSize(s.message), s.twins()
	// Sending by name shows the twin at fault, but passes the topic's listeners over. That needs a reason.
	split := s.maySplit()
	if split && len(twins) <= mostDiagnosed {
		listened, err := d.isListenedTo(ctx, plan, s.to.Name, maxAge)
		if err != nil {
			return relay.Unknown, "", err
		}
		split = !listened
	}
	if split {
		twins = nil
	}
	for _, twin := range twins {
		intake, err := d.intake(ctx, plan, twin, maxAge)
		if err != nil {
			return relay.Unknown, "", err
		}
		if intake.Missing && maxAge == freshReading {
			d.missing(twin)
		}
		// Its consumers may have made a little room since the refusal.
		if cause, why := judgeIntake(intake, size, intake.Quota/20); cause != relay.Unknown {
			d.lastCulprit.Store(&twin)
			return cause, fmt.Sprintf("twin %q %s", twin, why), nil
		}
	}
	cause, detail, err := d.explainBeyondTwins(ctx, s, maxAge)
	if cause == relay.Unknown && split {
		return relay.AtDestination, triedByName, err
	}
	return cause, detail, err
}

func (d *diagnoser) explainBeyondTwins(ctx context.Context, s send, maxAge time.Duration) (relay.Cause, string, error) {
	plan, size := s.routes.plan, leastSize(s.message)
	vpn, err := d.intake(ctx, plan, "", maxAge)
	if err != nil {
		return relay.Unknown, "", err
	}
	switch cause, why := judgeIntake(vpn, size, encodingMargin); {
	case cause == relay.ForGood && !vpn.Missing:
		return relay.ForGood, "the Message VPN " + why, nil
	case cause != relay.Unknown:
		return relay.AtSink, "the Message VPN " + why, nil
	}
	for _, name := range target.ReturnQueue(plan.VhostPlan) { // it gets a copy of much that the bridge sends
		intake, err := d.intake(ctx, plan, name, maxAge)
		if cause, why := judgeIntake(intake, size, encodingMargin); err != nil || cause == relay.AtDestination {
			return cause, "the return queue " + why, err
		}
	}
	if len(s.twins()) == 0 {
		if unwanted, err := d.isRefusedAsUnwanted(ctx, plan, s.to.Name, maxAge); unwanted || err != nil {
			return relay.Unwanted, "nothing subscribes to the topic", err
		}
	}
	if !s.to.Queue {
		return relay.Unknown, "SEMP shows no cause in a twin; a subscriber that is no twin could be one, or an ACL", nil
	}
	return relay.Unknown, "SEMP shows no cause; an ACL, or the spool of the whole broker, could be one", nil
}

func (d *diagnoser) intake(ctx context.Context, p *journal.Plan, endpoint string, maxAge time.Duration) (target.Intake, error) {
	if d.intakes[endpoint] == nil {
		d.intakes[endpoint] = new(answer[target.Intake])
	}
	return d.intakes[endpoint].get(ctx, maxAge, func(ctx context.Context) (target.Intake, error) { return d.admin.Intake(ctx, p.VPN, endpoint) })
}

// isListenedTo reports whether an endpoint that is no twin subscribes to the topic.
func (d *diagnoser) isListenedTo(ctx context.Context, p *journal.Plan, topic string, maxAge time.Duration) (bool, error) {
	const shortestAge = 5 * time.Second // the reading lists every endpoint
	listeners, err := d.listeners.get(ctx, max(maxAge, shortestAge), func(ctx context.Context) (*topicside.Router, error) {
		endpoints, err := readListeners(ctx, d.admin, p)
		if err != nil {
			return nil, err
		}
		return topicside.NewRouter(endpoints)
	})
	return err == nil && len(listeners.Route(nil, topic, nil)) > 0, err
}

func (d *diagnoser) isRefusedAsUnwanted(ctx context.Context, p *journal.Plan, topic string, maxAge time.Duration) (bool, error) {
	refuses, err := d.refusesUnwanted.get(ctx, passingReading, func(ctx context.Context) (bool, error) { return d.admin.RefusesUnwanted(ctx, p.VPN) })
	if err != nil || !refuses {
		return false, err
	}
	listened, err := d.isListenedTo(ctx, p, topic, maxAge)
	return !listened, err
}

// judgeIntake tells why a message of at least that size is refused. Within the margin of its quota, an endpoint is full.
func judgeIntake(intake target.Intake, size, margin int64) (cause relay.Cause, why string) {
	switch {
	case intake.Missing:
		return relay.ForGood, "does not exist"
	case intake.Largest > 0 && size > intake.Largest:
		return relay.ForGood, fmt.Sprintf("takes no message over %d bytes, so this one is too large", intake.Largest)
	case intake.Quota > 0 && size > intake.Quota:
		return relay.ForGood, fmt.Sprintf("has a quota of %d bytes in all, so this message is too large", intake.Quota)
	case intake.Shut:
		return relay.AtDestination, "has its ingress off"
	case intake.Quota > 0 && intake.Used > 0 && intake.Used+size+margin > intake.Quota:
		return relay.AtDestination, "is full"
	default:
		return relay.Unknown, ""
	}
}

// leastSize is what the message takes in any encoding.
func leastSize(m *topicside.Message) int64 {
	size := len(m.Body)
	for name, value := range m.Properties {
		text, _ := value.(string)
		size += len(name) + len(text)
	}
	return int64(size)
}

// encodingMargin allows for what leastSize leaves out.
const encodingMargin = 64 << 10
