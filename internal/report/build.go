package report

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/explain"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/refusals"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// New proves an estate's plan, or the deployed twins of the vhosts in deployed.
func New(e *estate.Estate, deployed map[string]*prover.Deployment) *Report {
	r := &Report{FormatVersion: formatVersion, Findings: []findings.Finding{}, Assumptions: []string{
		"messages are published to named exchanges, not to the default one, which a mirror cannot see",
		"messages have no CC or BCC header",
		"topics fit Solace's limits of 250 bytes and 128 levels",
	}}
	r.audited, r.knowsRabbitMQ, r.knowsTarget = e.Traffic != nil, len(e.Config.Source.Nodes) > 0, e.Config.HasTarget()
	if slices.Contains(e.Unread, "shovels and federation") {
		r.Assumptions = append(r.Assumptions, "no shovel sends to a queue by name: RabbitMQ shows shovels only to a user with the policymaker tag")
	}
	r.Assumptions = append(r.Assumptions, findings.Assumed(e.Doubts)...)
	for _, p := range e.Plan.Vhosts {
		r.addVhost(e, p, deployed[p.Name])
	}
	r.Findings = append(r.Findings, findings.OfDoubts(e.Doubts)...)
	r.addConfigFindings(e)
	r.markObserved()
	findings.Sort(r.Findings)
	return r
}

func (r *Report) addConfigFindings(e *estate.Estate) {
	var general findings.List
	for _, kind := range e.Unread {
		general.Add(findings.NotRead, findings.Object{Kind: "topology", Name: kind}, "RabbitMQ does not show this user its %s", kind)
	}
	for _, unused := range e.UnusedBlocks {
		general.Add(findings.UnusedConfig, findings.Object{Kind: "config", Name: unused.Block}, "%s matches nothing", unused.Block)
	}
	r.Findings, general.Found = append(r.Findings, general.Found...), nil
	unused := e.Waive(r.Findings)
	for _, waiver := range unused {
		general.Add(findings.UnusedConfig, findings.Object{Kind: "config", Name: waiver}, "%s matches no finding", waiver)
	}
	r.Findings = append(r.Findings, general.Found...)
}

func (r *Report) addVhost(e *estate.Estate, p *mapper.VhostPlan, deployed *prover.Deployment) {
	proofs := prover.Prove(p, deployed)
	found := findings.OfVhost(p, proofs, e.Config.Source.Queues())
	seen := observed(findings.OfTraffic(p, e.Traffic))
	seen.amend(proofs, p, deployed)
	twins, aboutSettings := settings.Map(p)
	users, aboutUsers := e.Users(p)
	all := findings.List{Vhost: p.Name, Found: slices.Concat(found, aboutSettings, aboutUsers, seen, findings.OfReplyQueues(p, e.Traffic.Vhost(p.Name)))}
	mechanisms := settings.Mechanisms(p)
	settings.Fold(&all, mechanisms)
	recognised := frameworks.Recognise(p.Source)
	all.FoldFrameworks(p, recognised)
	r.Findings = append(r.Findings, all.Found...)
	bindings, mechanismOf, about := p.Router.QueueBindings(), mechanismsByQueue(mechanisms), byObject(found)

	v := Vhost{Name: p.Name, VPN: p.VPN, Queues: make([]Queue, len(p.Queues)), Exchanges: exchanges(p), Users: []User{}, resources: target.Desired(p, twins, users), plan: p}
	target.GiveToBridge(v.resources, e.Config.Target(p.Name).Username())
	v.SuggestedConfig = suggestedConfig(p.Name, found)
	for _, u := range users {
		v.Users = append(v.Users, User{u.Name, u.Username, u.Profile, list(u.Publish), list(u.Subscribe), u.Consume})
	}
	for i, q := range p.Queues {
		if deployed != nil && q.Mode != mapper.Skip {
			q.Subscriptions = deployed.Endpoints[i].Subscriptions
			if q.SelectorBy == mapper.ByEndpoint {
				q.Selector = deployed.Endpoints[i].Selector
			}
		}
		v.Queues[i] = Queue{
			Name: q.Name, Endpoint: q.Endpoint, Topic: queueTopic(q), Settings: settingRows(twins[i]), Mode: q.Mode, Verdict: proofs[i].Verdict, Bindings: mapped(bindings[q.Name], newBinding),
			Subscriptions: list(q.Subscriptions), Selector: q.Selector, SelectorBy: q.SelectorBy,
			Witness: newWitness(proofs[i].Witness), Reason: proofs[i].Reason,
		}
		v.Queues[i].noteFindings(about[q.Name])
		if limit := findings.LimitOf(&q); limit != nil {
			v.Queues[i].Limit = limit.Consequence
		} else {
			v.Queues[i].undrainable = refusals.OfKind(p.Source.Queues[i], &q, refusals.Step{Drains: true, Discards: true}) != ""
		}
		if m, found := mechanismOf[q.Name]; found {
			v.Queues[i].noteDelay(m)
		}
		r.Summary.count(&v.Queues[i])
	}
	v.addFrameworks(recognised, all.Found)
	v.delayed, v.replies = queuesByMechanism(mechanisms), p.Replies
	v.noteDeadLetters(all.Found)
	v.promised = map[string][]string{}
	for _, x := range p.Exchanges {
		kept, _ := seen.withdraw(x)
		assumed := promises(p.Name, kept)
		r.Assumptions = append(r.Assumptions, assumed...)
		if kept.KeyTemplate != "" {
			v.promised[x.Name] = assumed
		}
	}
	r.Vhosts = append(r.Vhosts, v)
}

func byObject(found []findings.Finding) map[string][]findings.Finding {
	about := map[string][]findings.Finding{}
	for _, f := range found {
		about[f.Object] = append(about[f.Object], f)
	}
	return about
}

// noteFindings takes from the findings about the queue what qualifies its verdict.
func (q *Queue) noteFindings(found []findings.Finding) {
	q.Advice = []string{}
	for _, f := range found {
		if f.BarsExact && !slices.Contains(q.Advice, f.Fix) {
			q.Advice = append(q.Advice, f.Fix)
		}
		if f.Code == findings.BindingOutsidePromise.Code && f.Kind == "queue" {
			q.OutsidePromise = append(q.OutsidePromise, f.Message)
		}
		if f.Code == findings.DefaultExchangeLikely.Code {
			q.Unseen = "what is published to it by the default exchange, which may be everything"
		}
	}
}

func settingRows(twin settings.Twin) []Setting {
	rows := make([]Setting, len(twin.Rows))
	for i, row := range twin.Rows {
		rows[i] = Setting(row)
	}
	return rows
}

func queueTopic(q mapper.QueuePlan) string {
	if q.SelectorBy == mapper.ByEndpoint {
		return ""
	}
	return topicside.QueueTopicPrefix + q.Endpoint
}

func newWitness(w *prover.Witness) *Witness {
	if w == nil {
		return nil
	}
	witness := &Witness{
		Probe:      probe.Probe{Exchange: w.Message.Exchange, RoutingKey: w.Message.RoutingKey, Headers: w.Message.Headers},
		Difference: w.Difference, RabbitMQ: explain.Path(w.Path), Target: w.Target,
	}
	if w.Topic != "" {
		witness.Topic, witness.Target = &w.Topic, "topic "+w.Topic+": "+w.Target
	}
	return witness
}
