package report

import (
	"cmp"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/mapper"
)

const trafficFile = "traffic.json"

// firstSteps lead from this plan to a running mirror, and to a plan with nothing left to decide.
func (r *Report) firstSteps(queues []assessedQueue) (steps []Step) {
	add := func(text string, commands ...string) { steps = append(steps, Step{Text: text, Commands: commands}) }
	if !slices.ContainsFunc(queues, func(q assessedQueue) bool { return q.Mode != mapper.Skip }) {
		add("No queue gets a twin. Check that this is the topology you meant, and the modes in the config.")
		return steps
	}
	if r.Flags.Config == "" {
		add("Write a config for this estate:", r.Flags.repeat("init"))
	}
	flags := r.Flags
	if r.needsReplies() {
		steps = append(steps, Step{
			Text:   "Let servers that move answer their callers. See that " + cmp.Or(flags.Config, usualConfig) + " has:",
			Config: []string{"replies = true"},
		})
	}
	traffic := r.TrafficFiles
	if !r.audited {
		traffic = []string{trafficFile}
		add("Record traffic, with tracing on meanwhile (rabbitmqctl trace_on -p VHOST):", flags.command("audit", "--for", "1h", "--format", "json")+" > "+trafficFile)
	}
	planUntilNo := func(severity findings.Severity) string {
		var args []string
		for _, file := range traffic {
			args = append(args, "--traffic", file)
		}
		return flags.command("plan", append(args, "--fail-on", string(severity))...)
	}
	if r.Fails(findings.Error) {
		add("Mend each error as Findings says, until this passes:", planUntilNo(findings.Error))
	}
	if slices.ContainsFunc(queues, func(q assessedQueue) bool { return q.Mode == mapper.Mirror }) {
		add("Check both brokers, then mirror. No application has to change yet:", flags.command("doctor"), flags.command("run", "--apply"))
	} else {
		add("No queue is left in mirror mode. See where each one stands:", flags.command("status"))
	}
	hasWarnings := slices.ContainsFunc(r.OpenFindings(findings.Warning), func(f findings.Finding) bool { return f.Severity == findings.Warning })
	switch {
	case hasWarnings:
		steps = append(steps, Step{
			Text:   "Before a consumer moves, mend or waive each warning until plan passes:",
			Config: []string{`waive "CODE" { reason = "why it is acceptable" }`}, Commands: []string{planUntilNo(findings.Warning)},
		})
	case !r.audited:
		add("Before a consumer moves, see that the traffic raises no warning:", planUntilNo(findings.Warning))
	}
	return steps
}

func (r *Report) needsReplies() bool {
	carried := map[string]bool{}
	for _, v := range r.Vhosts {
		carried[v.Name] = v.replies
	}
	return slices.ContainsFunc(r.OpenFindings(findings.Warning), func(f findings.Finding) bool {
		if carried[f.Vhost] {
			return false
		}
		framework := frameworkOf(f.Code)
		return f.Code == findings.RepliesLikely.Code || f.Code == "replies-off" || framework != nil && framework.Replies.NeedsBridge()
	})
}
