//go:build e2e

package oracles

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/fanout"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/selector"
	"github.com/topicbridge/topicbridge/topicside"
)

var (
	seed       = flag.Uint64("oracles.seed", 1, "the seed of the bindings and the messages")
	queueCount = flag.Int("oracles.queues", 1000, "how many queues get random headers bindings")
)

const messageCount = 120

var (
	// Most of these names need an alias: they are no identifiers, are reserved, or pose as one of ours.
	headerNames = []string{"a", "A", "content-type", "x-tenant", "not", "JMSType", "größe", "amqp_h_a"}
	boundValues = []any{"v", "1", "true", "", "O'Brien", "' OR ''='", "%_\\", "日本", true, false, nil, int64(1), int64(-7), 1.0, 2.5}
	sentValues  = append([]any{[]byte("v"), []byte{0xff}, "V", int8(1), int32(-7), uint16(1), float32(2.5), []any{"v"}}, boundValues...)
	matchModes  = []string{"all", "any", "all-with-x", "any-with-x"}
)

func randomTable(r *rand.Rand, size int, values []any) amqpside.Table {
	table := amqpside.Table{}
	for range size {
		table[pick(r, headerNames)] = pick(r, values)
	}
	return table
}

// trial is a plan for random headers bindings, and random messages for their exchange.
type trial struct {
	plan     *mapper.VhostPlan
	messages []*amqpside.Message
	// properties are those that the bridge gives each message.
	properties []map[string]any
	// routed lists, by queue, the messages that its bindings bring.
	routed [][]int
}

func newTrial(t *testing.T) *trial {
	r := rand.New(rand.NewPCG(*seed, 0))
	tr := &trial{routed: make([][]int, *queueCount)}
	for range messageCount {
		tr.messages = append(tr.messages, &amqpside.Message{Exchange: "h", Headers: randomTable(r, r.IntN(12), sentValues)})
	}
	v := amqpside.Vhost{Name: "/", Exchanges: []amqpside.Exchange{{Name: "h", Type: amqpside.Headers}}}
	for i := range *queueCount {
		name := fmt.Sprintf("q%07d", i)
		v.Queues = append(v.Queues, amqpside.Queue{Name: name})
		for range 1 + r.IntN(3) {
			v.Bindings = append(v.Bindings, amqpside.Binding{Source: "h", Destination: name, Arguments: randomArguments(r, pick(r, tr.messages))})
		}
	}
	tr.plan = topotest.Plan(t, &amqpside.Topology{Vhosts: []amqpside.Vhost{v}}, mapper.VhostOptions{})
	for i, m := range tr.messages {
		tr.properties = append(tr.properties, tr.plan.Convert(m).Properties)
		for _, q := range tr.plan.Router.Route(nil, m) {
			tr.routed[q] = append(tr.routed[q], i)
		}
	}
	return tr
}

// randomArguments takes most values from one message, or hardly any "all" would match.
func randomArguments(r *rand.Rand, near *amqpside.Message) amqpside.Table {
	arguments := amqpside.Table{"x-match": pick(r, matchModes)}
	for range 1 + r.IntN(3) {
		name := pick(r, headerNames)
		arguments[name] = pick(r, boundValues)
		switch sent := near.Headers[name].(type) {
		case string, bool:
			arguments[name] = sent
		}
	}
	return arguments
}

// evaluate returns the indexes of the messages that our evaluator passes.
func (tr *trial) evaluate(text string) (indexes []int, err error) {
	e, err := topicside.ParseSelector(text)
	if err != nil {
		return nil, err
	}
	for i, properties := range tr.properties {
		if selector.Eval(e, func(name string) any { return properties[name] }) == selector.True {
			indexes = append(indexes, i)
		}
	}
	return indexes, nil
}

var (
	errEvaluation = errors.New("our evaluator disagrees with RabbitMQ's filter")
	errPlanning   = errors.New("the bindings disagree with RabbitMQ's filter")
)

// compare holds a selector to RabbitMQ's reading of it. If the planner calls the
// selector exact, that reading must also pass just what the queue's bindings do.
func (tr *trial) compare(ctx context.Context, s *stream, queue int, text string) error {
	theirs, err := s.selected(ctx, text)
	if err != nil {
		return fmt.Errorf("%s: %w", text, err)
	}
	ours, err := tr.evaluate(text)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", text, err)
	case !slices.Equal(ours, theirs):
		return fmt.Errorf("%s: %w about %s", text, errEvaluation, tr.firstOdd(ours, theirs))
	case tr.isExact(queue) && !slices.Equal(tr.routed[queue], theirs):
		return fmt.Errorf("%s: %w about %s", text, errPlanning, tr.firstOdd(tr.routed[queue], theirs))
	default:
		return nil
	}
}

func (tr *trial) isExact(queue int) bool { return tr.plan.Queues[queue].SelectorProblem == "" }

func (tr *trial) firstOdd(a, b []int) string {
	odd := slices.Concat(without(slices.Clone(a), b), without(slices.Clone(b), a), a)
	return amqpside.MarshalValue(tr.messages[odd[0]].Headers)
}

func TestSelectorsAgreeWithRabbitMQ(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	s := newStream(t, tr.properties)
	var selecting, exact []int
	matches := 0
	for i, q := range tr.plan.Queues {
		if q.Selector == "" {
			continue
		}
		selecting = append(selecting, i)
		if tr.isExact(i) {
			exact = append(exact, i)
			matches += len(tr.routed[i])
		}
	}

	t.Run("the planner's selectors", func(t *testing.T) {
		const sideBySide = 8
		check(t, fanout.Each(selecting, sideBySide, func(_, queue int) error {
			return tr.compare(t.Context(), s, queue, tr.plan.Queues[queue].Selector)
		}))
		if len(exact) < *queueCount/4 || matches < len(exact) {
			t.Fatalf("%d exact selectors with %d matches show too little", len(exact), matches)
		}
		t.Logf("%d selectors agree on %d messages; the %d exact ones also agree with their bindings, in %d matches",
			len(selecting), messageCount, len(exact), matches)
	})

	t.Run("a wrong selector is caught", func(t *testing.T) {
		for right, wrong := range map[string]string{" AND ": " OR ", " OR ": " AND ", "IS NOT NULL": "IS NULL", "= TRUE": "= 'true'", "amqp_h_": "h_"} {
			caught := func(queue int) bool {
				text := tr.plan.Queues[queue].Selector
				return strings.Contains(text, right) && errors.Is(tr.compare(t.Context(), s, queue, strings.ReplaceAll(text, right, wrong)), errPlanning)
			}
			if !slices.ContainsFunc(exact, caught) {
				t.Errorf("the comparison passes a planner that writes %q for %q", wrong, right)
			}
		}
	})

	t.Run("a filter that RabbitMQ ignores is caught", func(t *testing.T) {
		if err := tr.compare(t.Context(), s, exact[0], "a BETWEEN 1 AND 2"); !errors.Is(err, errIgnored) {
			t.Errorf("got %v", err)
		}
	})

	// This is why the planner writes none of these, and a hand-written one gets a finding.
	t.Run("brokers disagree over mixed types", func(t *testing.T) {
		for _, text := range []string{"a <> 'v'", "NOT a", "a NOT LIKE 'v%'", "a / 2 = 0"} {
			if err := tr.compare(t.Context(), s, exact[0], text); !errors.Is(err, errEvaluation) {
				t.Errorf("%s: got %v", text, err)
			}
		}
	})
}
