package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
)

// observed is what audits saw in a vhost, as findings.
type observed []findings.Finding

// withdraw returns the exchange without the promises that were seen to be broken, and names those.
func (o observed) withdraw(x mapper.ExchangePlan) (_ mapper.ExchangePlan, broken []string) {
	if o.has(findings.SeenBrokenPromise, x.Name) {
		x.MaxKeyWords = 0
		broken = append(broken, fmt.Sprintf("the max_key_words of %q", x.Name))
	}
	if o.has(findings.SeenBrokenKey, x.Name) {
		x.KeyTemplate = "" // its Layout still tells which keys have topics
		broken = append(broken, fmt.Sprintf("the key template of %q", x.Name))
	}
	return x, broken
}

func (o observed) has(k *findings.Kind, object string) bool {
	return slices.ContainsFunc(o, func(f findings.Finding) bool { return f.Code == k.Code && f.Object == object })
}

// amend replaces each proof that rests on something that was seen to be false.
func (o observed) amend(proofs []prover.Result, p *mapper.VhostPlan, deployed *prover.Deployment) {
	o.proveWithoutPromises(proofs, p, deployed)
	longKeys := map[string]string{}
	for _, f := range o {
		if f.Code == findings.SeenLongKey.Code {
			longKeys[f.Object] = f.Message
		}
	}
	for i, q := range p.Queues {
		seen, verdict := longKeys[q.Name], proofs[i].Verdict
		switch {
		case seen == "":
		case q.SelectorBy == mapper.ByEndpoint && verdict.Equivalent():
			proofs[i] = prover.Result{Verdict: prover.Differs, Reason: seen + ", and the bridge cannot send to a topic endpoint by name"}
		case verdict == prover.Exact:
			proofs[i] = prover.Result{Verdict: prover.Bridged, Reason: seen}
		}
	}
}

func (o observed) proveWithoutPromises(proofs []prover.Result, p *mapper.VhostPlan, deployed *prover.Deployment) {
	unpromised := *p
	unpromised.Exchanges = slices.Clone(p.Exchanges)
	var all []string
	for i, x := range p.Exchanges {
		var broken []string
		unpromised.Exchanges[i], broken = o.withdraw(x)
		all = append(all, broken...)
	}
	if len(all) == 0 {
		return
	}
	for i, proof := range prover.Prove(&unpromised, deployed) {
		known := proofs[i].Verdict
		if proof.Verdict == known || !known.Equivalent() {
			continue
		}
		causes := all
		if broken := o.brokenBy(proof.Witness, p); len(broken) > 0 {
			causes = broken
		}
		proof.Reason = strings.TrimSuffix("an audit saw keys break "+strings.Join(causes, " and ")+"; "+proof.Reason, "; ")
		proofs[i] = proof
	}
}

// brokenBy names the broken promises of the exchange that a witness, which may be nil, is published to.
func (o observed) brokenBy(w *prover.Witness, p *mapper.VhostPlan) (broken []string) {
	if w == nil {
		return nil
	}
	if x := p.Exchange(w.Message.Exchange); x != nil {
		_, broken = o.withdraw(*x)
	}
	return broken
}

// isBypass reports whether a finding tells of observed messages that no verdict covers.
func isBypass(f *findings.Finding) bool {
	return f.Kind == "queue" && slices.Contains([]string{findings.SeenDefaultExchange.Code, findings.SeenBCC.Code, findings.SeenDrift.Code}, f.Code)
}

// markObserved puts on each queue what was seen to pass its bindings by. It needs the waivers.
func (r *Report) markObserved() {
	type identity struct{ vhost, queue string }
	unseen, missed := map[identity][]string{}, map[identity]bool{}
	for _, f := range findings.Unfolded(r.Findings) {
		if id := (identity{f.Vhost, f.Object}); isBypass(f) {
			unseen[id] = append(unseen[id], f.Message)
			// Drift is a warning only because the audit may be out of date. Until someone says so, it stands.
			isMiss := f.Severity == findings.Error || f.Code == findings.SeenDrift.Code
			missed[id] = missed[id] || isMiss && f.Waived == ""
		}
	}
	for _, v := range r.Vhosts {
		for i := range v.Queues {
			q := &v.Queues[i]
			if id := (identity{v.Name, q.Name}); unseen[id] != nil {
				q.Unseen = strings.Join(unseen[id], "; ")
				q.SeenToDiffer = missed[id]
			}
		}
	}
}

// auditCaveats says what the audits left out, or saw outside the plan's queues.
func (r *Report) auditCaveats() (caveats []string) {
	for _, f := range r.Findings {
		if f.Kind == "vhost" && f.Waived == "" && (f.Code == findings.SeenDrift.Code || f.Code == findings.TrafficIncomplete.Code) {
			caveats = append(caveats, fmt.Sprintf("In vhost %q, %s.", f.Vhost, f.Message))
		}
	}
	return caveats
}
