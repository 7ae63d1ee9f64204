package topotest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// Templated is a random topology with random templates, small enough for brute force.
// It has the exchanges x, y and z, and the queues q and other. No two templates can be confused.
type Templated struct {
	// Topology is for Parse.
	Topology      string
	BrokerVersion string
	Options       mapper.VhostOptions
}

// MaxWords is the most words that a Templated has in a key template or a binding key.
const MaxWords = 3

var templatedExchanges = []string{"x", "y", "z"}

// DrawTemplated draws one whose exchanges are of the given types. Without
// "headers" among them, no template has a header level.
func DrawTemplated(r *rapid.T, types ...string) Templated {
	c := Templated{
		BrokerVersion: pick(r, "version", "4.1.0", "3.13.0", "3.12.0"),
		Options:       mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{}},
	}
	c.Options.Naming.Root = pick(r, "root", "", "", "acme/prod")
	lines := []string{"queue q; queue other"}
	typeOf := map[string]string{}
	for _, name := range templatedExchanges {
		typeOf[name] = pick(r, "type", types...)
		lines = append(lines, typeOf[name]+" "+name+pick(r, "alternate", "", "", ` {"alternate-exchange":"y"}`, ` {"alternate-exchange":"z"}`))
		c.Options.Exchanges[name] = drawTemplates(r, name, slices.Contains(types, "headers"))
	}
	for range rapid.IntRange(1, 7).Draw(r, "bindings") {
		source := pick(r, "source", templatedExchanges...)
		lines = append(lines, drawBinding(r, source, typeOf[source]))
	}
	c.Topology = strings.Join(lines, "\n")
	return c
}

func pick(r *rapid.T, label string, choices ...string) string {
	return rapid.SampledFrom(choices).Draw(r, label)
}

func drawBinding(r *rapid.T, source, kind string) string {
	words, arguments := []string{"a", "a", "$b", ""}, "{}"
	switch kind {
	case "topic":
		words = append(words, "*", "*", "#", "#")
	case "headers":
		arguments = drawArguments(r)
	}
	key := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, MaxWords).Draw(r, "key"), ".")
	return fmt.Sprintf("%s -%s %s %s", source, key, pick(r, "to", "-> q", "-> q", "-> other", "=> x", "=> y", "=> z"), arguments)
}

func drawArguments(r *rapid.T) string {
	arguments := []string{fmt.Sprintf(`"x-match":%q`, pick(r, "mode", "all", "any", "all-with-x", "any-with-x"))}
	for _, name := range []string{"h", "x-g"} {
		if value := pick(r, name, `"1"`, "null", "", "", `"-"`, "1"); value != "" {
			arguments = append(arguments, fmt.Sprintf("%q:%s", name, value))
		}
	}
	return "{" + strings.Join(arguments, ",") + "}"
}

func drawTemplates(r *rapid.T, exchange string, withHeaders bool) (o mapper.ExchangeOptions) {
	var key, levels []string
	whole := rapid.IntRange(0, 3).Draw(r, "ends in {key}") == 3
	for i := range rapid.IntRange(0, MaxWords).Draw(r, "words") {
		name := fmt.Sprintf("{w%d}", i)
		word := pick(r, "word", name, name, name, "a")
		key = append(key, word)
		if word == name && !whole && rapid.IntRange(0, 4).Draw(r, "dropped") < 4 {
			levels = append(levels, name)
		}
	}
	o.KeyTemplate = strings.Join(key, ".")
	if rapid.IntRange(0, 5).Draw(r, "default topics") == 5 {
		return o
	}
	for _, level := range []string{"{header.h}", "{header.x-g}"} {
		if withHeaders && rapid.IntRange(0, 4).Draw(r, "lacks header") < 4 {
			levels = append(levels, level)
		}
	}
	levels = rapid.Permutation(append(levels, "v1")).Draw(r, "levels")
	if whole {
		levels = append(levels, "{key}")
	}
	o.TopicTemplate = "t" + exchange + "/" + strings.Join(levels, "/")
	return o
}

// Plan plans it.
func (c Templated) Plan(t testing.TB) *mapper.VhostPlan {
	t.Helper()
	topology := Parse(t, c.Topology)
	topology.Vhosts[0].BrokerVersion = c.BrokerVersion
	return Plan(t, topology, c.Options)
}

// Messages returns a message of every kind that its bindings can tell apart, with keys of
// up to so many words, the shortest first. Many break the promise of their exchange.
func (c Templated) Messages(maxWords int) (messages []amqpside.Message) {
	words, tables := []string{"a"}, []amqpside.Table{nil}
	if strings.Contains(c.Topology, "topic ") || strings.Contains(c.Topology, "direct ") {
		words = append(words, "$b", "")
	}
	words = append(words, "z")
	for _, name := range []string{"h", "x-g"} {
		tables = withEachValue(tables, name, c.valuesOf(name))
	}
	for keys := [][]string{nil}; len(keys) > 0; keys = keys[1:] {
		for _, exchange := range templatedExchanges {
			for _, headers := range tables {
				messages = append(messages, amqpside.Message{Exchange: exchange, RoutingKey: strings.Join(keys[0], "."), Headers: headers})
			}
		}
		for _, word := range words {
			if len(keys[0]) < maxWords {
				keys = append(keys, append(slices.Clone(keys[0]), word))
			}
		}
	}
	return messages
}

// valuesOf returns the values with which bindings compare a header, those like them, and another.
func (c Templated) valuesOf(header string) (values []any) {
	comparedWith := func(text string) bool { return strings.Contains(c.Topology, fmt.Sprintf("%q:%s", header, text)) }
	if comparedWith("") {
		values = append(values, nil)
	}
	if comparedWith(`"1"`) {
		values = append(values, "1")
	}
	if comparedWith(`"-"`) {
		values = append(values, "-")
	}
	if comparedWith("1") {
		values = append(values, int64(1), 1.0)
	}
	return values
}

func withEachValue(tables []amqpside.Table, name string, values []any) []amqpside.Table {
	for _, table := range tables {
		for _, value := range values {
			with := amqpside.Table{name: value}
			maps.Copy(with, table)
			tables = append(tables, with)
		}
	}
	return tables
}
