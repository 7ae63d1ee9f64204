package topotest

import (
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
)

// Chain is a row of topic exchanges that each read one word of the key, as
// NServiceBus's delay levels do. Level i puts a key with a "1" in its place into
// the queue of its own name, and passes one with a "0" on. After the last comes
// the exchange "out", which knows each endpoint by the end of the key.
type Chain struct {
	Levels    int
	Endpoints []string
	// Backwards has the first level read the last place.
	Backwards bool
	// Closed ends each key with a "*" for each word to come, in place of a "#".
	Closed bool
	// Extra is more statements for each level, in which THIS and NEXT stand for
	// exchanges, and KEY(w) for the key that has w in the level's place.
	Extra string
	// Alternate, if set, is the alternate exchange of each level. It may be NEXT.
	Alternate string
}

// Exchange names a level, or what follows the last.
func (c Chain) Exchange(level int) string {
	if level >= c.Levels {
		return "out"
	}
	return fmt.Sprintf("level%02d", level)
}

// String writes the chain for Parse.
func (c Chain) String() string {
	level := "topic THIS"
	if c.Alternate != "" {
		level += fmt.Sprintf(` {"alternate-exchange":%q}`, c.Alternate)
	}
	level += "; THIS KEY(1) -> THIS; THIS KEY(0) => NEXT; " + c.Extra

	lines := []string{"topic out"}
	for i := range c.Levels {
		place, tail := i, ".#"
		if c.Backwards {
			place = c.Levels - 1 - i
		}
		if c.Closed {
			tail = strings.Repeat(".*", c.Levels-place)
		}
		names := strings.NewReplacer("THIS", c.Exchange(i), "NEXT", c.Exchange(i+1), "KEY(", strings.Repeat("*.", place), ")", tail)
		lines = append(lines, names.Replace(level))
	}
	for _, name := range c.Endpoints {
		lines = append(lines, fmt.Sprintf("fanout %s; out #.%[1]s => %[1]s; %[1]s - -> %[1]s", name))
	}
	return strings.Join(lines, "\n")
}

// Promising is the options that promise keys of at most so many words to each exchange of the chain.
func (c Chain) Promising(words int) mapper.VhostOptions {
	options := mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{}}
	for i := range c.Levels + 1 {
		options.Exchanges[c.Exchange(i)] = mapper.ExchangeOptions{MaxKeyWords: words}
	}
	return options
}
