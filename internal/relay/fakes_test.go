package relay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/topicside"
)

type job = relay.Job[string, string]

// rig is everything around a relay, and writes down what the relay does to it. A
// delivery "a" has the one copy "a", and "a:x,y" the copies "ax" and "ay". Markers start with "#".
type rig struct {
	t          *testing.T
	feed       relay.Feed[string, string]
	deliveries chan string
	stale      chan struct{}
	stop       context.CancelFunc
	ended      chan error

	mu     sync.Mutex
	events []string
	// outcomes are those of the next sends of a payload, or calls of "dial", "prepare" and "park".
	outcomes map[string][]error
	// pending holds the sends. One that has no outcome waits there for settle.
	pending map[string]chan error
	// prepareTakes is how long the gate works.
	prepareTakes  time.Duration
	parkingBlocks bool
	sourceErr     error
}

var (
	errLost   = errors.New("lost")
	transient = &topicside.Refusal{Kind: topicside.Transient, Reason: "full"}
	permanent = &topicside.Refusal{Kind: topicside.Permanent, Reason: "too large"}
	fatal     = &topicside.Refusal{Kind: topicside.Fatal, Reason: "closed"}
	unwanted  = &topicside.Refusal{Kind: topicside.Unsubscribed, Reason: "no subscriber"}
)

// inBubble runs a test on fake time, and fails it if a goroutine is left.
func inBubble(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{
			t: t, deliveries: make(chan string, 100), stale: make(chan struct{}, 1), ended: make(chan error, 1),
			pending: map[string]chan error{}, outcomes: map[string][]error{},
		}
		r.feed = relay.Feed[string, string]{Source: r, Router: r, Gate: r, Dial: r.dial, Window: 4, Holding: r.holding}
		defer time.Sleep(time.Minute) // for the relay's graces to run out
		defer func() { r.stop() }()
		test(r)
	})
}

func (r *rig) start() {
	var ctx context.Context
	ctx, r.stop = context.WithCancel(r.t.Context())
	go func() { r.ended <- relay.Run(ctx, r.feed) }()
}

// started starts the relay, and lets it connect.
func (r *rig) started() {
	r.start()
	r.expect("dial", "prepare")
}

func (r *rig) deliver(deliveries ...string) {
	for _, d := range deliveries {
		r.deliveries <- d
	}
	synctest.Wait()
}

// settle gives outcomes to sends that are waiting for them.
func (r *rig) settle(outcome error, payloads ...string) {
	for _, payload := range payloads {
		r.mu.Lock()
		waiting := r.pending[payload]
		r.mu.Unlock()
		waiting <- outcome
	}
	synctest.Wait()
}

// pause lets the longest pause go by.
func (r *rig) pause() { time.Sleep(5 * time.Second) }

// expect checks what has happened since the last call. Acks may come in any batches.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.events, want) {
		r.t.Fatalf("the relay did %q, want %q", r.events, want)
	}
	r.events = nil
}

// expectOnly is expect for the events of one kind.
func (r *rig) expectOnly(kind string, want ...string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, event := range r.events {
		if subject, matches := strings.CutPrefix(event, kind+" "); matches {
			got = append(got, subject)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("%s: %q, want %q, in %q", kind, got, want, r.events)
	}
}

func (r *rig) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (r *rig) script(key string, outcomes ...error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcomes[key] = outcomes
}

func (r *rig) next(key string) (scripted bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.outcomes[key]) == 0 {
		return false, nil
	}
	err, r.outcomes[key] = r.outcomes[key][0], r.outcomes[key][1:]
	return true, err
}

func (r *rig) Deliveries() <-chan string { return r.deliveries }
func (r *rig) Err() error                { return r.sourceErr }

func (r *rig) Ack(_ context.Context, oldest []string) error {
	for _, d := range oldest {
		r.note("ack %s", d)
	}
	return nil
}

func (r *rig) AckOne(_ context.Context, d string) error {
	r.note("ack alone %s", d)
	return nil
}

func (r *rig) dial(context.Context) (relay.Sink[string], error) {
	r.note("dial")
	if _, err := r.next("dial"); err != nil {
		return nil, err
	}
	return r, nil
}

type receipt chan error

func (outcome receipt) Wait(ctx context.Context) error {
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *rig) Send(_ context.Context, payload string) (topicside.Receipt, error) {
	r.note("send %s", payload)
	outcome := make(receipt, 1)
	if scripted, err := r.next(payload); scripted {
		outcome <- err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending[payload] = outcome
	return outcome, nil
}

func (r *rig) Close() { r.note("hang up") }

func (r *rig) Route(j *job) {
	if j.Routed {
		r.note("reroute %s", j.Delivery)
		return
	}
	name, suffixes, _ := strings.Cut(j.Delivery, ":")
	if name == "unexplained" {
		j.Refusal = "no binding"
		return
	}
	j.Unready = name == "unready"
	for suffix := range strings.SplitSeq(suffixes, ",") {
		j.Copies = append(j.Copies, relay.Copy[string]{Payload: name + suffix, Optional: suffix == "?"})
	}
}

func (r *rig) Park(ctx context.Context, j *job) error {
	r.note("park %s (%s)", j.Delivery, strings.Join(j.Refusals(), "; "))
	if r.parkingBlocks {
		<-ctx.Done()
		return ctx.Err()
	}
	_, err := r.next("park")
	return err
}

func (r *rig) Finished(*job) {}

func (r *rig) IsMarker(d string) bool { return strings.HasPrefix(d, "#") }
func (r *rig) Stale() <-chan struct{} { return r.stale }

func (r *rig) Prepare(ctx context.Context, markers []string) error {
	r.note("prepare %s", strings.Join(markers, " "))
	if r.prepareTakes > 0 {
		select {
		case <-time.After(r.prepareTakes):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	_, err := r.next("prepare")
	return err
}

func (r *rig) holding(cause error) {
	if cause == nil {
		r.note("recovered")
	} else {
		r.note("hold %v", cause)
	}
}

func (r *rig) expectEnd(want error) {
	r.t.Helper()
	synctest.Wait()
	select {
	case err := <-r.ended:
		if !errors.Is(err, want) {
			r.t.Fatalf("the relay ended with %v, want %v", err, want)
		}
	default:
		r.t.Fatal("the relay has not ended")
	}
}
