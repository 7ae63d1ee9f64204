package mapper_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// recordedCase is a topology with what real brokers did with each probe.
type recordedCase struct {
	Name        string
	Definitions json.RawMessage
	RefusedBy   []string `json:"refused_by"`
	Probes      []recordedProbe
}

type recordedProbe struct {
	Exchange   string
	RoutingKey string `json:"routing_key"`
	Headers    amqpside.Table
	Queues     []string            // on 4.2.5
	Differs    map[string][]string // on other versions
	Error      int
}

func recordedCases(t *testing.T) (cases []recordedCase) {
	file, err := os.Open("testdata/routing-cases.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(text); decoder.More(); {
		var c recordedCase
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func TestRecordedRouting(t *testing.T) {
	cases := recordedCases(t)
	for _, run := range []struct {
		version  string
		by       mapper.SelectorBy
		withType bool
	}{
		{"4.2.5", mapper.ByBridge, false}, {"4.2.5", mapper.ByConsumer, true}, {"4.2.5", mapper.ByEndpoint, false},
		{"3.13.7", mapper.ByConsumer, false}, {"3.10.8", mapper.ByConsumer, false},
	} {
		probes := 0
		for _, c := range cases {
			topology, err := amqpside.ReadDefinitions(bytes.NewReader(c.Definitions), "")
			if (err != nil) != (len(c.RefusedBy) > 0) {
				t.Errorf("%s: read with error %v, and RabbitMQ %v refused it", c.Name, err, c.RefusedBy)
			}
			if err != nil {
				continue
			}
			topology.Vhosts[0].BrokerVersion = run.version
			options := mapper.VhostOptions{Naming: mapper.Naming{WithType: run.withType}, Queues: map[string]mapper.QueueOptions{}}
			for _, q := range topology.Vhosts[0].Queues {
				options.Queues[q.Name] = mapper.QueueOptions{SelectorBy: run.by}
			}
			probes += replay(t, c, topotest.Plan(t, topology, options))
		}
		if probes != 6206 {
			t.Errorf("%+v: replayed %d probes", run, probes)
		}
	}
}

func replay(t *testing.T, c recordedCase, plan *mapper.VhostPlan) (probes int) {
	decider, err := mapper.NewDecider(plan, plan.Endpoints())
	if err != nil {
		t.Fatal(err)
	}
	results := prover.Prove(plan, nil)
	for i, r := range results {
		if r.Verdict == prover.Differs || r.Cause == prover.Undecidable || r.Cause == prover.OutOfBudget {
			t.Errorf("%s: the planner's %s is %s: %s %+v", c.Name, plan.Queues[i].Name, r.Verdict, r.Reason, r.Witness)
		}
	}
	refusals := map[int]error{403: amqpside.ErrInternalExchange, 404: amqpside.ErrNoExchange, 406: amqpside.ErrBadCC}
	var decision mapper.Decision
	for _, p := range c.Probes {
		probes++
		m := &amqpside.Message{Exchange: p.Exchange, RoutingKey: p.RoutingKey, Headers: p.Headers}
		if err := plan.Router.CheckPublish(m); !errors.Is(err, refusals[p.Error]) {
			t.Errorf("%s %+v: refused with %v", c.Name, p, err)
		}
		if p.Error != 0 {
			continue
		}
		want, differs := p.Differs[plan.Source.BrokerVersion]
		if !differs {
			want = p.Queues
		}
		decider.Decide(&decision, &amqpside.Message{Exchange: p.Exchange, RoutingKey: p.RoutingKey}) // to tempt the cache
		decider.Decide(&decision, m)
		delivered := plan.QueueNames(slices.Sorted(slices.Values(slices.Concat(decision.Subscribed, decision.Direct))))
		if got := plan.QueueNames(decision.RabbitMQ); !slices.Equal(got, want) || !slices.Equal(delivered, want) {
			t.Errorf("%s on %s, %+v: routed to %q, delivered to %q", c.Name, plan.Source.BrokerVersion, p, got, delivered)
		}
		// Within a proof's assumptions, an exact queue never needs a send by name.
		if decision.Topic != "" && p.Headers["CC"] == nil && p.Headers["BCC"] == nil {
			for _, q := range decision.Direct {
				if results[q].Verdict == prover.Exact {
					t.Errorf("%s %+v: %s is exact, yet needs the bridge", c.Name, p, plan.Queues[q].Name)
				}
			}
		}
	}
	return probes
}
