package report

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// These bound a folded report, with itemsShown.
const (
	entriesShown   = 3
	usersShown     = 3
	likeNamesShown = 2
	// A longer listing is left out whole, since part of one could not be pasted.
	longestListing = 20
)

// planPen writes the parts of a plan in text or in Markdown.
type planPen interface {
	pen
	overview(o overview)
	verdicts(tallies []tally)
	frameworks(uses []frameworkUse)
	// findingsHead starts a group of findings, and findingsBody gives some or all of them.
	findingsHead(g group)
	findingsBody(shared []fact, entries []entry)
	vhost(v Vhost)
	exchanges(exchanges []Exchange)
	queue(q assessedQueue, bindings, attractors []string)
	likeQueues(groups [][]assessedQueue)
	user(name string, facts []fact)
	// aside is for what is hidden, and for legends. It writes nothing for "".
	aside(text string)
}

// outline decides what text and Markdown say, in which order, and what they fold.
type outline struct {
	*Report
	pen planPen
}

func (o outline) write() error {
	assessed := o.assess()
	o.pen.overview(o.overview(assessed))
	if uses := o.frameworkUses(); len(uses) > 0 {
		o.pen.section("Queues by framework")
		o.pen.frameworks(uses)
	}
	o.pen.section("Routing verdicts")
	o.pen.verdicts(o.Summary.tallies())
	open, waived := o.groups()
	o.findings("Findings: "+o.findingCounts(), open, findings.Warning)
	if len(waived) > 0 {
		o.findings("Waived findings", waived, "")
	}
	o.vhosts(assessed)
	o.pen.section("Assumptions")
	o.pen.paragraph(assumptionsLead)
	o.pen.items(o.abridgeLines(o.Assumptions, "assumption"))
	return o.pen.Flush()
}

// findings only counts, on a large estate, those that are less grave than detailed, or all if that is empty.
func (o outline) findings(title string, groups []group, detailed findings.Severity) {
	o.pen.section(title)
	counted := 0
	for _, g := range groups {
		o.pen.findingsHead(g)
		if o.groupsQueues() && (detailed == "" || !g.Severity.AtLeast(detailed)) {
			counted += len(g.Entries)
			continue
		}
		limit := itemsShown
		if o.groupsQueues() || g.Severity == findings.Info {
			limit = entriesShown
		}
		entries, note := abridge(o.Report, g.Entries, limit, "finding")
		o.pen.findingsBody(g.Shared, entries)
		o.pen.aside(note)
	}
	if counted > 0 {
		o.pen.aside(fmt.Sprintf("Only counted, as there is nothing to decide: %s. --all gives the details.", term.Count(counted, "finding")))
	}
}

func (o outline) vhosts(assessed [][]assessedQueue) {
	order := indexes(o.Vhosts)
	if !o.All {
		slices.SortStableFunc(order, func(a, b int) int { return gravityOf(assessed[a]) - gravityOf(assessed[b]) })
	}
	order, note := abridge(o.Report, order, itemsShown, "vhost")
	for _, i := range order {
		v := o.Vhosts[i]
		o.pen.vhost(v)
		if o.groupsQueues() {
			o.briefVhost(v, assessed[i])
		} else {
			o.detailedVhost(v, assessed[i])
		}
	}
	o.pen.aside(note)
	if o.groupsQueues() {
		o.pen.aside(o.leftOut())
	}
}

func (o outline) briefVhost(v Vhost, queues []assessedQueue) {
	groups, hidden := fold(likeQueues(queues), itemsShown)
	o.pen.likeQueues(groups)
	if hidden > 0 {
		o.pen.aside(seeAll(len(queues)-len(slices.Concat(groups...)), "queue"))
	}
	o.suggestion(v)
}

func (o outline) leftOut() string {
	exchanges, users := 0, 0
	for _, v := range o.Vhosts {
		exchanges, users = exchanges+len(v.Exchanges), users+len(v.Users)
	}
	return fmt.Sprintf("Like queues are shown together. --all and --format html give each of the %s with its bindings and subscriptions, and %s and %s.",
		term.Count(o.Summary.Queues, "queue"), term.Count(exchanges, "exchange"), term.Count(users, "user"))
}

func (o outline) detailedVhost(v Vhost, queues []assessedQueue) {
	exchanges, note := abridge(o.Report, v.Exchanges, smallEstate, "exchange")
	o.pen.exchanges(exchanges)
	o.pen.aside(note)
	for _, legend := range notes(exchanges...) {
		o.pen.aside(legend)
	}
	o.suggestion(v)
	o.queues(queues)
	users, note := abridge(o.Report, v.Users, usersShown, "user")
	for _, u := range users {
		u.Publish, u.Subscribe = o.abridgeLines(u.Publish, "topic"), o.abridgeLines(u.Subscribe, "topic")
		o.pen.user(u.Name, u.facts())
	}
	o.pen.aside(note)
}

func (o outline) queues(queues []assessedQueue) {
	needsLegend := false
	for _, q := range queues {
		shown := *q.Queue
		if !o.All {
			folded, differs := q.withStarsFolded()
			shown, needsLegend = *folded, needsLegend || differs
		}
		// The selector comes after the subscriptions, and is never hidden with them.
		shown.Subscriptions = o.abridgeLines(shown.Subscriptions, "line")
		o.pen.queue(q, o.abridgeLines(describeBindings(shown.Bindings), "binding"), shown.attractors())
	}
	if needsLegend {
		o.pen.aside(starsNote + " --all writes them out.")
	}
}

func (o outline) suggestion(v Vhost) {
	switch lines := len(v.SuggestedConfig); {
	case lines == 0:
	case lines > longestListing && !o.All:
		o.pen.aside(fmt.Sprintf("The findings advise topic templates: --all gives their %d lines of config.", lines))
	default:
		o.pen.paragraph(suggestionLead)
		o.pen.listing("hcl", v.SuggestedConfig)
	}
}
