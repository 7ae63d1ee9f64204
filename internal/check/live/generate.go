package live

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

const (
	// stranger is a word that no binding is expected to name.
	stranger = "zz"
	// maxOrigins is from how many exchanges each binding is probed.
	maxOrigins = 4
)

// generate makes the probes of a vhost. The same seed gives the same ones.
func (s *subject) generate(seed uint64, random int) []probe.Probe {
	var probes []probe.Probe
	seen := map[string]bool{}
	add := func(o origin) {
		p := probe.Probe{Exchange: o.exchange, RoutingKey: o.key, Headers: o.headers}
		if id := fmt.Sprintf("%q%q%s", o.exchange, o.key, amqpside.MarshalValue(o.headers)); !seen[id] && s.admits(p) {
			seen[id] = true
			probes = append(probes, p)
		}
	}
	addAndFit := func(o origin) {
		add(o)
		for _, fitted := range s.promisedKeys(o) {
			add(fitted)
		}
	}
	// Against twins that attract nothing, a witness is a message that reaches the queue.
	queues := len(s.plan.Queues)
	bare := &prover.Deployment{Endpoints: make([]topicside.Endpoint, queues), Absent: make([]bool, queues)}
	for _, proof := range slices.Concat(s.proofs, prover.Prove(s.plan, bare)) {
		if w := proof.Witness; w != nil {
			add(origin{w.Message.Exchange, w.Message.RoutingKey, w.Message.Headers})
		}
	}
	routes := s.routes()
	for _, b := range s.topology.Bindings {
		origins := slices.DeleteFunc(routes.origins(b.Source), func(o origin) bool { return !s.plan.Router.IsEntry(o.exchange) })
		for _, o := range origins[:min(len(origins), maxOrigins)] {
			for _, variant := range routes.variants(b, o) {
				addAndFit(variant)
			}
		}
	}
	for _, varied := range s.headerLevelProbes(probes) {
		add(varied)
	}
	if aimed, dice := probes, rand.New(rand.NewPCG(seed, 0)); len(aimed) > 0 {
		for range random {
			addAndFit(crossbreed(dice, aimed))
		}
	}
	return probes
}

// admits reports whether the probe can be sent, and keeps to max_key_words. It may break a
// key template, since the bridge must then find another way to the twins.
func (s *subject) admits(p probe.Probe) bool {
	if !s.plan.Router.IsEntry(p.Exchange) || s.obstacle(p) != "" {
		return false
	}
	cc, copied := p.Headers["CC"]
	_, isList := cc.([]any)
	limit := s.plan.Exchange(p.Exchange).MaxKeyWords
	return copied == isList && (limit == 0 || len(amqpside.Words(p.RoutingKey)) <= limit)
}

// topicKeys fills in a pattern's wildcards, with each "#" as one word, none,
// two, and more than the planner spells out.
func topicKeys(pattern []string) (keys []string) {
	fill := func(span int) (words []string) {
		for _, word := range pattern {
			switch word {
			case "#":
				words = append(words, slices.Repeat([]string{stranger}, span)...)
			case "*":
				words = append(words, stranger)
			default:
				words = append(words, word)
			}
		}
		return words
	}
	keys = neighbours(fill(1))
	for _, span := range []int{0, 2, mapper.DefaultMaxKeyWords + 1} {
		keys = append(keys, strings.Join(fill(span), "."))
	}
	return keys
}

// neighbours returns the key of the words, then those with a word added, dropped or changed.
func neighbours(words []string) []string {
	key := strings.Join(words, ".")
	keys := []string{key, key + "." + stranger, stranger + "." + key, key + "."}
	for i, word := range words {
		for _, replacement := range [][]string{nil, {word + "z"}, {""}} {
			keys = append(keys, strings.Join(slices.Concat(words[:i], replacement, words[i+1:]), "."))
		}
	}
	return keys
}

// headerSets returns headers that meet every condition, then none, then each
// condition alone, missing, with another value and with another type.
func headerSets(conditions []amqpside.Condition) []amqpside.Table {
	all := amqpside.Table{}
	for _, c := range conditions {
		all[c.Name] = c.Value
		if c.Value == nil {
			all[c.Name] = stranger
		}
	}
	sets := []amqpside.Table{all, {}}
	for _, c := range conditions {
		missing, changed, retyped := maps.Clone(all), maps.Clone(all), maps.Clone(all)
		delete(missing, c.Name)
		changed[c.Name], retyped[c.Name] = "not "+stranger, otherType(c.Value)
		sets = append(sets, amqpside.Table{c.Name: all[c.Name]}, missing, changed, retyped)
	}
	return sets
}

func otherType(value any) any {
	if _, isText := value.(string); isText {
		return int64(1)
	}
	return fmt.Sprint(value)
}

// awkwardWords are those that need encoding in a topic.
var awkwardWords = []string{"", "*", "#", ">", "a/b", "%", "é"}

// crossbreed mixes the parts of probes that were aimed at bindings, which comes
// closer to them than words drawn from nowhere.
func crossbreed(dice *rand.Rand, aimed []probe.Probe) origin {
	pick := func() probe.Probe { return aimed[dice.IntN(len(aimed))] }
	words := amqpside.Words(pick().RoutingKey)
	for range dice.IntN(3) {
		choices := append(amqpside.Words(pick().RoutingKey), awkwardWords[dice.IntN(len(awkwardWords))])
		at := dice.IntN(len(words) + 1)
		words = slices.Replace(words, at, min(len(words), at+dice.IntN(2)), choices[dice.IntN(len(choices))])
	}
	headers := amqpside.Table{}
	for range dice.IntN(4) {
		maps.Copy(headers, pick().Headers)
	}
	if dice.IntN(10) == 0 {
		headers["CC"] = []any{pick().RoutingKey}
	}
	return origin{pick().Exchange, strings.Join(words, "."), headers}
}
