package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

func parseText(t *testing.T, text string) *Config {
	t.Helper()
	c := new(checker)
	config := c.parse("test.hcl", []byte(text))
	if c.problems.HasErrors() {
		t.Fatalf("%v in:\n%s", c.problems, text)
	}
	return config
}

// awkwardNames has every short run of the characters that HCL or a glob gives a meaning.
func awkwardNames() []string {
	names := []string{"e\u0301", "\u202e", "\U000e0001", "\ufffd", "a b", "#", "//"}
	shorter := []string{""}
	for range 3 {
		var longer []string
		for _, name := range shorter {
			for _, r := range "$%{\"\\*?\na" {
				longer = append(longer, name+string(r))
			}
		}
		names, shorter = append(names, longer...), longer
	}
	return append(names, "$$${", "%%%{", "$%${a}", "$${a}")
}

func TestWrittenBlocksMatchOnlyTheirNamesAndBeatEarlierOnes(t *testing.T) {
	const earlier = "vhost \"*\" {\nqueue \"*\" { mode = \"skip\" }\n}\n"
	for _, name := range awkwardNames() {
		other := strings.NewReplacer("*", "b", "?", "b").Replace(name)
		if other == name {
			other = "b"
		}
		blocks := []Block{QueueBlock(name, `mode = "drain"`), ExchangeBlock(name, "return = true"), ServiceBlock("s"+name, []string{name})}
		c := parseText(t, earlier+strings.Join(VhostBlock(name, blocks).Lines(), "\n"))
		v := amqpside.Vhost{Queues: []amqpside.Queue{{Name: name}, {Name: other}}, Exchanges: []amqpside.Exchange{{Name: name}, {Name: other}}}
		own, foreign := v, v
		own.Name, foreign.Name = name, other
		options, _ := c.Options(&amqpside.Topology{Vhosts: []amqpside.Vhost{own, foreign}})

		o := options.Vhosts[name]
		modes := []mapper.Mode{o.Queues[name].Mode, o.Queues[other].Mode, options.Vhosts[other].Queues[name].Mode}
		if !slices.Equal(modes, []mapper.Mode{mapper.Drain, mapper.Skip, mapper.Skip}) || !o.Exchanges[name].Return || o.Exchanges[other].Return {
			t.Errorf("%q: modes %v, exchanges %v", name, modes, o.Exchanges)
		}
		if got := slices.Concat(c.ServicesOfQueue(name, name), c.ServicesOfQueue(name, other)); !slices.Equal(got, []string{"s" + name}) {
			t.Errorf("%q: services %q", name, got)
		}
	}
}
