package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Path writes the steps of a message through RabbitMQ on one line.
func Path(hops []amqpside.Hop) string {
	if len(hops) == 0 {
		return "no binding leads there"
	}
	var path strings.Builder
	path.WriteString(cmp.Or(hops[0].Source, "(default exchange)"))
	for _, hop := range hops {
		label := "alternate exchange"
		if !hop.Alternate {
			label = BindingLabel(hop.Binding)
		}
		fmt.Fprintf(&path, " -[%s]-> %s", label, hop.Destination)
	}
	return path.String()
}

// BindingLabel writes a binding's key and arguments.
func BindingLabel(b amqpside.Binding) string {
	key := fmt.Sprintf("%q", b.RoutingKey)
	if len(b.Arguments) == 0 {
		return key
	}
	arguments, _ := b.Arguments.MarshalJSON() // every Table value encodes
	return strings.TrimPrefix(key+" "+string(arguments), `"" `)
}
