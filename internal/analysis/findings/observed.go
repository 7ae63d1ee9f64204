package findings

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// Findings about what an audit saw.
var (
	SeenDefaultExchange = kind("seen-default-exchange", Error, "An audit saw messages reach the queue by the default exchange.",
		"The default exchange cannot be tapped, so a mirrored twin misses those messages.",
		`Set mode = "drain" when its consumers move, and have producers send to the twin by name.`)
	SeenBCC = kind("seen-bcc", Error, "An audit saw a BCC key decide whether a message reached the queue.",
		"The tap cannot see BCC keys, so the twin does not get what the queue gets.",
		`Have the producer use CC, or set mode = "drain" on the queue.`)
	SeenLongKey = kind("seen-long-key", Warning, "An audit saw keys whose topics would pass 250 bytes or 128 levels.",
		"Only the bridge can deliver those messages, so their producers cannot move to the target.",
		"Shorten the keys, or the topic's root.")
	SeenBrokenPromise = kind("seen-broken-promise", Warning, "An audit saw keys with more words than `max_key_words` promises.",
		"The queues are judged without the promise. The bridge still delivers such messages, but a producer on the target may miss a twin.",
		"Raise max_key_words.")
	SeenBrokenKey = kind("seen-broken-key", Warning, "An audit saw keys that do not have the words that `key` promises.",
		"The queues are judged without the promise. The bridge still delivers such messages, but a producer on the target has no topic for them, or may miss a twin.",
		"Correct the producers, or the key template. For keys of several shapes, end the topic in {key} and remove key.")
	SeenDrift = kind("seen-drift", Warning, "An audit saw RabbitMQ route messages in a way that the plan's bindings do not explain.",
		"The broker had other bindings or queues than the plan, so the verdicts may not hold for it.",
		"Plan from a fresh export or from the management API. If the topology has changed since, audit again.")
	TrafficIncomplete = kind("traffic-incomplete", Info, "The audits given with `--traffic` leave something out.",
		"A problem in the part that was not observed gives no finding.",
		"Audit again, if it matters.")
)

// OfTraffic judges what audits saw by today's plan, whose modes, promises and bindings
// may not be those that they ran with. It finds nothing if all is nil.
func OfTraffic(plan *mapper.VhostPlan, all *traffic.Report) []Finding {
	if all == nil {
		return nil
	}
	in := &inspector{List: List{Vhost: plan.Name}, plan: plan}
	seen := all.Vhost(plan.Name)
	in.inspectCoverage(seen)
	if seen == nil {
		return in.Found
	}
	var strangers []string
	for _, observed := range seen.Queues {
		switch q := plan.Queue(observed.Name); {
		case q == nil && observed.Messages > 0 && observed.Mode == "":
			strangers = append(strangers, observed.Name)
		case q != nil && q.Mode.Tapped():
			for _, flag := range observed.AllFlags() {
				in.inspectFlag(q, flag)
			}
		}
	}
	if len(strangers) > 0 {
		in.Add(SeenDrift, Object{"vhost", plan.Name}, "messages reached %s that the plan lacks, such as %q", term.Count(len(strangers), "queue"), strangers[0])
	}
	in.inspectPromises(seen)
	in.inspectKeyTemplates(seen)
	in.inspectCalls(seen.Clients)
	return in.Found
}

func (in *inspector) inspectCoverage(seen *traffic.Vhost) {
	var gaps []string
	switch {
	case seen == nil || seen.Messages == 0:
		gaps = []string{"no message of the vhost was observed"}
	case seen.Clients == nil:
		gaps = []string{"clients and replies were not observed: the audit is from a release that did not record them"}
	default:
		gaps = slices.Clone(seen.Clients.Gaps)
	}
	if seen != nil && seen.TracesMissed {
		gaps = append(gaps, "the audit fell behind and dropped traces")
	}
	for _, gap := range gaps {
		in.Add(TrafficIncomplete, Object{"vhost", in.plan.Name}, "%s", gap)
	}
}

func (in *inspector) inspectFlag(q *mapper.QueuePlan, flag traffic.Flag) {
	add := func(k *Kind, what string) *Finding {
		return in.Add(k, queue(q.Name), "queue %q %s, for example %s", q.Name, fmt.Sprintf(what, term.Count(flag.Count, "message")), flag.Example)
	}
	switch flag.Code {
	case traffic.DefaultExchange.Code:
		f := add(SeenDefaultExchange, "got %s by the default exchange")
		if q.Mode == mapper.Moved {
			f.Severity = Warning
			f.Consequence = "A moved queue's twin gets those messages only while the legacy queue exists and the bridge runs."
			f.Fix = "Keep the legacy queue until its producers send to the twin by name."
		}
	case traffic.BCCMissed.Code:
		add(SeenBCC, "got %s by a BCC key alone")
	case traffic.BCCAlternate.Code:
		add(SeenBCC, "was spared %s that the bridge would give its twin, since a BCC key kept them from an alternate exchange")
	case traffic.KeyTooLong.Code, traffic.KeyTooDeep.Code:
		switch x := in.plan.Exchange(flag.Example.Exchange); {
		case x == nil || topicside.Fits(x.TopicOf(flag.Example.RoutingKey, flag.Example.Headers)):
		case x.Layout.Has(mapper.HeaderLevel):
			f := add(SeenLongKey, "got %s with a key or headers too long for a topic")
			f.Fix = "Shorten the keys, the headers' values, or the topic's fixed levels."
		default:
			add(SeenLongKey, "got %s with a key too long for a topic")
		}
	case traffic.DriftExtra.Code, traffic.UnknownExchange.Code:
		if !in.routes(flag.Example, q.Name) {
			add(SeenDrift, "got %s that the plan does not route to it")
		}
	case traffic.DriftMissing.Code:
		if in.routes(flag.Example, q.Name) {
			add(SeenDrift, "did not get %s that the plan routes to it")
		}
	}
}

func (in *inspector) routes(example probe.Probe, queue string) bool {
	return slices.ContainsFunc(in.plan.Router.Route(nil, example.Message()), func(i int) bool { return in.plan.Source.Queues[i].Name == queue })
}

func (in *inspector) inspectPromises(seen *traffic.Vhost) {
	type breach struct {
		messages int
		longest  traffic.KeyLength
	}
	breaches := map[string]breach{}
	for _, length := range seen.KnownKeyLengths() {
		if x := in.plan.Exchange(length.Exchange); x != nil && x.MaxKeyWords > 0 && length.Words > x.MaxKeyWords {
			breaches[x.Name] = breach{breaches[x.Name].messages + length.Messages, length} // the lengths are sorted
		}
	}
	for _, x := range in.plan.Exchanges {
		if b, broken := breaches[x.Name]; broken {
			in.Add(SeenBrokenPromise, exchange(x.Name), "exchange %q promises keys of at most %s, and got at least %s with more, for example %q",
				x.Name, term.Count(x.MaxKeyWords, "word"), term.Count(b.messages, "message"), b.longest.Example).
				Fix = fmt.Sprintf("Set %s or more, or have its producers shorten their keys.", namedBlock("exchange", x.Name, promiseAttribute(b.longest.Words)))
		}
	}
}

func (in *inspector) inspectKeyTemplates(seen *traffic.Vhost) {
	lengths := seen.KnownKeyLengths()
	for i := range in.plan.Exchanges {
		x := &in.plan.Exchanges[i]
		if x.KeyTemplate == "" {
			continue
		}
		switch evidence := seen.JudgeKeys(x, lengths); {
		case evidence.Broken > 0:
			in.Add(SeenBrokenKey, exchange(x.Name), "exchange %q promises keys like %q, and got at least %s with others, for example %q",
				x.Name, x.KeyTemplate, term.Count(evidence.Broken, "message"), evidence.Example)
		case evidence.Unchecked > 0:
			in.Add(TrafficIncomplete, Object{"vhost", in.plan.Name}, "the keys of %s to exchange %q were not checked for the fixed words of %q: the audit ran without that template",
				term.Count(evidence.Unchecked, "message"), x.Name, x.KeyTemplate)
		}
	}
}
