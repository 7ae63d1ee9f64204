package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Taxonomy is a config's topic templates and twins' names. The zero value has the defaults.
type Taxonomy struct {
	Topics Topics
	// Renamed are the queues whose twins have their OtherName.
	Renamed []string
}

// Topics holds the key template of Events, and the topic templates of both exchanges.
type Topics struct{ Key, Events, Jobs string }

var (
	// wholeKeyTopics give every key a topic, as producers on the target need.
	wholeKeyTopics = []Topics{
		{},
		{Events: "acme/{key}"},
		{Events: "jobs/{key}", Jobs: "events/{key}"},
	}

	// Most of these overlap, so that a subscription of one draws the wrong messages of another.
	allTopics = append([]Topics{
		{Key: "{noun}.{verb}", Events: "events/{verb}/{noun}"},
		{Key: "{noun}.{verb}.{region}", Events: "events/{region}/{verb}/{noun}", Jobs: "jobs/{header.retry}/{key}"},
		{Events: "events/{header.retry}/{key}", Jobs: "acme/{key}"},
	}, wholeKeyTopics...)
)

// OtherName is that of a queue's twin when it is renamed.
func OtherName(queue string) string { return "q." + queue }

// EventTopic returns where a producer on the target publishes a key of Events.
func (t Topics) EventTopic(key string) string {
	return strings.Replace(cmp.Or(t.Events, Events+"/{key}"), "{key}", strings.ReplaceAll(key, ".", "/"), 1)
}

func (t Taxonomy) words() (words []string) {
	if t.Topics.Events != "" {
		words = append(words, Events+"="+t.Topics.Events)
	}
	if t.Topics.Jobs != "" {
		words = append(words, Jobs+"="+t.Topics.Jobs)
	}
	if len(t.Renamed) > 0 {
		words = append(words, fmt.Sprintf("renamed=%v", t.Renamed))
	}
	return words
}

func (d *drawer) taxonomy(from []Topics) Taxonomy {
	renamed := slices.DeleteFunc(slices.Clone(Queues), func(string) bool { return d.percent(60) })
	return Taxonomy{Topics: pick(d, from), Renamed: renamed}
}

// changeTaxonomy makes a config with another one current, and gives it to a bridge.
// The earlier configs keep theirs, and so bring them back wherever they are used.
func (d *drawer) changeTaxonomy() Action {
	c := d.exported()
	c.Taxonomy = d.taxonomy(allTopics)
	d.configs[len(d.configs)-1] = c
	return pick(d, []Action{
		Reload{c},
		Reload{c},
		Kill{c},
		Standby{c, true},
		Outage{d.percent(50), Apply{c, d.percent(50)}, c},
		FullTwin{pick(d, movable), Reload{c}},
	})
}
