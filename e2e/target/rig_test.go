//go:build e2e

package target

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const (
	amqpVariable = "TOPICBRIDGE_SOLACE_AMQP_URL"
	sempVariable = "TOPICBRIDGE_SOLACE_SEMP_URL"
	vpnVariable  = "TOPICBRIDGE_SOLACE_VPN"

	// patience bounds a test. It is only ever reached by a failing one.
	patience = time.Minute

	queues         = "queues"
	topicEndpoints = "topicEndpoints"
	marker         = "marker"
)

// rig is one test's corner of the broker. Tests give it short names, and it
// puts them under a root of its own.
type rig struct {
	t         *testing.T
	ctx       context.Context
	root, vpn string
	amqp      amqp10.Options
	api       semp.Options
	semp      *semp.Client
	publisher topicside.Publisher
}

func newRig(t *testing.T) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, root: "topicbridge-test/" + rand.Text()[:10], vpn: cmp.Or(os.Getenv(vpnVariable), "default")}
	amqpURL, sempURL := os.Getenv(amqpVariable), os.Getenv(sempVariable)
	if amqpURL == "" && sempURL == "" {
		s, err := sandbox.Start(sandbox.Options{})
		r.check(err)
		t.Cleanup(func() { r.check(s.Close()) })
		amqpURL, sempURL, r.vpn = "amqp://test:test@"+s.AMQPAddr(), "http://test:test@"+s.SEMPAddr(), "default"
	}

	u, password := r.parseURL(amqpVariable, amqpURL, "amqp")
	node := amqp10.Node{Address: u.Host, Username: u.User.Username(), Password: password}
	if u.Scheme == "amqps" {
		node.TLS = &tls.Config{ServerName: u.Hostname()}
	}
	r.amqp = amqp10.Options{Nodes: []amqp10.Node{node}}
	u, password = r.parseURL(sempVariable, sempURL, "http")
	r.api = semp.Options{URL: u.Scheme + "://" + u.Host, Username: u.User.Username(), Password: password}
	r.semp = semp.New(r.api)
	t.Cleanup(r.semp.Close)

	var err error
	r.publisher, err = amqp10.DialPublisher(ctx, r.amqp)
	r.check(err)
	t.Cleanup(r.publisher.Close)
	return r
}

// parseURL does not repeat a bad URL, which may hold a password.
func (r *rig) parseURL(variable, text, scheme string) (u *url.URL, password string) {
	r.t.Helper()
	u, err := url.Parse(text)
	if err != nil || strings.TrimSuffix(u.Scheme, "s") != scheme || u.Port() == "" {
		r.t.Fatalf("%s must be like %s://user:password@host:port", variable, scheme)
	}
	password, _ = u.User.Password()
	return u, password
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) name(short string) string { return r.root + "/" + short }

func (r *rig) topic(short string) topicside.Destination {
	return topicside.Destination{Name: r.name(short)}
}

func (r *rig) queue(short string) topicside.Destination {
	return topicside.Destination{Name: r.name(short), Queue: true}
}

func (r *rig) collection(api semp.Path, kind string) semp.Path {
	return api.Join("msgVpns", r.vpn).Join(kind)
}

func (r *rig) path(api semp.Path, kind, short string) semp.Path {
	return api.Join("msgVpns", r.vpn).Join(kind, r.name(short))
}

// create makes an endpoint as apply would, and removes it when the test ends.
func (r *rig) create(kind, short string, extra semp.Object) {
	r.t.Helper()
	attributes := semp.Object{
		strings.TrimSuffix(kind, "s") + "Name": r.name(short), "ingressEnabled": true, "egressEnabled": true,
		"rejectMsgToSenderOnDiscardBehavior": "always", "permission": "consume",
	}
	maps.Copy(attributes, extra)
	r.check(r.semp.Create(r.ctx, r.collection(semp.Config, kind), attributes))
	r.t.Cleanup(func() { r.check(r.semp.Delete(context.Background(), r.path(semp.Config, kind, short))) })
}

func (r *rig) addQueue(short string, extra semp.Object, subscriptions ...string) {
	r.t.Helper()
	r.create(queues, short, extra)
	for _, s := range subscriptions {
		topic, isException := strings.CutPrefix(s, "!")
		if topic = r.name(topic); isException {
			topic = "!" + topic
		}
		r.check(r.semp.Create(r.ctx, r.path(semp.Config, queues, short).Join("subscriptions"), semp.Object{"subscriptionTopic": topic}))
	}
}

func (r *rig) monitor(kind, short string) semp.Object {
	r.t.Helper()
	status, err := r.semp.Get(r.ctx, r.path(semp.Monitor, kind, short))
	r.check(err)
	return status
}

// await polls for what the monitor API may show late.
func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for poll := time.Tick(20 * time.Millisecond); !holds(); {
		select {
		case <-poll:
		case <-r.ctx.Done():
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func labelled(label string, properties map[string]any) *topicside.Message {
	return &topicside.Message{Durable: true, Properties: properties, Body: []byte(label)}
}

// try sends a message and returns its outcome.
func (r *rig) try(to topicside.Destination, m *topicside.Message) error {
	receipt, err := r.publisher.Send(r.ctx, to, m)
	if err != nil {
		return err
	}
	return receipt.Wait(r.ctx)
}

func (r *rig) send(to topicside.Destination, m *topicside.Message) {
	r.t.Helper()
	r.check(r.try(to, m))
}

// publish sends a message to each topic, labelled with the topic.
func (r *rig) publish(topics ...string) {
	r.t.Helper()
	for _, topic := range topics {
		r.send(r.topic(topic), labelled(topic, nil))
	}
}

// bind attaches to an endpoint on a connection of its own.
func (r *rig) bind(source amqp10.Source, credit int) (*amqp10.Conn, *amqp10.Receiver) {
	r.t.Helper()
	conn, err := amqp10.Dial(r.ctx, r.amqp)
	r.check(err)
	r.t.Cleanup(conn.Close)
	receiver, err := conn.NewReceiver(r.ctx, source, credit)
	r.check(err)
	return conn, receiver
}

// readToMarker consumes up to a marker, which shows that nothing more is on its way.
func (r *rig) readToMarker(source amqp10.Source) (taken []*amqp10.Delivery) {
	r.t.Helper()
	conn, receiver := r.bind(source, 100)
	defer conn.Close()
	for {
		d, err := receiver.Receive(r.ctx)
		r.check(err)
		r.check(receiver.Accept(r.ctx, d))
		if string(d.Body) == marker {
			return taken
		}
		taken = append(taken, d)
	}
}

func (r *rig) take(queue string) []*amqp10.Delivery {
	r.t.Helper()
	r.send(r.queue(queue), labelled(marker, nil))
	return r.readToMarker(amqp10.Source{Name: r.name(queue)})
}

func (r *rig) assertLabels(deliveries []*amqp10.Delivery, want ...string) {
	r.t.Helper()
	var got []string
	for _, d := range deliveries {
		got = append(got, string(d.Body))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("got %.40q, want %.40q", got, want)
	}
}

// assertRefused checks an outcome, whatever its text, and that the link outlives it.
func (r *rig) assertRefused(err error, kinds ...topicside.RefusalKind) {
	r.t.Helper()
	refusal, ok := errors.AsType[*topicside.Refusal](err)
	if !ok || !slices.Contains(kinds, refusal.Kind) {
		r.t.Fatalf("got %#v, want a refusal of one of the kinds %d", err, kinds)
	}
	r.addQueue("afterwards", nil)
	r.assertLabels(r.take("afterwards"))
}
