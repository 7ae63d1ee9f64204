package report

import (
	"cmp"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/mapper"
)

const trafficFile = "traffic.json"

// firstSteps lead from this plan to a running mirror, and to a plan with nothing left to decide.
func (r *Report) firstSteps(queues []assessedQueue) []Step {
	if !slices.ContainsFunc(queues, func(q assessedQueue) bool { return q.Mode != mapper.Skip }) {
		return []Step{{Text: "No queue gets a twin. Check that this is the topology you meant, and the modes in the config."}}
	}
	steps := r.configSteps()
	if !r.audited {
		audit := r.Flags.command("audit", "--for", "1h", "--format", "json") + " > " + trafficFile
		steps = append(steps, commandStep("Record traffic, with tracing on meanwhile (rabbitmqctl trace_on -p VHOST):", audit))
	}
	if r.Fails(findings.Error) {
		steps = append(steps, commandStep("Mend each error as Findings says, until plan passes:", r.planFailingOn(findings.Error)))
	}
	steps = append(steps, r.mirrorStep(queues))
	hasWarnings := slices.ContainsFunc(r.OpenFindings(findings.Warning), func(f findings.Finding) bool { return f.Severity == findings.Warning })
	switch {
	case hasWarnings:
		step := commandStep("Before a consumer moves, mend or waive each warning until plan passes:", r.planFailingOn(findings.Warning))
		step.Config = []string{`waive "CODE" { reason = "why it is acceptable" }`}
		steps = append(steps, step)
	case !r.audited:
		steps = append(steps, commandStep("Before a consumer moves, see that the traffic raises no warning:", r.planFailingOn(findings.Warning)))
	}
	return steps
}

func commandStep(text string, commands ...string) Step { return Step{Text: text, Commands: commands} }

func (r *Report) configSteps() (steps []Step) {
	name := cmp.Or(r.Flags.Config, usualConfig)
	switch {
	case r.Flags.Config == "" && r.knowsRabbitMQ:
		steps = append(steps, commandStep("Write a config for this estate:", r.Flags.repeat("init")))
	case r.Flags.Config == "":
		steps = append(steps, commandStep("Write a config, and put RabbitMQ's addresses in its source block:", r.Flags.repeat("init")))
	case !r.knowsRabbitMQ:
		steps = append(steps, Step{Text: "Put RabbitMQ's addresses in the source block of " + name + ":", Config: []string{
			`urls       = ["amqp://HOST:5672"]`, `management = "http://HOST:15672"`,
			`username   = "NAME"`, `password   = env("RABBITMQ_PASSWORD")`,
		}})
	}
	if r.needsReplies() {
		steps = append(steps, Step{Text: "Let servers that move answer their callers. See that " + name + " has:", Config: []string{"replies = true"}})
	}
	return steps
}

func (r *Report) mirrorStep(queues []assessedQueue) Step {
	doctor, mirror := r.Flags.command("doctor"), r.Flags.command("run", "--apply")
	switch {
	case !slices.ContainsFunc(queues, func(q assessedQueue) bool { return q.Mode == mapper.Mirror }):
		return commandStep("No queue is left in mirror mode. See where each one stands:", r.Flags.command("status"))
	case slices.ContainsFunc(r.Vhosts, func(v Vhost) bool { return v.VPN != r.Vhosts[0].VPN }): // doctor cannot log in to a VPN that is not made yet
		return commandStep("Provision, check both brokers, and mirror. No application changes yet:", r.Flags.command("apply"), doctor, mirror)
	default:
		return commandStep("Check both brokers, and mirror. No application changes yet:", doctor, mirror)
	}
}

// planFailingOn is the command that plans again, with the traffic that there is or will be.
func (r *Report) planFailingOn(severity findings.Severity) string {
	files := r.TrafficFiles
	if !r.audited {
		files = []string{trafficFile}
	}
	var args []string
	for _, file := range files {
		args = append(args, "--traffic", file)
	}
	return r.Flags.command("plan", append(args, "--fail-on", string(severity))...)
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
