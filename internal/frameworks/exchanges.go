package frameworks

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

func (f *Framework) ownsExchange(x amqpside.Exchange) bool {
	return f.exchanges != nil && f.exchanges.MatchString(x.Name)
}

// PerProcessExchange reports whether a framework made the exchange for one process, under the name of its queue.
func PerProcessExchange(x amqpside.Exchange) bool { return x.AutoDelete && NamedPerProcess(x.Name) }

// ServesProcesses reports whether a framework made the exchange to feed per-process queues.
func ServesProcesses(x amqpside.Exchange) bool {
	return PerProcessExchange(x) || slices.ContainsFunc(All, func(f *Framework) bool {
		return f.broadcasts != nil && f.broadcasts.MatchString(x.Name) && (x.AutoDelete || f.ownsExchange(x))
	})
}

// Inert names the exchanges of a sort that can come and go with no effect on what the queues that matter get.
func Inert(v *amqpside.Vhost, policies *amqpside.Resolver, sort func(amqpside.Exchange) bool, matters func(queue string) bool) map[string]bool {
	inert := map[string]bool{}
	for _, x := range v.Exchanges {
		if sort(x) {
			inert[x.Name] = true
		}
	}
	if len(inert) == 0 {
		return nil
	}
	hasAlternate := map[string]bool{}
	for _, x := range v.Exchanges {
		if alternate := policies.Alternate(x); alternate != "" {
			hasAlternate[x.Name] = true
			delete(inert, x.Name)
			delete(inert, alternate)
		}
	}
	for _, b := range v.Bindings {
		if b.ToExchange || matters(b.Destination) {
			delete(inert, b.Source)
		}
		if b.ToExchange && hasAlternate[b.Source] { // the binding keeps messages from the alternate
			delete(inert, b.Destination)
		}
	}
	return inert
}
