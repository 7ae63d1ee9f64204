package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/target/solace/assumptions"
	"github.com/topicbridge/topicbridge/mapper"
)

// tryAssumptions goes only through the URLs that are known to lead to the Message VPN.
func (x *examiner) tryAssumptions(ctx context.Context, plans ...*mapper.VhostPlan) []checkup.Check {
	if !x.found.Untried.Blocks() {
		return assumptions.Try(ctx, assumptions.Broker{AMQP: x.only(x.open...), SEMP: *x.config.SEMP, VPN: x.vpn}, plans...)
	}
	checks := assumptions.Skipped(x.found.Untried.Why, plans...)
	for i, c := range checks {
		checks[i] = c.Skipped(x.found.Untried)
	}
	return checks
}
