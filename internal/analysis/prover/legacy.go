package prover

import (
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// network is the RabbitMQ side of one vhost.
type network struct {
	*solver
	vhost      *amqpside.Vhost
	router     *amqpside.Router
	exchanges  map[string]*exchange
	bindingsTo map[string][]*amqpside.Binding // by queue
}

// exchange is an exchange with the ways into it.
type exchange struct {
	amqpside.Exchange
	bindings []*amqpside.Binding // all that lead from it
	inlets   []*link
	tie      tie
	// deadLetters is noted only if the plan makes promises about keys.
	deadLetters deadLetters
}

// link leads from one exchange to another: by bindings, or as its alternate.
type link struct {
	from, to *exchange
	bindings []*amqpside.Binding // none for an alternate
	passes   *language           // built on demand
}

// newNetwork tells the solver of the headers that the vhost reads, so it must come before seal.
func newNetwork(s *solver, vhost *amqpside.Vhost, router *amqpside.Router) *network {
	p := &network{solver: s, vhost: vhost, router: router, exchanges: map[string]*exchange{}, bindingsTo: map[string][]*amqpside.Binding{}}
	for _, x := range vhost.Exchanges {
		p.exchanges[x.Name] = &exchange{Exchange: x, tie: p.tieOf(x)}
	}
	links := map[[2]string]*link{}
	for i := range vhost.Bindings {
		if b := &vhost.Bindings[i]; router.Connects(*b) {
			p.connect(b, links)
		}
	}
	for _, x := range vhost.Exchanges {
		if to := p.exchanges[router.Alternate(x.Name)]; to != nil {
			to.inlets = append(to.inlets, &link{from: p.exchanges[x.Name], to: to})
		}
	}
	return p
}

func (p *network) connect(b *amqpside.Binding, links map[[2]string]*link) {
	from := p.exchanges[b.Source]
	from.bindings = append(from.bindings, b)
	if from.RoutesAs() == amqpside.Headers {
		p.noteBinding(*b)
	}
	if !b.ToExchange {
		p.bindingsTo[b.Destination] = append(p.bindingsTo[b.Destination], b)
		return
	}
	ends := [2]string{b.Source, b.Destination}
	if links[ends] == nil {
		to := p.exchanges[b.Destination]
		links[ends] = &link{from: from, to: to}
		to.inlets = append(to.inlets, links[ends])
	}
	links[ends].bindings = append(links[ends].bindings, b)
}

// automaton accepts the messages that any of the bindings matches.
func (p *network) automaton(bindings ...*amqpside.Binding) *state {
	start := p.newState()
	for _, b := range bindings {
		switch kind := p.exchanges[b.Source].RoutesAs(); kind {
		case amqpside.Fanout:
			p.add(start, []step{anyLevels}, always)
		case amqpside.Headers:
			p.add(start, []step{anyLevels}, p.matches(*b, p.vhost))
		default:
			p.add(start, appendKeySteps(make([]step, 0, usualSteps), b.RoutingKey, kind == amqpside.Topic), always)
		}
	}
	return start
}

func keySteps(key string, wildcards bool) []step { return appendKeySteps(nil, key, wildcards) }

func appendKeySteps(steps []step, key string, wildcards bool) []step {
	if key == "" {
		return steps
	}
	for word := range strings.SplitSeq(key, ".") {
		switch {
		case wildcards && word == "*":
			steps = append(steps, anyLevel)
		case wildcards && word == "#":
			steps = append(steps, anyLevels)
		default:
			steps = append(steps, step{Level: topicside.Level{Text: mapper.EncodeLevel(word)}})
		}
	}
	return steps
}

// feed is the part of the topology that can bring messages to one queue.
type feed struct {
	bindings map[*exchange][]*amqpside.Binding // the queue's own
	outlets  map[*exchange][]*link             // has every exchange of the feed
	order    []*exchange                       // nearest to the queue first
	routesTo map[*exchange]*routes             // built on demand
	// doubt is an Unknown result if the feed cannot be modelled.
	doubt Result
}

func (p *network) feedOf(queue string) *feed {
	return p.feedBy(p.bindingsTo[queue], func(x *exchange) []*link { return x.inlets })
}

// feedBy finds what leads to the bindings, along the links that inlets gives.
func (p *network) feedBy(bindings []*amqpside.Binding, inlets func(*exchange) []*link) *feed {
	f := &feed{bindings: map[*exchange][]*amqpside.Binding{}, outlets: map[*exchange][]*link{}, routesTo: map[*exchange]*routes{}}
	include := func(x *exchange, outlets ...*link) {
		known, included := f.outlets[x]
		f.outlets[x] = append(known, outlets...)
		if !included {
			f.order = append(f.order, x)
		}
	}
	for _, b := range bindings {
		x := p.exchanges[b.Source]
		f.bindings[x] = append(f.bindings[x], b)
		include(x)
	}
	for i := 0; i < len(f.order); i++ {
		links := inlets(f.order[i])
		p.budget.spend(1 + len(links))
		for _, l := range links {
			include(l.from, l)
		}
	}
	for _, x := range f.order {
		f.doubt = p.doubtAbout(x, f)
		if f.doubt.Verdict == Unknown {
			break
		}
	}
	return f
}

func (p *network) doubtAbout(x *exchange, f *feed) Result {
	if !x.Modelled() {
		return unknown(PluginExchange, "exchange %q is of type %s, whose routing is not modelled", x.Name, x.Type)
	}
	if x.RoutesAs() != amqpside.Headers {
		return Result{}
	}
	read := slices.Clone(f.bindings[x])
	for _, l := range f.outlets[x] {
		read = append(read, l.bindings...)
		if l.bindings == nil {
			read = append(read, x.bindings...)
		}
	}
	p.budget.spend(8 * len(read))
	if len(read) > 0 && p.vhost.BlankBindingArguments {
		return unknown(BlankArguments, "the bindings of headers exchange %q have no arguments, which RabbitMQ %s can leave out of an export", x.Name, p.vhost.BrokerVersion)
	}
	for _, b := range read {
		for _, c := range b.HeadersMatch().Conditions {
			if c.Value == "undefined" {
				return unknown(AmbiguousArgument, `header %q on exchange %q is bound to "undefined", which is also how RabbitMQ exports a void argument`, c.Name, x.Name)
			}
			if losesDetailInJSON(c.Value, false) {
				return unknown(AmbiguousArgument, "header %q on exchange %q is bound to a nested value, whose integer widths and entry order matter but are not exported", c.Name, x.Name)
			}
		}
	}
	return Result{}
}

func losesDetailInJSON(value any, nested bool) bool {
	inside := func(item any) bool { return losesDetailInJSON(item, true) }
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, inside)
	case amqpside.Table:
		return len(v) > 1 || slices.ContainsFunc(slices.Collect(maps.Values(v)), inside)
	case int64, float64:
		return nested
	default:
		return nested && v == "undefined"
	}
}
