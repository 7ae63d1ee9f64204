package report

import (
	"cmp"
	"slices"

	"github.com/topicbridge/topicbridge/internal/report/term"
)

// pageData is what the page's script shows, a few rows at a time. Its text is
// clean, and names are never keys, so that "__proto__" is a name like any other.
type pageData struct {
	Findings []group     `json:"findings"`
	Waived   []group     `json:"waived"`
	Queues   []pageQueue `json:"queues"`
	// Order holds the indexes of Queues, gravest first.
	Order     []int          `json:"order"`
	Exchanges []pageExchange `json:"exchanges"`
	Users     []pageObject   `json:"users"`
	Services  *pageServices  `json:"services,omitempty"`
	StarsNote string         `json:"starsNote"`
}

type pageServices struct {
	Summary    string   `json:"summary"`
	Unobserved []string `json:"unobserved"`
	Parts      []part   `json:"parts"`
}

func newPageServices(s *Services) *pageServices {
	if s == nil {
		return nil
	}
	parts := mapped(s.parts(), func(p part) part {
		p.Cards = mapped(p.Cards, func(c card) card { return card{term.Clean(c.Title), term.Clean(c.Badge), cleanFacts(c.Facts)} })
		return p
	})
	return &pageServices{s.progress(), mapped(s.notObserved(), term.Clean), parts}
}

type pageObject struct {
	Name  string `json:"name"`
	Vhost string `json:"vhost"`
	VPN   string `json:"vpn"`
	Facts []fact `json:"facts"`
}

type pageQueue struct {
	pageObject
	Category  string    `json:"category"`
	Standing  string    `json:"standing"`
	Mode      string    `json:"mode"`
	Readiness readiness `json:"readiness"`
	Why       string    `json:"why"`
	Open      []string  `json:"open"`
	// Like is the same for like queues.
	Like int `json:"like"`
	pageSides
	// Folded has the same with runs of * folded, if there are any.
	Folded   *pageSides `json:"folded,omitempty"`
	Evidence []fact     `json:"evidence"`
}

// pageSides is what brings messages to a queue, and to its twin.
type pageSides struct {
	Bindings   []string `json:"bindings"`
	Attractors []string `json:"attractors"`
}

func newPageSides(q *Queue) *pageSides {
	return &pageSides{mapped(describeBindings(q.Bindings), term.Clean), mapped(q.attractors(), term.Clean)}
}

func newPageQueue(q assessedQueue, object pageObject) pageQueue {
	shown := pageQueue{
		pageObject: object, Category: q.category(), Standing: q.standing(), Mode: string(q.Mode),
		Readiness: q.readiness, Why: q.why, Open: list(q.open), pageSides: *newPageSides(q.Queue), Evidence: cleanFacts(q.evidence()),
	}
	if folded, differs := q.withStarsFolded(); differs {
		shown.Folded = newPageSides(folded)
	}
	return shown
}

type pageExchange struct {
	pageObject
	Kind string `json:"kind"`
	// Address tells where its producers move to, and Notes explain the placeholders in that.
	Address []fact   `json:"address"`
	Notes   []string `json:"notes"`
	Links   []link   `json:"links"`
}

type linkKind string

const (
	toQueue     linkKind = "queue"
	toExchange  linkKind = "exchange"
	toAlternate linkKind = "alternate"
)

// link is all the bindings from an exchange to one destination.
type link struct {
	Kind linkKind `json:"kind"`
	// To is an index of pageData's Queues or Exchanges.
	To     int      `json:"to"`
	Labels []string `json:"labels"`
}

func newPageData(r *Report, assessed [][]assessedQueue, services *Services) *pageData {
	open, waived := r.groups()
	d := &pageData{
		Findings: mapped(open, cleanGroup), Waived: mapped(waived, cleanGroup),
		Queues: []pageQueue{}, Exchanges: []pageExchange{}, Users: []pageObject{}, Services: newPageServices(services), StarsNote: starsNote,
	}
	for i, v := range r.Vhosts {
		d.addVhost(v, assessed[i])
	}
	d.arrange(slices.Concat(assessed...))
	return d
}

// arrange takes the queues in the order of d.Queues.
func (d *pageData) arrange(queues []assessedQueue) {
	d.Order = indexes(queues)
	for like, members := range groupBy(d.Order, func(i int) likeness { return queues[i].likeness() }) {
		for _, i := range members {
			d.Queues[i].Like = like
		}
	}
	slices.SortStableFunc(d.Order, func(a, b int) int { return cmp.Compare(queues[a].gravity(), queues[b].gravity()) })
}

func (d *pageData) addVhost(v Vhost, queues []assessedQueue) {
	object := func(name string, facts []fact) pageObject {
		return pageObject{term.Clean(name), term.Clean(v.Name), term.Clean(v.VPN), cleanFacts(facts)}
	}
	index := map[string]int{}
	for _, x := range v.Exchanges {
		index[x.Name] = len(d.Exchanges)
		d.Exchanges = append(d.Exchanges, pageExchange{
			pageObject: object(x.Name, x.facts()), Kind: term.Clean(x.kind()), Address: cleanFacts(x.addressFacts()), Notes: list(notes(x)), Links: []link{},
		})
	}
	connect := func(bindings []Binding, kind linkKind, to int) {
		for _, b := range bindings {
			if from, ok := index[b.Source]; ok {
				d.Exchanges[from].connect(kind, to, b.label())
			}
		}
	}
	for _, x := range v.Exchanges {
		connect(x.Bindings, toExchange, index[x.Name])
		if to, ok := index[x.Alternate]; ok && x.Alternate != "" {
			d.Exchanges[index[x.Name]].connect(toAlternate, to, "if nothing else matches")
		}
	}
	for _, q := range queues {
		connect(q.Bindings, toQueue, len(d.Queues))
		d.Queues = append(d.Queues, newPageQueue(q, object(q.Name, q.facts())))
	}
	for _, u := range v.Users {
		d.Users = append(d.Users, object(u.Name, u.facts()))
	}
}

func (x Exchange) addressFacts() []fact {
	topic := x.topicFact()
	topic.Label = "publish to"
	return append([]fact{topic}, x.keyFacts()...)
}

// connect expects the bindings to one destination in a row.
func (x *pageExchange) connect(kind linkKind, to int, label string) {
	if n := len(x.Links); n == 0 || x.Links[n-1].Kind != kind || x.Links[n-1].To != to {
		x.Links = append(x.Links, link{Kind: kind, To: to})
	}
	last := &x.Links[len(x.Links)-1]
	last.Labels = append(last.Labels, term.Clean(label))
}

func cleanGroup(g group) group {
	g.Shared = cleanFacts(g.Shared)
	g.Entries = mapped(g.Entries, func(e entry) entry { return entry{term.Clean(e.Message), cleanFacts(e.Own)} })
	return g
}

func cleanFacts(facts []fact) []fact {
	return mapped(withoutRepeats(facts), func(f fact) fact { return fact{f.Label, term.Clean(f.Text), f.Literal} })
}
