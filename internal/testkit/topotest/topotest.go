// Package topotest writes topologies for tests in a line of text each.
package topotest

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// Parse builds the vhost "/" from statements separated by semicolons or newlines:
//
//	topic x {"alternate-exchange":"y"}   an exchange of any type, with its arguments
//	queue q {"x-message-ttl":5}          a queue; those that are bound need none
//	x a.* -> q {"h":1}                   a binding; "-" is the empty key
//	x a.* => y                           a binding to an exchange
func Parse(t testing.TB, text string) *amqpside.Topology {
	t.Helper()
	topology, err := amqpside.ReadDefinitions(strings.NewReader(Definitions(text)), "")
	if err != nil {
		t.Fatal(err)
	}
	return topology
}

type item struct {
	Name            string          `json:"name,omitempty"`
	Type            string          `json:"type,omitempty"`
	Durable         bool            `json:"durable"`
	Source          string          `json:"source,omitempty"`
	Destination     string          `json:"destination,omitempty"`
	DestinationType string          `json:"destination_type,omitempty"`
	RoutingKey      string          `json:"routing_key"`
	Arguments       json.RawMessage `json:"arguments"`
}

// Definitions writes Parse's statements as a definitions export.
func Definitions(text string) string {
	exchanges, queues, bindings := []item{}, []item{}, []item{}
	for _, statement := range strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		it := item{Durable: true, Arguments: json.RawMessage("{}")}
		if head, arguments, ok := strings.Cut(statement, " {"); ok {
			statement, it.Arguments = head, json.RawMessage("{"+arguments)
		}
		switch words := strings.Fields(statement); {
		case len(words) == 2 && words[0] == "queue":
			it.Name = words[1]
			queues = append(queues, it)
		case len(words) == 2:
			it.Type, it.Name = words[0], words[1]
			exchanges = append(exchanges, it)
		case len(words) == 4:
			it.Source, it.RoutingKey, it.Destination, it.DestinationType = words[0], strings.TrimPrefix(words[1], "-"), words[3], "exchange"
			if words[2] == "->" {
				it.DestinationType = "queue"
			}
			bindings = append(bindings, it)
		case len(words) > 0:
			panic("topotest: cannot read " + statement)
		}
	}
	declared := map[string]bool{}
	for _, q := range queues {
		declared[q.Name] = true
	}
	for _, b := range bindings {
		if b.DestinationType == "queue" && !declared[b.Destination] {
			declared[b.Destination] = true
			queues = append(queues, item{Name: b.Destination, Durable: true, Arguments: json.RawMessage("{}")})
		}
	}
	export, err := json.Marshal(map[string][]item{"exchanges": exchanges, "queues": queues, "bindings": bindings})
	if err != nil {
		panic(err)
	}
	return string(export)
}

// Plan plans the vhost "/" of a topology.
func Plan(t testing.TB, topology *amqpside.Topology, options mapper.VhostOptions) *mapper.VhostPlan {
	t.Helper()
	plan, err := mapper.NewPlan(topology, mapper.Options{Vhosts: map[string]mapper.VhostOptions{"/": options}})
	if err != nil {
		t.Fatal(err)
	}
	return plan.Vhosts[0]
}

// SeedProperties makes property tests repeatable. Call it before m.Run, so
// that -rapid.seed=0 can still ask for a random run.
func SeedProperties() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
