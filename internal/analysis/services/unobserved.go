package services

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
)

func (r *roster) noteUnaudited() {
	const missing = "who publishes where and who replies to whom, and so which callers must move with their servers"
	if !slices.ContainsFunc(r.in.Vhosts, func(v Vhost) bool { return v.Traffic != nil }) {
		r.unobserved = append(r.unobserved, "Traffic: "+missing+". Give --traffic the JSON of an audit.")
		return
	}
	for _, v := range r.in.Vhosts {
		note := func(text string) {
			r.unobserved = append(r.unobserved, fmt.Sprintf("Traffic of vhost %q: %s", v.Goal.Name, text))
		}
		switch {
		case v.Traffic == nil:
			note(missing + ". It was not audited.")
		case v.Traffic.Clients == nil:
			note(missing + ". Its audit is of a release that recorded no clients.")
		default:
			if v.Traffic.TracesMissed {
				note("the audit fell behind, and missed some messages.")
			}
			for _, gap := range v.Traffic.Clients.Gaps {
				note(gap)
			}
		}
	}
}

// noteLikelyReplies tells of calls that tie no services together only because nobody saw who makes them.
func (r *roster) noteLikelyReplies() {
	for _, f := range r.in.Findings {
		if f.Code == findings.RepliesLikely.Code && f.Waived == "" {
			r.unobserved = append(r.unobserved, fmt.Sprintf("Calls in vhost %q: %s. %s %s", f.Vhost, f.Message, f.Consequence, f.Fix))
		}
	}
}

// noteUnmatched must come before any stand-in takes a name.
func (r *roster) noteUnmatched() {
	var unmatched []string
	for vhost := range r.sites {
		unmatched = append(unmatched, r.in.Names.ServiceNames(vhost)...)
	}
	for _, name := range sorted(unmatched) {
		if r.services[name] == nil {
			r.unobserved = append(r.unobserved, fmt.Sprintf("The config's service %q matches no queue, and no client that was seen.", name))
		}
	}
}
