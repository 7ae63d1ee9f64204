package findings

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/mapper"
)

func (in *inspector) checkPolicies() error {
	if err := in.queues.CheckPolicies(in.plan.Source); err != nil {
		return err
	}
	if in.plan.Replies {
		if err := in.queues.CheckReplyPolicies(in.plan.Source); err != nil {
			return err
		}
	}
	var twinned []string
	for _, q := range in.plan.Queues {
		if q.Mode != mapper.Skip {
			twinned = append(twinned, q.Name)
		}
	}
	return in.queues.CheckOverflowPolicies(in.plan.Source, twinned)
}

func (in *inspector) inspectTopology() {
	p := in.plan
	if err := in.checkPolicies(); err != nil && len(p.Tap) > 0 {
		capture, _ := errors.AsType[*tap.PolicyError](err) // the plan has compiled the policies, so no other error is left
		in.Add(policyCapturesTap, Object{"policy", capture.Policy}, "%s", capture.Problem).Fix = capture.Advice("")
	}
	if p.Name != "/" && mapper.CheckVPNName(p.Name) != nil {
		in.Add(renamed, Object{"vhost", p.Name}, "vhost %q is no legal name for a Message VPN, and becomes %q", p.Name, p.VPN)
	}
	for i, q := range p.Queues {
		if q.Mode == mapper.Skip {
			continue
		}
		if q.Endpoint != cmp.Or(q.Options.Twin, q.Name) {
			in.Add(renamed, queue(q.Name), "queue %q becomes %q", q.Name, q.Endpoint)
		}
		in.checkTie(queue(q.Name), p.Router.Policies().QueuePolicies(p.Source.Queues[i]))
	}
	in.inspectExchanges()
	in.inspectBindings()
	in.inspectVersion()
	for _, parameter := range p.Source.Parameters {
		if parameter.Component == "shovel" {
			in.Add(shovel, Object{"shovel", parameter.Name}, "shovel %q moves messages outside the plan", parameter.Name)
		} else if strings.HasPrefix(parameter.Component, "federation") {
			in.Add(federation, Object{parameter.Component, parameter.Name}, "%s %q links this broker to another", parameter.Component, parameter.Name)
		}
	}
}

func (in *inspector) checkTie(about Object, top []*amqpside.Policy) {
	if len(top) > 1 {
		in.Add(policyTie, about, "policies %q and %q both match %s %q at priority %d", top[0].Name, top[1].Name, about.Kind, about.Name, top[0].Priority)
	}
}

func (in *inspector) inspectExchanges() {
	p := in.plan
	tapped := map[string]bool{}
	for _, b := range p.Tap {
		tapped[b.Source] = true
	}
	wide := in.widelyTapped()
	for _, x := range p.Source.Exchanges {
		about := exchange(x.Name)
		if x.AutoDelete && tapped[x.Name] {
			in.Add(autoDeleteExchange, about, "exchange %q is auto-delete, and is tapped", x.Name)
		}
		if x.Type == amqpside.Delayed {
			in.Add(delayedExchange, about, "exchange %q delays messages, and is planned as a %s exchange", x.Name, x.RoutesAs())
		}
		if wide[x.Name] {
			in.Add(wideTap, about, "the tap takes messages from exchange %q that no queue is bound for", x.Name)
		}
		if strings.HasPrefix(x.Name, "amq.") && len(in.bindingsFrom(x.Name)) == 0 {
			continue // catch-all policies match these too, to no effect
		}
		if alternate := p.Router.Policies().Alternate(x); alternate != "" && p.Router.Alternate(x.Name) == "" {
			in.Add(missingAlternate, about, "the alternate exchange %q of exchange %q does not exist", alternate, x.Name)
		}
		in.checkTie(about, p.Router.Policies().ExchangePolicies(x))
		for _, name := range slices.Sorted(maps.Keys(x.Arguments)) {
			if name != "alternate-exchange" && name != "x-delayed-type" && x.Modelled() {
				in.Add(UnmappedSetting, about, "exchange %q has the argument %q, which does not affect its routing", x.Name, name)
			}
		}
	}
}
