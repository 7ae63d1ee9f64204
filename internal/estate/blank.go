package estate

import (
	"regexp"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// noteBlankArguments marks an export that may lack the arguments of its bindings: rabbitmqctl
// has exported definitions since 3.8.2, and left those out until 3.8.10. The HTTP API never
// did, but only a binding with arguments shows that a file is whole.
func noteBlankArguments(t *amqpside.Topology) {
	affected := regexp.MustCompile(`^3\.8\.[2-9](\D|$)`)
	for _, v := range t.Vhosts {
		if !affected.MatchString(v.BrokerVersion) || slices.ContainsFunc(v.Bindings, func(b amqpside.Binding) bool { return len(b.Arguments) > 0 }) {
			return
		}
	}
	for i := range t.Vhosts {
		t.Vhosts[i].BlankBindingArguments = true
	}
}
