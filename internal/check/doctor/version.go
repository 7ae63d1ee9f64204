package doctor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// release is a version of RabbitMQ: major, minor and patch.
type release [3]int

var releasePattern = regexp.MustCompile(`^(\d{1,4})\.(\d{1,4})\.(\d{1,4})`)

func parseRelease(version string) (r release, ok bool) {
	match := releasePattern.FindStringSubmatch(version)
	if match == nil {
		return r, false
	}
	for i := range r {
		r[i], _ = strconv.Atoi(match[i+1]) // the pattern admits only numbers
	}
	return r, true
}

func (r release) before(other release) bool { return slices.Compare(r[:], other[:]) < 0 }

func (r release) String() string { return fmt.Sprintf("%d.%d.%d", r[0], r[1], r[2]) }

var (
	// oldest is the first whose quorum queues can dead-letter at least once, as the tap does.
	oldest       = release{3, 10, 0}
	newestTested = release{4, 2, 5}
	// routingChanges are the releases that route otherwise than the one before.
	routingChanges = []release{{3, 13, 0}, {4, 0, 0}}
)

func (d *doctor) checkVersion(version string, login checkup.Obstacle) checkup.Check {
	var plans, untapped []*mapper.VhostPlan
	for _, v := range d.vhosts {
		if v.standing == nil {
			continue
		}
		plans = append(plans, v.standing.Plan.VhostPlan)
		if len(v.standing.Versions) == 0 { // a tap keeps the bindings that it had before an upgrade
			untapped = append(untapped, v.standing.Plan.VhostPlan)
		}
		if live := v.standing.Live; live != nil {
			version = cmp.Or(version, live.BrokerVersion)
		}
	}
	c := judgeVersion(version, plans, d.source.Management == nil)
	if version == "" && login.Blocks() {
		return c.Skipped(login)
	}
	if err := checkBindable(version, untapped); err != nil && c.Outcome == checkup.Pass {
		c.Consequence = "The tap cannot copy that binding, and the bridge does not start."
		return c.Failed(err.Error(), `Bind with a simpler key, or set mode = "drain" on its queue.`)
	}
	return c
}

func checkBindable(version string, plans []*mapper.VhostPlan) error {
	for _, p := range plans {
		for _, b := range p.Tap {
			if _, err := keys.Bindable(p.Source, b, version); err != nil {
				return err
			}
		}
	}
	return nil
}

// judgeVersion says what a version means for the plans. Without the management API,
// fromFile, the bridge routes by the rules of the version that made the export.
func judgeVersion(version string, plans []*mapper.VhostPlan, fromFile bool) checkup.Check {
	c := checkup.Check{
		ID: "rabbitmq.version", Claim: "RabbitMQ is 3.10 or later, takes the tap's bindings, and routes by the rules that the plan was made for", Needed: true,
		Consequence: "The tap may lose messages that expire in it, or twins may not get what their queues get.",
	}
	r, known := parseRelease(version)
	switch {
	case version == "":
		return c.Skipped(checkup.Obstacle{Why: "no vhost could be opened", Fix: checkup.RunAgain})
	case !known:
		return c.Skipped(checkup.Obstacle{Why: fmt.Sprintf("the broker gives its version as %q", version), Fix: "Make sure that it is RabbitMQ 3.10 or later."})
	case r.before(oldest):
		c.Consequence = "The tap cannot park the messages that expire in it."
		return c.Failed("it is "+version, "Upgrade RabbitMQ.")
	}
	for _, p := range plans {
		if fromFile && !routesAlike(p.Source, r) {
			c.Consequence = "Headers bindings on numbers, and policies on queue types, may not work as planned."
			planned := cmp.Or(p.Source.BrokerVersion, "the newest")
			return c.Failed(fmt.Sprintf("it is %s, and the plan is for %s", version, planned), `Export the definitions again, or set "management" in the source.`)
		}
	}
	c.Notes = versionNotes(r, plans)
	return c.Passed("it is " + version)
}

func routesAlike(planned *amqpside.Vhost, r release) bool {
	return !slices.ContainsFunc(routingChanges, func(change release) bool {
		return planned.OlderThan(change[0], change[1]) != r.before(change)
	})
}

func versionNotes(r release, plans []*mapper.VhostPlan) (notes []string) {
	var cutOver, quorum, refused int
	for _, p := range plans {
		for i, q := range p.Queues {
			if !q.Mode.OnTarget() {
				continue
			}
			cutOver++
			legacy := p.Source.Queues[i]
			if legacy.Type == amqpside.Quorum {
				quorum++
			}
			if !legacy.Durable || legacy.Arguments["x-queue-mode"] != nil {
				refused++
			}
		}
	}
	note := func(applies bool, format string, queues int) {
		if applies && queues > 0 {
			notes = append(notes, fmt.Sprintf(format, term.Count(queues, "queue")))
		}
	}
	if newestTested.before(r) {
		notes = append(notes, fmt.Sprintf("%s is newer than %s, the newest RabbitMQ that topicbridge has been tested on.", r, newestTested))
	}
	note(r == release{4, 2, 6} || r == release{4, 3, 0}, "On this version the user needs configure, besides read, on the %s in drain or moved mode.", cutOver)
	note(!r.before(release{4, 0, 0}), "From 4.0 a quorum queue gives up on a message after 20 redeliveries, unless it has a limit of its own. That concerns %s in drain or moved mode.", quorum)
	note(!r.before(release{4, 3, 0}), "4.3 refuses transient queues and x-queue-mode, so the way back would declare %s otherwise, if deleted by then.", refused)
	return notes
}
