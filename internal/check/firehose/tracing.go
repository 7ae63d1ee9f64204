package firehose

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/shell"
)

// CheckTracing fails if one of the vhosts is known to be untraced, since its silence
// would pass for agreement. api may be nil.
func CheckTracing(ctx context.Context, api *management.Options, vhosts []string, log *slog.Logger) error {
	if api == nil {
		return nil
	}
	client := management.New(*api)
	defer client.Close()
	tracing, err := client.Tracing(ctx)
	if err != nil {
		log.Warn("cannot tell whether tracing is on", "error", err)
	}
	untraced := slices.DeleteFunc(slices.Clone(vhosts), func(vhost string) bool {
		on, known := tracing[vhost]
		return on || !known
	})
	if len(untraced) == 0 {
		return nil
	}
	return fmt.Errorf("tracing is off, and topicbridge never switches it on (--vhost leaves other vhosts out).\n%s", TracingAdvice(untraced))
}

// TracingAdvice gives the commands that switch tracing on, and off again.
func TracingAdvice(vhosts []string) string {
	commands := func(verb string) string {
		var lines strings.Builder
		for _, vhost := range vhosts {
			fmt.Fprintf(&lines, "\n  rabbitmqctl %s -p %s", verb, shell.Quote(vhost))
		}
		return lines.String()
	}
	return "Switch it on, on every node:" + commands("trace_on") +
		"\nTracing copies every publish and delivery, which costs the broker throughput. Afterwards:" + commands("trace_off")
}
