package mapper

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// rewrite makes a legal name of at most maxBytes from an illegal one. The
// digest depends on the name alone, so other names coming and going change nothing.
func rewrite(name string, maxBytes, digestLength int) string {
	readable := strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f || r == utf8.RuneError || strings.ContainsRune("'<>*?&;#/", r) {
			return '_'
		}
		return r
	}, name)
	readable = strings.ToValidUTF8(readable[:min(len(readable), max(0, maxBytes-digestLength-1))], "")
	digest := sha256.Sum256([]byte(name))
	return readable + "-" + hex.EncodeToString(digest[:])[:digestLength]
}

// endpointNames names the twins of the queues: as their options say, or else behind the prefix.
// A queue whose own name is chosen for another's twin is treated like one with an illegal name.
func endpointNames(queues []amqpside.Queue, prefix string, options VhostOptions) ([]string, error) {
	const maxBytes = 200
	names := make([]string, len(queues))
	taken := options.chosenNames()
	for i, q := range queues {
		names[i] = options.Queues[q.Name].Twin
		if name := prefix + q.Name; names[i] == "" && !taken[name] && topicside.CheckQueueName(name) == nil {
			names[i], taken[name] = name, true
		}
	}
	for i, q := range queues {
		for length := 8; names[i] == ""; length += 8 {
			name := prefix + rewrite(q.Name, maxBytes-len(prefix), length)
			if err := topicside.CheckQueueName(name); err != nil {
				return nil, fmt.Errorf("queue %q gets no legal name behind the root %q: %w", q.Name, prefix, err)
			}
			if !taken[name] {
				names[i], taken[name] = name, true
			} else if length == 2*sha256.Size {
				return nil, fmt.Errorf("queue %q would be renamed to %q, which is taken", q.Name, name)
			}
		}
	}
	return names, nil
}
