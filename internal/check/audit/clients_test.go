package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/check/peers"
	"github.com/topicbridge/topicbridge/mapper"
)

var began = time.Unix(0, 0)

// newRecord records a vhost with the queue "work", whose bridge logs in as "shared".
func newRecord(t *testing.T, l *listing) *clients {
	t.Helper()
	plan, err := mapper.NewPlan(&amqpside.Topology{Vhosts: []amqpside.Vhost{{Name: "/", Queues: []amqpside.Queue{{Name: "work", Durable: true}}}}}, mapper.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return newClients(plan.Vhosts[0], []tap.Node{{Username: "shared"}}, l)
}

func toWork(user, address string) observation {
	return observation{Trace: tap.Trace{Visible: amqpside.Message{RoutingKey: "work"}, Queues: []string{"work"}, User: user, Connection: address}}
}

func listingOf(all ...management.Peer) *listing {
	l := &listing{peers: map[peers.ID]management.Peer{}}
	for _, p := range all {
		p.Described = true
		l.peers[peers.ID{Address: p.Address, User: p.User}] = p
	}
	return l
}

func TestConnectionsJoinTheirClientsAndTheBridgeIsLeftOut(t *testing.T) {
	c := newRecord(t, listingOf())
	returned := toWork("shared", "gone bridge")
	returned.Visible.Headers = amqpside.Table{"x-topicbridge-returned": "mark"}
	republished := returned
	republished.Connection = "2"
	for _, o := range []observation{toWork("shared", "1"), republished, toWork("shared", "bridge"), returned, toWork("cron", "gone"), toWork("cron", "gone too")} {
		c.add(o, o.Queues, nil, began)
	}
	c.update(listingOf(
		management.Peer{Address: "1", User: "shared", Name: "shop\x1b", Product: "pika"},
		management.Peer{Address: "2", User: "shared", Name: "shop\x1b", Product: "pika"},
		management.Peer{Address: "bridge", User: "shared", Name: "topicbridge run", Product: tap.Product},
	), began)
	c.update(listingOf(), began) // they have all closed

	var text bytes.Buffer
	writeClients(&text, c.result())
	const want = `  Publishers
    cron (connection not observed): 2 messages to the default exchange, reaching "work"
    shop\x1b (user shared, pika): 2 messages to the default exchange, reaching "work"
`
	if text.String() != want {
		t.Errorf("got\n%swant\n%s", &text, want)
	}
}

func TestAFloodOfConnectionsAndRequestsIsBoundedAndStillCounted(t *testing.T) {
	const messages = 2*maxRequests + maxStrangers
	c := newRecord(t, listingOf())
	for i := range messages {
		o := toWork("web", strconv.Itoa(i))
		o.ReplyTo, o.CorrelationID = fmt.Sprint("amq.gen-", i), strconv.Itoa(i)
		c.add(o, o.Queues, nil, began)
	}
	remembered := len(c.requests.open.newer) + len(c.requests.open.older)
	if len(c.census.strangers) > maxStrangers || len(c.census.facts) > maxFacts || remembered > 2*maxRequests {
		t.Errorf("it holds %d connections, %d facts and %d requests", len(c.census.strangers), len(c.census.facts), remembered)
	}
	got := c.result()
	want := []traffic.Call{{Caller: traffic.Client{User: "web"}, Queue: "work", Style: traffic.TemporaryQueue, Requests: messages}}
	gaps := strings.Join(got.Gaps, "\n")
	if !slices.Equal(got.Calls, want) || !strings.Contains(gaps, "too many new connections") || !strings.Contains(gaps, "too many requests") {
		t.Errorf("got %+v, with the gaps %q", got.Calls, gaps)
	}
}

func TestTooManyClientsAreReportedAsLeftOut(t *testing.T) {
	c := newCensus(&listing{blind: true})
	for i := range maxFacts + 3 {
		c.count(fact{by: c.meet(peers.ID{Address: "address", User: strconv.Itoa(i)}, false, began)})
	}
	if got := c.result(); len(got.Publishes) != maxFacts || len(got.Gaps) != 1 || !strings.Contains(got.Gaps[0], "3 observations left out") {
		t.Errorf("got %d publishers, with the gaps %q", len(got.Publishes), got.Gaps)
	}
}
