package audit

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/check/peers"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/mapper"
)

// bridgeHeaders starts the names of the headers that the bridge adds on RabbitMQ.
const bridgeHeaders = "x-topicbridge-"

// clients records who publishes what in one vhost, and who answers whom. It is safe for concurrent use.
type clients struct {
	plan *mapper.VhostPlan
	// bridgeUsers are the config's logins.
	bridgeUsers []string
	// temporary holds the plan's queues that go with their clients.
	temporary map[string]bool

	mu       sync.Mutex
	census   *census
	requests requests
}

func newClients(plan *mapper.VhostPlan, nodes []tap.Node, l *listing) *clients {
	c := &clients{plan: plan, temporary: map[string]bool{}, census: newCensus(l)}
	c.requests = requests{census: c.census, isTemporary: c.isTemporary}
	for _, node := range nodes {
		c.bridgeUsers = append(c.bridgeUsers, node.Username)
	}
	for _, q := range plan.Source.Queues {
		if frameworks.Private(q) || q.AutoDelete {
			c.temporary[q.Name] = true
			c.requests.unexplained.put(q.Name, "", true)
		}
	}
	return c
}

// isTemporary takes a reply queue that the plan lacks for one that was declared a moment ago.
func (c *clients) isTemporary(queue string) bool {
	return c.temporary[queue] || c.plan.Queue(queue) == nil
}

// add counts a message that reached those of the plan's queues.
func (c *clients) add(o observation, planned []string, body []byte, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := publish{Trace: o.Trace, body: body, exchange: o.Visible.Exchange, reachedTemporary: o.reachedSkippable}
	p.by = c.census.meet(peers.ID{Address: o.Connection, User: o.User}, c.looksLikeBridge(o.Trace), now)
	for _, queue := range planned {
		if c.temporary[queue] && c.plan.Queue(queue).Mode == mapper.Skip {
			p.reachedTemporary = true
		} else {
			p.lasting = append(p.lasting, queue)
		}
	}
	// A queue that the plan lacks, and that a request has named, is a caller's own.
	for _, queue := range o.unplanned {
		if c.requests.open.get(queue, "") != nil {
			p.reachedTemporary = true
		} else {
			p.lasting = append(p.lasting, queue)
		}
	}
	if c.plan.Exchange(p.exchange) == nil && p.reachedTemporary && len(p.lasting) == 0 {
		p.exchange = "" // there may be one for each process
	}
	c.census.count(fact{deed: published, by: p.by, exchange: p.exchange})
	for _, queue := range p.lasting {
		c.census.count(fact{deed: reached, by: p.by, exchange: p.exchange, queue: queue})
	}
	if p.reachedTemporary {
		c.census.count(fact{deed: reached, by: p.by, exchange: p.exchange})
	}
	c.requests.observe(p)
}

// looksLikeBridge is the guess for a connection that the management API does not describe.
func (c *clients) looksLikeBridge(t tap.Trace) bool {
	if !slices.Contains(c.bridgeUsers, t.User) {
		return false
	}
	for name := range t.Visible.Headers {
		if strings.HasPrefix(name, bridgeHeaders) {
			return true
		}
	}
	return strings.HasPrefix(t.ReplyTo, amqpside.ReservedPrefix)
}

func (c *clients) update(l *listing, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.census.update(l, now)
}

func (c *clients) expectsNews() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.census.expectsNews()
}

func (c *clients) sentByBridge() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.census.sentByBridge()
}

func (c *clients) result() *traffic.Clients {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.census.result()
	if c.requests.open.overflowed {
		all.Gaps = append(all.Gaps, "there were too many requests to remember them all, so a slow reply may lack its caller, or be missing")
	}
	all.Sum()
	return all
}
