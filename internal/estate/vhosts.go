package estate

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/prose"
)

func vhostNames(t *amqpside.Topology) (names []string) {
	for _, v := range t.Vhosts {
		names = append(names, v.Name)
	}
	return names
}

func quoted(names []string) string { return strings.Join(prose.Quoted(names), " ") }

// keepVhosts drops the others, unless none is named.
func keepVhosts(t *amqpside.Topology, names []string) {
	t.Vhosts = slices.DeleteFunc(t.Vhosts, func(v amqpside.Vhost) bool { return !isWanted(names, v.Name) })
	t.Doubts = slices.DeleteFunc(t.Doubts, func(d amqpside.Doubt) bool { return d.Vhost != "" && !isWanted(names, d.Vhost) })
}

func isWanted(names []string, vhost string) bool {
	return len(names) == 0 || slices.Contains(names, vhost)
}
