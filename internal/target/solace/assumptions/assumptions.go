// Package assumptions tries, on a live broker, what topicbridge assumes of Solace. It works
// under scratch names and removes what it makes. docs/solace-assumptions.md is its manual.
package assumptions

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Broker is a Message VPN, with the bridge's ways into it.
type Broker struct {
	AMQP amqp10.Options
	SEMP semp.Options
	VPN  string
}

// Try tries every assumption, and says of each what it means for the plans, which are
// those of the vhosts in the Message VPN. If ctx ends, it cleans up before it returns.
func Try(ctx context.Context, b Broker, plans ...*mapper.VhostPlan) []checkup.Check {
	return checks(tryAll(ctx, b, table, usualTiming, plans), plans)
}

// Skipped returns Try's list with nothing checked, for the given reason.
func Skipped(why string, plans ...*mapper.VhostPlan) []checkup.Check {
	return checks(&results{rest: verdict{outcome: checkup.NotChecked, observed: why}}, plans)
}

// assumption is a row of the table.
type assumption struct {
	id, claim string
	// try is nil for the few that tryAll makes on its way to the others, or after them.
	try func(*trial)
	// reliance is left out if every plan depends on the claim.
	reliance         reliance
	consequence, fix string
}

var table = slices.Concat(groundwork, routing, messages, deadLetters, refusals, selectors, management, logins, []assumption{removal})

// timing holds how long things may take. A broker that keeps the assumptions reaches none but idle.
type timing struct {
	// answer is for an outcome or a delivery, and lag for the monitor API to catch up.
	answer, lag time.Duration
	// idle holds the idle timeouts to try in turn. Zero is the bridge's own.
	idle []time.Duration
	// cleanup is how long removing things may go on after an interruption.
	cleanup time.Duration
	// start is how long another run may take from making its lease to binding it.
	start time.Duration
}

var usualTiming = timing{
	answer: 10 * time.Second, lag: 10 * time.Second, idle: []time.Duration{2 * time.Second, 0},
	cleanup: 30 * time.Second, start: 10 * time.Second,
}

func checks(found *results, plans []*mapper.VhostPlan) []checkup.Check {
	var list []checkup.Check
	for _, a := range table {
		v := found.of(a.id)
		needed, consequence := a.reliance.weigh(a.consequence, plans)
		if v.spared != "" {
			needed, consequence = false, v.spared
		}
		if v.outcome == checkup.Fail {
			v.fix = cmp.Or(v.fix, a.fix)
		}
		list = append(list, checkup.Check{
			ID: a.id, Claim: a.claim, Outcome: v.outcome, Observed: v.observed,
			Needed: needed, Consequence: consequence, Fix: v.fix, Replies: v.replies,
		})
	}
	return list
}
