package assumptions

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// The fixes that several checks share.
const (
	fixRights = "Give the SEMP user read-write access to the Message VPN, and run doctor again."
	fixRoom   = "Make room in the Message VPN, or run doctor on another one of the same broker."
	fixACL    = "Let the bridge's ACL profile publish and subscribe to " + topicRoot + "/> and publish to " + queueTopicRoot + "/> and " + replyTopicRoot + "/>, " +
		"see that the broker's spool has room, and run doctor again."
	fixReport = "No setting is known to mend this. Do not migrate yet, and attach the output of doctor --format json to a bug report."
)

// verdict is how one trial ended.
type verdict struct {
	outcome  checkup.Outcome
	observed string
	// fix, if set, replaces the table's.
	fix     string
	replies []checkup.Reply
	// spared says why the plan does not depend on the claim, if only the broker could tell that.
	spared string
	// unanswered is set if the trial gave up on the broker.
	unanswered bool
}

func notChecked(fix, format string, args ...any) verdict {
	return verdict{outcome: checkup.NotChecked, observed: fmt.Sprintf(format, args...), fix: fix}
}

// hindered is the verdict on a trial that could not do something.
func hindered(ctx context.Context, doing string, err error) verdict {
	if ctx.Err() != nil {
		return stopped(ctx)
	}
	v := notChecked("", "could not %s: %v", doing, err)
	_, refused := errors.AsType[*topicside.Refusal](err)
	switch {
	case semp.Is(err, semp.CodeUnauthorized):
		v.fix = fixRights
	case semp.Is(err, semp.CodeLimitReached):
		v.fix = fixRoom
	case refused:
		v.fix = fixACL
	case errors.Is(err, amqp10.ErrRefused):
		v.fix = "See that the Message VPN admits that username, and run doctor again."
	case !answeredBySEMP(err):
		v.fix, v.unanswered = "Run doctor again.", true
	}
	return v
}

var errUnanswering = errors.New("the broker stopped answering")

// stopped is the verdict on a trial whose context has ended.
func stopped(ctx context.Context) verdict {
	if errors.Is(context.Cause(ctx), errUnanswering) {
		return notChecked("Run doctor again.", "%v", errUnanswering)
	}
	return notChecked("Run doctor again.", "interrupted")
}

// answeredBySEMP tells the broker's own refusal from a proxy's, and from no answer at all.
func answeredBySEMP(err error) bool {
	refusal, ok := errors.AsType[*semp.Error](err)
	return ok && refusal.Code != 0
}

// results collects verdicts. It is safe for concurrent use.
type results struct {
	mu       sync.Mutex
	verdicts map[string]verdict
	// rest is the verdict on all that were not reached.
	rest verdict
}

func (r *results) set(id string, v verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.verdicts == nil {
		r.verdicts = map[string]verdict{}
	}
	r.verdicts[id] = v
}

func (r *results) of(id string) verdict {
	r.mu.Lock()
	defer r.mu.Unlock()
	if v, reached := r.verdicts[id]; reached {
		return v
	}
	return r.rest
}

// briefly lists the first few names.
func briefly(names []string) string {
	const shown = 3
	return prose.Some(prose.Quoted(names), shown)
}
