package broker

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// offline is a Service that opens no ports.
type offline struct{}

func (offline) Serve(_ *VPN, port int64) (int64, error) { return port, nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func login(t *testing.T) *Client {
	b := New(Options{Limits: Limits{Endpoints: 100, Subscriptions: 100, Bytes: megabyte}, Service: offline{}})
	t.Cleanup(b.Close)
	_, err := b.EnsureVPN(DefaultName, 1)
	must(t, err)
	v, err := b.VPN(DefaultName)
	must(t, err)
	c, err := v.Login(Credentials{}, func(error) {})
	must(t, err)
	return c
}

func takeAll(t *testing.T, c *Consumer) (bodies []string) {
	c.SetCredit(100)
	for {
		d, err := c.Take()
		must(t, err)
		if d == nil {
			return bodies
		}
		bodies = append(bodies, string(d.Encoded))
		c.Settle(d, Acknowledge)
	}
}

func startsWith(prefix string) Selector {
	return Selector{Text: prefix, Matches: func(encoded []byte) bool { return bytes.HasPrefix(encoded, []byte(prefix)) }}
}

func TestSelectorsFilterQueueEgressAndEndpointIngress(t *testing.T) {
	for _, test := range []struct {
		id   EndpointID
		to   Destination
		left int64
	}{
		{EndpointID{Queue, "q"}, Destination{Name: "q"}, 1},
		{EndpointID{TopicEndpoint, "te"}, Destination{Name: "t", IsTopic: true}, 0},
	} {
		client := login(t)
		consumer, err := client.Bind(Binding{Endpoint: test.id, Topic: "t", Selector: startsWith("a"), Wake: func() {}})
		must(t, err)
		for _, body := range []string{"a1", "b1", "a2"} {
			must(t, client.Publish(test.to, Message{Encoded: []byte(body)}))
		}
		got := takeAll(t, consumer)
		status, err := client.vpn.Status(test.id)
		must(t, err)
		if !slices.Equal(got, []string{"a1", "a2"}) || status.Messages != test.left {
			t.Errorf("%s gave %q and kept %d, want a1, a2 and %d", test.id.Name, got, status.Messages, test.left)
		}
	}
}

func TestBoundTopicEndpointKeepsItsSelector(t *testing.T) {
	client := login(t)
	config := DefaultTopicEndpointConfig()
	config.EgressEnabled, config.Permission, config.AccessType, config.MaxBinds = true, ModifyTopic, NonExclusive, 2
	must(t, client.vpn.TopicEndpoints.Create("te", config))
	binding := Binding{Endpoint: EndpointID{TopicEndpoint, "te"}, Topic: "t", Selector: startsWith("a"), Wake: func() {}}
	_, err := client.Bind(binding)
	must(t, err)
	binding.Selector = startsWith("b")
	if _, err := client.Bind(binding); !errors.Is(err, ErrSubscriptionInUse) {
		t.Fatalf("error = %v, want %v", err, ErrSubscriptionInUse)
	}
}

func TestDeliveryDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := login(t)
		config := DefaultQueueConfig()
		config.IngressEnabled, config.EgressEnabled, config.Permission = true, true, Consume
		config.DeliveryDelaySeconds, config.RespectTTL = 60, true
		must(t, client.vpn.Queues.Create("q", config))
		woken := make(chan struct{}, 1)
		consumer, err := client.Bind(Binding{Endpoint: EndpointID{Queue, "q"}, Wake: func() { woken <- struct{}{} }})
		must(t, err)
		consumer.SetCredit(10)

		published := time.Now()
		must(t, client.Publish(Destination{Name: "q"}, Message{Encoded: []byte("expires first"), TTL: time.Second}))
		must(t, client.Publish(Destination{Name: "q"}, Message{Encoded: []byte("survives"), TTL: time.Hour}))
		<-woken
		if got, waited := takeAll(t, consumer), time.Since(published); !slices.Equal(got, []string{"survives"}) || waited != time.Minute {
			t.Fatalf("got %q after %v, want the survivor after a minute", got, waited)
		}
		if memory := client.vpn.broker.memory; memory != 0 {
			t.Fatalf("%d bytes are still charged", memory)
		}
	})
}

func TestDeletingAUsernameEvictsOnlyItsClients(t *testing.T) {
	other := login(t)
	v := other.vpn
	must(t, v.Usernames.Create("app", DefaultUsernameConfig()))
	var eviction error
	app, err := v.Login(Credentials{Username: "app"}, func(reason error) { eviction = reason })
	must(t, err)
	must(t, v.Usernames.Delete("app"))
	to := Destination{Name: "t", IsTopic: true}
	if err := app.Publish(to, Message{}); !errors.Is(err, ErrUnauthorized) || !errors.Is(eviction, ErrUnauthorized) {
		t.Errorf("its publish gave %v, and its eviction %v", err, eviction)
	}
	must(t, other.Publish(to, Message{}))
}
