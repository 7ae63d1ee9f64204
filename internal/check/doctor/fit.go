package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

var (
	endpointsFit = checkup.Check{
		ID: "target.endpoints", Claim: "The broker and its Message VPNs have room for the plan's endpoints", Needed: true,
		Consequence: "`apply` refuses the plan, or stops at the limit if it cannot see that.",
	}
	subscriptionsFit = checkup.Check{
		ID: "target.subscriptions", Claim: "The broker and its Message VPNs have room for the plan's subscriptions", Needed: true,
		Consequence: endpointsFit.Consequence,
	}
	spoolHasRoom = checkup.Check{
		ID: "target.spool", Claim: "The spool has room for messages", Needed: true,
		Consequence: "Every twin refuses, and its copies wait on RabbitMQ.",
	}
	mirrorsBounded = checkup.Check{
		ID: "target.mirrors", Claim: "Mirrored twins that nobody reads cannot fill a spool", Needed: true,
		Consequence: target.SpoolConsequence,
	}
)

// checkFit is for the tenancies of one broker, which share its limits.
func checkFit(ctx context.Context, tenancies []*tenancy) []checkup.Check {
	skipAll := func(o checkup.Obstacle) []checkup.Check {
		return []checkup.Check{endpointsFit.Skipped(o), subscriptionsFit.Skipped(o), spoolHasRoom.Skipped(o), mirrorsBounded.Skipped(o)}
	}
	var sites target.Survey
	var uncompared checkup.Obstacle
	for _, t := range tenancies {
		sites = append(sites, t.sites...)
		if !uncompared.Blocks() {
			uncompared = t.uncompared
		}
	}
	if len(sites) == 0 {
		return skipAll(uncompared)
	}
	measured, err := sites.Measure(ctx)
	if err != nil {
		return skipAll(checkup.ObstacleOf(err))
	}
	checks := []checkup.Check{
		judgeNeeds(endpointsFit, "endpoints", measured), judgeNeeds(subscriptionsFit, "subscriptions", measured),
		judgeSpool(measured), judgeMirrors(measured, sites),
	}
	if slices.ContainsFunc(sites, func(s target.Site) bool { return s.CheckComplete() != nil }) {
		checks[0].Notes = []string{"The target does not have all of the plan yet. `topicbridge apply` or `topicbridge run --apply` adds it."}
	}
	for i, c := range checks {
		if c.Outcome == checkup.Pass && uncompared.Blocks() { // a part of the plan was left out
			checks[i] = c.Skipped(uncompared)
		}
	}
	return checks
}

func judgeNeeds(c checkup.Check, what string, measured target.Measurements) checkup.Check {
	var fitting, unsure, exceeded, advice []string
	for _, m := range measured {
		for _, n := range m.Needs {
			text := strings.TrimPrefix(n.String(), what+": ")
			switch {
			case n.What != what:
			case n.Exceeds():
				exceeded, advice = append(exceeded, text), append(advice, adviceFor(n))
			case !n.Unsure():
				fitting = append(fitting, text)
			case !fitsInOneVPN(n, m.Needs):
				unsure = append(unsure, text)
			}
		}
	}
	switch {
	case len(exceeded) > 0:
		return c.Failed(strings.Join(exceeded, "; "), strings.Join(advice, " "))
	case len(unsure) > 0:
		return c.Skipped(checkup.Obstacle{
			Why: strings.Join(unsure, "; "),
			Fix: "Run doctor again after `topicbridge apply`. Before that, a SEMP user with global read-only access may see more.",
		})
	case len(fitting) == 0:
		return c.Passed("the plan adds none")
	default:
		return c.Passed(strings.Join(fitting, "; "))
	}
}

// adviceFor takes apply's last line.
func adviceFor(n target.Need) string {
	lines := strings.Split(target.CheckFit([]target.Need{n}).Error(), "\n")
	return strings.TrimSpace(lines[len(lines)-1])
}

// fitsInOneVPN settles a need of the broker whose limit does not show, which it does not
// where it is above the VPNs' own. All that the broker has may be below even one of those.
func fitsInOneVPN(whole target.Need, all []target.Need) bool {
	return whole.VPN == "" && !whole.Partial && slices.ContainsFunc(all, func(part target.Need) bool {
		return part.What == whole.What && part.VPN != "" && whole.Used+whole.More <= part.Limit
	})
}

func judgeSpool(measured target.Measurements) checkup.Check {
	var full, free, unseen []string
	judge := func(place string, spool target.Allowance) {
		text := fmt.Sprintf("%s uses %d of %d MB", place, spool.Used/target.Megabyte, spool.Limit/target.Megabyte)
		if spool.Used >= spool.Limit {
			full = append(full, text)
		} else {
			free = append(free, text)
		}
	}
	for _, m := range measured {
		for _, vpn := range slices.Sorted(maps.Keys(m.Room.VPNs)) {
			place := fmt.Sprintf("Message VPN %q", vpn)
			if spool := m.Room.VPNs[vpn].Spool; spool.Limit == target.Unknown {
				unseen = append(unseen, place)
			} else {
				judge(place, spool)
			}
		}
		// If the broker's does not show, the port's check still finds it full.
		if spool := m.Room.Broker.Spool; spool.Limit != target.Unknown {
			judge("the broker", spool)
		}
	}
	switch {
	case len(full) > 0:
		return spoolHasRoom.Failed(strings.Join(full, "; "), "Have an administrator raise maxMsgSpoolUsage, or empty some queues.")
	case len(unseen) > 0 || len(free) == 0:
		return spoolHasRoom.Skipped(checkup.Obstacle{Why: "SEMP does not show the spool's size", Fix: "Ask the broker's administrator."})
	default:
		return spoolHasRoom.Passed(strings.Join(free, "; "))
	}
}

// judgeMirrors is needed only if some mirror keeps its messages for ever. With a TTL, it depends on the traffic.
func judgeMirrors(measured target.Measurements, sites target.Survey) checkup.Check {
	c := mirrorsBounded
	warnings := measured.SpoolWarnings()
	if len(warnings) == 0 {
		return c.Passed("")
	}
	c.Needed = slices.ContainsFunc(sites, func(s target.Site) bool {
		return slices.ContainsFunc(s.Plan.Queues, func(q mapper.QueuePlan) bool { return q.Mode == mapper.Mirror && q.Options.MirrorTTL == 0 })
	})
	quota, ttl := warnings[0].Remedy()
	fix := fmt.Sprintf("Put %s in the target block.", quota)
	if c.Needed {
		fix = fmt.Sprintf("Put %s in the target block, and %s in the config, since a full twin's copies wait on RabbitMQ.", quota, ttl)
	}
	return c.Failed(warnings[0].Problem, fix)
}
