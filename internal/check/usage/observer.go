package usage

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/check/peers"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// patience keeps an API that cannot be reached from holding up a report that can do without it.
const patience = 15 * time.Second

// observer reads the management API, and keeps a list of what that did not show.
type observer struct {
	api    *management.Client // nil if there is none, or it does not answer
	sight  management.Sight
	counts bool
	peers  map[peers.ID]management.Peer

	unobserved []string
}

func (o *observer) miss(format string, args ...any) {
	o.unobserved = append(o.unobserved, fmt.Sprintf(format, args...))
}

// observe reads what is the same for all vhosts.
func observe(ctx context.Context, options *management.Options) *observer {
	const everything = "Consumers, rates, backlogs and what has moved"
	o := new(observer)
	if options == nil {
		o.miss(`%s: the config's source has no "management".`, everything)
		return o
	}
	api := management.New(*options)
	firstAnswer, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	sight, err := api.Sight(firstAnswer)
	if err != nil {
		api.Close()
		o.miss("%s: %v.", everything, err)
		return o
	}
	o.api, o.sight = api, sight
	if !sight.Statistics {
		o.miss("Consumers and rates: RabbitMQ's statistics are disabled.")
		return o
	}
	if !sight.Monitors {
		o.miss("Other users' consumers, beyond their number: user %q lacks the monitoring tag.", options.Username)
	}
	o.readCounting(ctx)
	all, err := api.Peers(ctx)
	if err != nil {
		o.miss("The names and libraries of connections: %v.", err)
	}
	o.peers = peers.Index(all)
	return o
}

func (o *observer) readCounting(ctx context.Context) {
	counting, err := o.api.Counting(ctx)
	switch {
	case err != nil:
		o.miss("Rates: %v.", err)
	case counting.Off:
		o.miss("Rates: RabbitMQ's rates_mode is none.")
	default:
		o.counts = true
	}
}

func (o *observer) close() {
	if o.api != nil {
		o.api.Close()
	}
}

// usage returns nil if the vhost's queues cannot be read.
func (o *observer) usage(ctx context.Context, vhost string) map[string]services.Usage {
	if o.api == nil {
		return nil
	}
	queues, err := o.api.Usage(ctx, vhost, o.sight)
	if err != nil {
		o.miss("Consumers, rates and backlogs of vhost %q: %v.", vhost, err)
		return nil
	}
	bridges := o.bridges(queues)
	usage, nameless := map[string]services.Usage{}, 0
	for name, q := range queues {
		if strings.HasPrefix(name, amqpside.ReservedPrefix) {
			continue
		}
		u := o.describe(q, bridges)
		usage[name] = u
		if u.Consumers != nil {
			nameless += *u.Consumers
		}
		for _, c := range u.Clients {
			if c.Described {
				nameless--
			}
		}
	}
	if nameless > 0 && o.sight.Monitors {
		o.miss("The connections of %s in vhost %q: RabbitMQ's statistics lag by some seconds, so ask again.", term.Count(nameless, "consumer"), vhost)
	}
	return usage
}

// bridges finds the connections that consume from topicbridge's own queues. That tells
// a bridge even before the statistics describe its connection.
func (o *observer) bridges(queues map[string]*management.QueueUsage) map[peers.ID]bool {
	bridges := map[peers.ID]bool{}
	for name, q := range queues {
		for _, p := range q.ConsumedBy {
			id := peers.ID{Address: p.Address, User: p.User}
			if strings.HasPrefix(name, amqpside.ReservedPrefix) && p.User != "" || o.peers[id].Product == tap.Product {
				bridges[id] = true
			}
		}
	}
	return bridges
}

func (o *observer) describe(q *management.QueueUsage, bridges map[peers.ID]bool) services.Usage {
	u := services.Usage{Load: services.Load{Backlog: q.Messages}, Private: frameworks.Private(q.Queue)}
	own := 0
	for _, consumer := range q.ConsumedBy {
		id := peers.ID{Address: consumer.Address, User: consumer.User}
		switch p := o.peers[id]; {
		case bridges[id]:
			own++
		case consumer.User != "":
			u.Clients = append(u.Clients, traffic.Client{User: consumer.User, Name: p.Name, Library: p.Library(), Described: p.Described})
		}
	}
	// The count and the list are sampled apart, so either may be ahead.
	if q.Consumers != nil {
		u.Consumers = new(max(*q.Consumers, len(q.ConsumedBy)) - own)
	} else if len(q.ConsumedBy) > 0 {
		u.Consumers = new(len(q.ConsumedBy) - own)
	}
	if o.counts && q.Messages != nil {
		u.RateIn, u.RateOut = &q.Published.PerSecond, &q.Delivered.PerSecond
		u.Untouched = q.Published.Total == 0 && q.Delivered.Total == 0
	}
	return u
}
