package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/shell"
)

// examineVhost also returns RabbitMQ's version, if it could connect.
func (d *doctor) examineVhost(ctx context.Context, v *vhost, in entry) (checks []checkup.Check, version string) {
	conn, opening := openVhost(ctx, v, in)
	var closed checkup.Obstacle
	if conn == nil {
		closed = checkup.After(opening, "the user cannot open the vhost")
	} else {
		defer conn.Close()
		version = conn.BrokerVersion()
	}
	checks = []checkup.Check{opening, d.checkPlan(ctx, v, conn), d.checkPolicies(ctx, v, conn)}
	if d.source.Management != nil {
		checks = append(checks, d.checkQueueLimit(ctx, v))
		if !d.source.Follows() {
			checks = append(checks, d.checkDrift(v))
		}
	}

	purposes := purposesOf(v.standing, d.source.Management != nil)
	var answers map[tap.Permission]error
	if conn != nil {
		var needed []tap.Permission
		for _, p := range purposes {
			needed = append(needed, p.needs...)
		}
		answers = ask(ctx, conn, needed)
	}
	for _, p := range purposes {
		switch {
		case conn == nil:
			checks = append(checks, p.Skipped(closed))
		case p.needs == nil:
			checks = append(checks, p.Skipped(checkup.NoPlan))
		default:
			checks = append(checks, judge(p.Check, p.needs, answers, grantee{in.nodes[0].Username, v.name}))
		}
	}
	return checks, version
}

func openVhost(ctx context.Context, v *vhost, in entry) (*tap.Conn, checkup.Check) {
	c := checkup.Check{ID: "rabbitmq.vhost", Claim: "The user can open the vhost", Needed: true, Consequence: "The bridge does not start."}
	if in.obstacle().Blocks() {
		return nil, c.Skipped(in.obstacle())
	}
	conn, err := in.dial(ctx, v.name)
	switch {
	case err == nil:
		return conn, c.Passed("")
	case v.guessed:
		return nil, c.Skipped(checkup.NoPlan)
	default:
		return nil, c.Failed(err.Error(), fmt.Sprintf(`Leave it out of the source's "vhosts", or run: rabbitmqctl set_permissions -p %s %s '^topicbridge\.' '^(topicbridge\..*|amq\.default)$' '.*'`,
			shell.Quote(v.name), shell.Quote(in.nodes[0].Username)))
	}
}

// checkPlan makes the checks with which a bridge holds a config against the journal.
func (d *doctor) checkPlan(ctx context.Context, v *vhost, conn *tap.Conn) checkup.Check {
	c := checkup.Check{
		ID: "rabbitmq.plan", Claim: "The config agrees with the plan in effect, and its modes can be served", Needed: true,
		Consequence: "The bridge does not start.",
	}
	s := v.standing
	switch {
	case s == nil:
		return c.Skipped(checkup.NoPlan)
	case errors.Is(v.fault, errNoManagement):
		return c.Skipped(noManagement)
	}
	err := errors.Join(v.fault, s.CheckTarget(s.Versions), s.CheckTemplates(s.Versions.Plan()), bridge.CheckModes(s.Wanted.Plan, d.source.Queues()))
	if conn != nil {
		err = errors.Join(err, checkDrainsFree(ctx, conn, s))
	}
	if d.source.Management == nil && conn != nil {
		err = errors.Join(err, bridge.CheckJournalFree(ctx, conn))
	}
	switch {
	case err != nil:
		return c.Failed(strings.ReplaceAll(err.Error(), "\n", "; "), "Do as that says, and run doctor again.")
	case d.source.Management == nil && conn == nil:
		return c.Skipped(checkup.Obstacle{Why: "without a connection, nothing tells whether queues have been cut over here", Fix: checkup.RunAgain})
	case len(s.Versions) == 0:
		return c.Passed("no journal was found, so the plan is the config's")
	default:
		return c.Passed(fmt.Sprintf("version %d of the journal", s.Versions.Newest().Number))
	}
}

func (d *doctor) checkPolicies(ctx context.Context, v *vhost, conn *tap.Conn) checkup.Check {
	c := checkup.Check{
		ID: "rabbitmq.policies", Claim: "No policy expires, limits or dead-letters what is in the bridge's queues", Needed: true,
		Consequence: "Copies would be lost, or publishers refused. The bridge does not start if it sees such a policy.",
	}
	if v.standing == nil {
		return c.Skipped(checkup.NoPlan)
	}
	err := bridge.CheckPolicies(ctx, conn, v.standing)
	if policy, harmful := errors.AsType[*tap.PolicyError](err); harmful {
		return c.Failed(policy.Problem, policy.Advice(d.managementURL()))
	}
	if err != nil {
		return c.Skipped(checkup.ObstacleOf(err))
	}
	if v.unread.Blocks() {
		return c.Skipped(v.unread)
	}

	policies := cmp.Or(v.standing.Live, v.standing.Plan.Source)
	onTap, onParked, _ := d.source.Queues().Limits(policies) // the policies have just compiled
	if conn == nil && (onParked != tap.Limit{}) {
		return c.Skipped(checkup.Obstacle{Why: "without a connection, nothing tells what the parked queue does at its limit", Fix: checkup.RunAgain})
	}
	if d.source.AcceptLimits && (onTap != tap.Limit{} || onParked != tap.Limit{}) {
		c.Notes = []string{"The config accepts a limit on the bridge's queues. A full tap makes RabbitMQ refuse your publishers."}
	}
	return c.Passed(fmt.Sprintf("none of the vhost's %d does", len(policies.Policies)+len(policies.OperatorPolicies)))
}

func (d *doctor) managementURL() string {
	if d.source.Management == nil {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(d.source.Management.URL, "/"), "/api")
}

// checkDrainsFree refuses what a starting bridge does. Beside a running one, the consumers may be its own.
// A queue that cannot be looked at is left to the check of the permissions.
func checkDrainsFree(ctx context.Context, conn *tap.Conn, s *journal.Standing) error {
	if depth, _ := conn.Inspect(ctx, s.Config.Source.Queues().Tap); depth.Consumers > 0 {
		return nil
	}
	var consumed []string
	for _, queue := range s.Plan.CutOver() {
		if s.Plan.Stages[queue] != journal.Draining {
			continue
		}
		if depth, _ := conn.Inspect(ctx, queue); depth.Consumers > 0 {
			consumed = append(consumed, fmt.Sprintf("%q", queue))
		}
	}
	if len(consumed) == 0 {
		return nil
	}
	return errors.New("queues that are to be drained still have consumers on RabbitMQ, so stop those or mirror first: " + checkup.Some(consumed))
}
