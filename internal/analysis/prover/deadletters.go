package prover

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// A promise about keys binds those who publish. The keys of dead letters are the
// topology's own doing, so this file works out which of them break it: the strays.

// deadLetters is what queues send to one exchange.
type deadLetters struct {
	rekeyed []rekeying
	// kept lead there with the key unchanged, by the bindings of the queues on the way.
	kept   []*link
	strays *language // built on demand
}

// rekeying is a queue's dead-letter routing key.
type rekeying struct{ queue, key string }

// noteDeadLetters leaves out the queues that have moved, whose twins dead-letter by name.
func (p *prover) noteDeadLetters() {
	keeping := map[string]*exchange{} // by queue
	var byName []rekeying             // through the default exchange
	for i := range p.plan.Queues {
		q := &p.plan.Queues[i]
		a := addressIn(p.router.Policies().Settings(p.vhost.Queues[i]))
		switch to := p.exchanges[a.exchange]; {
		case !a.set || q.Mode == mapper.Moved:
		case a.exchange == "" && a.replacesKey:
			byName = append(byName, rekeying{q.Name, a.key})
		case to == nil:
		case a.replacesKey:
			to.deadLetters.rekeyed = append(to.deadLetters.rekeyed, rekeying{q.Name, a.key})
		case len(p.bindingsTo[q.Name]) == 0: // all that it gets comes by the default exchange, with its name for a key
			to.deadLetters.rekeyed = append(to.deadLetters.rekeyed, rekeying{q.Name, q.Name})
		default:
			keeping[q.Name] = to
			p.linkThrough(q.Name, to)
		}
	}
	for _, r := range byName {
		if to := keeping[r.key]; to != nil {
			to.deadLetters.rekeyed = append(to.deadLetters.rekeyed, rekeying{r.key, r.key})
		}
	}
}

func (p *prover) linkThrough(queue string, to *exchange) {
	d := &to.deadLetters
	for _, b := range p.bindingsTo[queue] {
		from := p.exchanges[b.Source]
		i := slices.IndexFunc(d.kept, func(l *link) bool { return l.from == from })
		if i < 0 {
			i = len(d.kept)
			d.kept = append(d.kept, &link{from: from, to: to})
		}
		d.kept[i].bindings = append(d.kept[i].bindings, b)
	}
}

// straying is the scope of the dead letters that break their exchange's promise.
func (p *prover) straying(q question) question {
	q.goal = p.languages.and(q.goal, p.straysTo(q.exchange))
	q.exchange = unpromised(q.exchange.Name)
	return q
}

// straysTo is the dead letters that may come to the exchange and break its promise.
func (p *prover) straysTo(x *mapper.ExchangePlan) *language {
	d := &p.exchanges[x.Name].deadLetters
	if !makesPromise(x) || len(d.rekeyed)+len(d.kept) == 0 {
		return p.languages.nothing
	}
	if d.strays == nil {
		strays := p.languages.or(p.rekeyedAgainst(x, d), p.keptAgainst(x, d))
		// Most often there are none, and no later proof need look for them.
		anyKey := p.add(p.newState(), []step{anyLevels}, always)
		if p.shortestOf(func(best *shortest) { p.search(question{unpromised(x.Name), anyKey, strays}, best) }) == nil {
			strays = p.languages.nothing
		}
		d.strays = strays
	}
	return d.strays
}

// rekeyedAgainst is those of the dead-letter routing keys that break the promise of x.
func (p *prover) rekeyedAgainst(x *mapper.ExchangePlan, d *deadLetters) *language {
	keys := p.newState()
	for _, r := range d.rekeyed {
		p.budget.spend(1)
		if !x.KeepsPromise(r.key) {
			p.add(keys, keySteps(r.key, false), always)
		}
	}
	return p.languages.acceptedBy(keys)
}

// keptAgainst is the keys that break the promise of x and come to it unchanged, through
// any number of queues. MaxKeyWords is taken to cover those that applications chose.
func (p *prover) keptAgainst(x *mapper.ExchangePlan, d *deadLetters) *language {
	var bindings []*amqpside.Binding
	for _, l := range d.kept {
		bindings = append(bindings, l.bindings...)
	}
	f := p.feedBy(bindings, func(x *exchange) []*link { return slices.Concat(x.inlets, x.deadLetters.kept) })
	// Dead-lettering changes headers, so where they decide the way any message may take it.
	unclear := f.doubt.Verdict == Unknown || slices.ContainsFunc(f.order, func(x *exchange) bool { return x.RoutesAs() == amqpside.Headers })
	toQueues := p.routesToQueue(f)

	ls := p.languages
	broken := ls.not(p.keeping(x))
	var strays []*language
	for _, start := range f.order {
		breaking := p.rekeyedAgainst(x, &start.deadLetters)
		switch {
		case start.IsBrokers():
			breaking = ls.or(breaking, broken)
		case !start.Internal:
			breaking = ls.or(breaking, ls.and(p.keeping(p.plan.Exchange(start.Name)), broken))
		}
		if breaking != ls.nothing && !unclear {
			breaking = ls.and(breaking, p.arriving(toQueues, start))
		}
		strays = append(strays, breaking)
	}
	return ls.anyOf(strays)
}

// judgeStrays lowers the verdict on the keys that keep their promise by what becomes of the strays.
func (p *prover) judgeStrays(q *mapper.QueuePlan, f *feed, t *twin, kept Result) Result {
	if !kept.Verdict.Equivalent() || !p.meetsStrays(f, t) {
		return kept
	}
	result := p.judgeMisses(q, f, t, p.straying)
	if result.Verdict == Exact {
		// Dead letters cross the bridge, which gives up a topic that would reach a wrong twin.
		extra := p.findExtra(f, t, p.straying)
		if extra == nil {
			return kept
		}
		result = p.replay(Bridged, q, t.endpoint, extra, Extra)
	}
	if result.Verdict == Unknown {
		return result
	}
	result.Reason = p.blame(result.Witness.Message)
	if result.Verdict == Bridged {
		result.Cause, result.RoutesAlike = StrayDeadLetters, kept.Verdict == Exact
		result.Witness = cmp.Or(kept.Witness, result.Witness)
	}
	return result
}

// meetsStrays reports whether some come to an exchange that feeds the queue or its twin.
func (p *prover) meetsStrays(f *feed, t *twin) bool {
	if !p.hasPromises {
		return false
	}
	return slices.ContainsFunc(f.order, func(x *exchange) bool { return p.straysTo(p.plan.Exchange(x.Name)) != p.languages.nothing }) ||
		slices.ContainsFunc(t.views, func(v *view) bool { return p.straysTo(v.exchange) != p.languages.nothing })
}

// blame tells where a stray comes from.
func (p *prover) blame(m amqpside.Message) string {
	for _, r := range p.exchanges[m.Exchange].deadLetters.rekeyed {
		if r.key == m.RoutingKey {
			return fmt.Sprintf("queue %q dead-letters to exchange %q with the key %q, which breaks the promise about its keys", r.queue, m.Exchange, r.key)
		}
	}
	return fmt.Sprintf("dead letters keep their keys, and may come to exchange %q with one such as %q, which breaks the promise about its keys", m.Exchange, m.RoutingKey)
}
