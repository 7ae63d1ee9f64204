package report

import (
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
	if r.Flags.Config == "" {
		return r.stepsToAConfig()
	}
	steps := r.configSteps()
	if !r.audited {
		audit := r.Flags.command("audit", "--for", "1h", "--format", "json") + " > " + trafficFile
		steps = append(steps, commandStep("Record traffic, between rabbitmqctl trace_on and trace_off (-p VHOST):", audit))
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

// stepsToAConfig leaves the later steps to a plan with that config, since they depend on what it says.
func (r *Report) stepsToAConfig() []Step {
	flags, write := r.Flags, "Write a config, and follow what it prints. A sandbox is its first target:"
	if flags.Definitions == "-" { // a config cannot name standard input
		flags.Definitions, write = "FILE", "Save the input in a FILE, write a config, and follow what that prints:"
	}
	return []Step{
		commandStep(write, flags.repeat("init")),
		commandStep("Plan with it, for the steps to an audit, a mirror and the first move:", r.Flags.command("plan", trafficFlags(r.TrafficFiles)...)),
	}
}

// configSteps add what the config lacks for the later steps.
func (r *Report) configSteps() (steps []Step) {
	name := r.Flags.Config
	if !r.knowsRabbitMQ || len(r.Flags.URLs) > 0 { // the later steps take no --url
		steps = append(steps, Step{Text: "Put RabbitMQ's addresses in the source block of " + name + ":", Config: []string{
			`urls       = ["amqp://HOST:5672"]`, `management = "http://HOST:15672"`,
			`username   = "NAME"`, `password   = env("RABBITMQ_PASSWORD")`,
		}})
	}
	if !r.knowsTarget {
		steps = append(steps, Step{Text: "Put the target's addresses in a target block of " + name + ":", Config: []string{
			`urls = ["amqp://NAME:PASSWORD@HOST:5672"]`, `semp { url = "http://NAME:PASSWORD@HOST:8080" }`,
		}})
	}
	if r.needsReplies() {
		steps = append(steps, Step{Text: "Let servers that move answer their callers. See that " + name + " has:", Config: []string{"replies = true"}})
	}
	return steps
}

func (r *Report) mirrorStep(queues []assessedQueue) Step {
	if !slices.ContainsFunc(queues, func(q assessedQueue) bool { return q.Mode == mapper.Mirror }) {
		return commandStep("No queue is left in mirror mode. See where each one stands:", r.Flags.command("status"))
	}
	// A plan does not know which VPNs exist, and doctor cannot log in to one that apply has yet to make.
	return commandStep("Start the target, or topicbridge sandbox to rehearse. Then provision, check both brokers, and mirror. No application changes yet:",
		r.Flags.command("apply"), r.Flags.command("doctor"), r.Flags.command("run", "--apply"))
}

// planFailingOn is the command that plans again, with the traffic that there is or will be.
func (r *Report) planFailingOn(severity findings.Severity) string {
	files := r.TrafficFiles
	if !r.audited {
		files = []string{trafficFile}
	}
	return r.Flags.command("plan", append(trafficFlags(files), "--fail-on", string(severity))...)
}

func trafficFlags(files []string) (flags []string) {
	for _, file := range files {
		flags = append(flags, "--traffic", file)
	}
	return flags
}

func (r *Report) needsReplies() bool {
	carried := map[string]bool{}
	for _, v := range r.Vhosts {
		carried[v.Name] = v.replies
	}
	return slices.ContainsFunc(r.OpenFindings(findings.Warning), func(f findings.Finding) bool {
		return !carried[f.Vhost] && f.CallsForReplies()
	})
}
