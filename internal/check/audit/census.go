package audit

import (
	"fmt"
	"maps"
	"time"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/check/peers"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// The bounds of a vhost's census.
const (
	maxStrangers = 5_000
	// Beyond half of maxFacts, new connections are counted by user alone.
	maxFacts = 50_000
)

// party is a client or, until the management API has described it, one connection.
type party struct {
	client traffic.Client
	// address is set while it waits to be described.
	address string
	// ours marks the bridge. Until it is described, that is a guess from its user and its headers.
	ours bool
}

func (p party) connection() peers.ID { return peers.ID{Address: p.address, User: p.client.User} }

// fact is something that a party did, and that the census counts.
type fact struct {
	deed       deed
	by, to     party
	exchange   string
	queue      string
	style      traffic.Style
	replyQueue string
}

func (f fact) isProvisional() bool { return f.by.address != "" || f.to.address != "" }

type deed uint8

const (
	published deed = iota
	reached        // the queue or, with none, a temporary one
	called
	answered
)

// census counts what the clients of one vhost do. A trace names only a connection's address,
// and the management API describes a new one some seconds later. So its facts are
// kept apart for that long, and then join those of its client.
type census struct {
	facts   map[fact]int
	listing *listing
	// strangers are the connections that wait to be described, with the time of their first message.
	strangers map[peers.ID]time.Time
	// crowded is set once a connection has found no room to wait.
	crowded bool
	// uncounted is the number of facts that found no room.
	uncounted int
}

func newCensus(l *listing) *census {
	return &census{facts: map[fact]int{}, listing: l, strangers: map[peers.ID]time.Time{}}
}

// meet returns the party that a connection is.
func (c *census) meet(conn peers.ID, likelyOurs bool, now time.Time) party {
	_, waiting := c.strangers[conn]
	switch {
	case waiting || c.listing.blind || c.listing.peers[conn].Described:
	case len(c.strangers) < maxStrangers:
		c.strangers[conn] = now
	default:
		c.crowded = true
	}
	return c.identify(party{client: traffic.Client{User: conn.User}, address: conn.Address, ours: likelyOurs})
}

// identify returns as much as is known of a party by now.
func (c *census) identify(p party) party {
	if p.address == "" {
		return p
	}
	if client, ours := c.listing.describe(p.connection()); client.Described {
		return party{client: client, ours: ours}
	}
	if _, waiting := c.strangers[p.connection()]; !waiting {
		p.address = ""
	}
	return p
}

func (c *census) count(f fact) { c.add(f, 1) }

func (c *census) add(f fact, n int) {
	f.by, f.to = c.identify(f.by), c.identify(f.to)
	if f.isProvisional() && len(c.facts) >= maxFacts/2 && c.facts[f] == 0 {
		// A flood of new connections must not crowd out what their users do.
		f.by.address, f.to.address = "", ""
		c.crowded = true
	}
	if len(c.facts) >= maxFacts && c.facts[f] == 0 {
		c.uncounted += n
		return
	}
	c.facts[f] += n
}

// update takes in a newer listing, and gives up on the strangers that it has waited for too long.
func (c *census) update(l *listing, now time.Time) {
	c.listing = l
	maps.DeleteFunc(c.strangers, func(conn peers.ID, since time.Time) bool {
		return l.peers[conn].Described || now.Sub(since) > statisticsPatience
	})
	c.regroup()
}

func (c *census) regroup() {
	provisional := map[fact]int{}
	for f, n := range c.facts {
		if f.isProvisional() {
			provisional[f] = n
			delete(c.facts, f)
		}
	}
	for f, n := range provisional {
		c.add(f, n)
	}
}

// expectsNews reports whether a stranger is still connected, and so will be described.
func (c *census) expectsNews() bool {
	for conn := range c.strangers {
		if c.listing.peers[conn].Tracked {
			return true
		}
	}
	return false
}

// end stops waiting for the strangers.
func (c *census) end() {
	clear(c.strangers)
	c.regroup()
}

// sentByBridge ends the census, and counts by queue what the bridge sent by the default exchange.
func (c *census) sentByBridge() map[string]int {
	c.end()
	sent := map[string]int{}
	for f, n := range c.facts {
		if f.by.ours && f.deed == reached && f.exchange == "" && f.queue != "" {
			sent[f.queue] += n
		}
	}
	return sent
}

// result ends the census. What the bridge did is left out.
func (c *census) result() *traffic.Clients {
	c.end()
	clients := new(traffic.Clients)
	undescribed := false
	for f, n := range c.facts {
		if !f.by.ours {
			f.addTo(clients, n)
			undescribed = undescribed || !f.by.client.Described
		}
	}
	if undescribed && c.listing.problem != "" {
		clients.Gaps = append(clients.Gaps, "connection names and libraries are missing: "+c.listing.problem)
	}
	if c.crowded {
		clients.Gaps = append(clients.Gaps, "there were too many new connections to look them all up, so some count by user alone")
	}
	if c.uncounted > 0 {
		clients.Gaps = append(clients.Gaps, fmt.Sprintf("there were too many clients and routes to keep: %s left out", term.Count(c.uncounted, "observation")))
	}
	return clients
}

func (f fact) addTo(clients *traffic.Clients, n int) {
	publish := traffic.Publish{Client: f.by.client, Exchange: f.exchange}
	switch {
	case f.deed == called:
		clients.Calls = append(clients.Calls, traffic.Call{
			Caller: f.by.client, Exchange: f.exchange, Queue: f.queue, Style: f.style, ReplyQueue: f.replyQueue, Requests: n,
		})
		return
	case f.deed == answered:
		answer := traffic.Answer{Server: f.by.client, Queue: f.queue, Style: f.style, Replies: n}
		if !f.to.ours { // or else its caller is on the target
			answer.Caller = f.to.client
		}
		clients.Answers = append(clients.Answers, answer)
		return
	case f.deed == published:
		publish.Messages = n
	case f.queue == "":
		publish.Temporary = n
	default:
		publish.Queues = []traffic.Reach{{Queue: f.queue, Messages: n}}
	}
	clients.Publishes = append(clients.Publishes, publish)
}
