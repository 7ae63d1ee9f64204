package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/estate"
)

// checkTracing fails if a vhost is known to be untraced, since its silence would
// pass for agreement.
func checkTracing(ctx context.Context, o Options) error {
	api := o.Estate.Config.Source.Management
	if api == nil {
		return nil
	}
	client := management.New(*api)
	defer client.Close()
	tracing, err := client.Tracing(ctx)
	if err != nil {
		o.Log.Warn("cannot tell whether tracing is on", "error", err)
	}
	untraced := slices.DeleteFunc(vhostNames(o.Estate), func(vhost string) bool {
		on, known := tracing[vhost]
		return on || !known
	})
	if len(untraced) == 0 {
		return nil
	}
	return fmt.Errorf("tracing is off, and audit never switches it on (--vhost leaves other vhosts out).\n%s", tracingAdvice(untraced))
}

func tracingAdvice(vhosts []string) string {
	commands := func(verb string) string {
		var lines strings.Builder
		for _, vhost := range vhosts {
			fmt.Fprintf(&lines, "\n  rabbitmqctl %s -p '%s'", verb, strings.ReplaceAll(vhost, "'", `'\''`))
		}
		return lines.String()
	}
	return "Switch it on, on every node:" + commands("trace_on") +
		"\nTracing copies every publish and delivery, which costs the broker throughput. Afterwards:" + commands("trace_off")
}

func vhostNames(e *estate.Estate) []string {
	var names []string
	for _, p := range e.Plan.Vhosts {
		names = append(names, p.Name)
	}
	return names
}
