//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// These watch a migration from outside, as its operators and applications can.

const returnTwin = "topicbridge.return"

func inMode(queue, mode string) string { return fmt.Sprintf("queue %q { mode = %q }\n", queue, mode) }

// startMove starts a cutover, and leaves the world's own config as it is.
func (w *world) startMove(queue, mode string, flags ...string) *process {
	w.t.Helper()
	args := append([]string{"cutover", "--yes", "--quiet", "50ms"}, flags...)
	return w.with(w.rules + "\n" + inMode(queue, mode)).cli(args...)
}

// move cuts a queue over, and puts its new mode in the world's config.
func (w *world) move(queue, mode string) {
	w.t.Helper()
	w.startMove(queue, mode).expect(0)
	w.rules += "\n" + inMode(queue, mode)
}

type vhostStatus struct {
	Stages         map[string]string
	Orphans        []orphanStatus
	BlindIntervals []blindInterval `json:"blind_intervals"`
	Rebound        []string
	Waiting        []waitingStatus
	Problems       []problemStatus
	Unseen         []string
	Queues         []queueStatus
	ReturnQueue    *loadStatus `json:"return_queue"`
	ReplyQueue     *loadStatus `json:"reply_queue"`
}

type problemStatus struct{ Code, Queue, Reason string }

type queueStatus struct {
	Name, Mode, Stage string
	RabbitMQ          loadStatus
	Twin              *loadStatus
}

type loadStatus struct {
	Exists              *bool
	Messages, Consumers *int
}

type waitingStatus struct {
	Queue    string
	Messages int
}

type orphanStatus struct {
	Queue, Twin         string
	Messages, Consumers int
}

// vhostStatus runs status, whether or not that finds a difference.
func (w *world) vhostStatus() vhostStatus {
	w.t.Helper()
	p := w.cli("status", "--format", "json")
	if p.exitCode() == 1 {
		w.t.Fatal("status failed")
	}
	type report struct{ Vhosts []vhostStatus }
	return decode[report](w.t, []byte(p.stdout.String())).Vhosts[0]
}

func (w *world) assertStages(want map[string]string) {
	w.t.Helper()
	if got := w.vhostStatus().Stages; !maps.Equal(got, want) {
		w.t.Errorf("the stages are %v, want %v", got, want)
	}
}

// awaitReadyOff disconnects the test, which counts as an application, until
// RabbitMQ may be switched off.
func (w *world) awaitReadyOff() {
	w.t.Helper()
	check(w.t, w.conn.Close())
	eventually(w.t, "leave to switch RabbitMQ off", func() bool {
		return w.readyOff().exitCode() == 0
	})
}

// readyOff asks about the world's vhost alone, since other tests have theirs on the same broker.
func (w *world) readyOff() *process {
	w.t.Helper()
	return w.cli("status", "--ready", "off", "--vhost", w.vhost)
}

func (w *world) awaitDepth(queue string, want int) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("%s to hold %d messages", queue, want), func() bool { return w.depth(queue) == want })
}

func (w *world) assertNothingParked() {
	w.t.Helper()
	if parked := w.depth(parkedQueue); parked != 0 {
		w.t.Errorf("%d messages are parked:\n%s", parked, tail(w.cli("parked", "list").expect(0).output()))
	}
}

func (w *world) unbind(exchange, key, queue string) {
	w.t.Helper()
	check(w.t, w.channel.QueueUnbind(queue, key, exchange, nil))
}

func (w *world) deleteQueue(queue string) {
	w.t.Helper()
	_, err := w.channel.QueueDelete(queue, false, false, false)
	check(w.t, err)
	w.queues = slices.DeleteFunc(slices.Clone(w.queues), func(name string) bool { return name == queue })
}

// boundKeys returns the keys of a queue's bindings, less the default exchange's.
func (w *world) boundKeys(queue string) (keys []string) {
	w.t.Helper()
	type binding struct {
		Source string
		Key    string `json:"routing_key"`
	}
	for _, b := range decode[[]binding](w.t, w.api(http.MethodGet, "queues", "/"+queue+"/bindings", "")) {
		if b.Source != "" {
			keys = append(keys, b.Key)
		}
	}
	return keys
}

// exchangesNamed returns the arguments of the exchanges whose names start so.
func (w *world) exchangesNamed(prefix string) map[string]amqp.Table {
	w.t.Helper()
	type exchange struct {
		Name      string
		Arguments amqp.Table
	}
	found := map[string]amqp.Table{}
	for _, x := range decode[[]exchange](w.t, w.api(http.MethodGet, "exchanges", "", "")) {
		if strings.HasPrefix(x.Name, prefix) {
			found[x.Name] = x.Arguments
		}
	}
	return found
}

func (w *world) twinExists(queue string) bool {
	w.t.Helper()
	all := w.semp(http.MethodGet, "/config/msgVpns/default/queues?count=100&select=queueName", "")
	return strings.Contains(string(all), strconv.Quote(queue))
}

func (w *world) twinSubscriptions(queue string) (topics []string) {
	w.t.Helper()
	type answer struct {
		Data []struct{ SubscriptionTopic string }
	}
	for _, s := range decode[answer](w.t, w.semp(http.MethodGet, "/config"+twinPath(queue)+"/subscriptions?count=100", "")).Data {
		topics = append(topics, s.SubscriptionTopic)
	}
	return topics
}

func (w *world) awaitUnsubscribed(twin string) {
	w.t.Helper()
	eventually(w.t, "twin "+twin+" to be unsubscribed", func() bool { return len(w.twinSubscriptions(twin)) == 0 })
}

func (w *world) patchTwin(queue, attributes string) {
	w.t.Helper()
	w.semp(http.MethodPatch, "/config"+twinPath(queue), attributes)
}

// fillTwin makes an empty twin refuse what the bridge sends, with one message
// that takes up its quota.
func (w *world) fillTwin(queue string) {
	w.t.Helper()
	const quota, envelope = 1 << 20, 80
	w.patchTwin(queue, `{"maxMsgSpoolUsage":1}`)
	w.sendNatively("queue://"+queue, native(strings.Repeat("x", quota-envelope), nil))
}

func (w *world) enlargeTwin(queue string) {
	w.t.Helper()
	w.patchTwin(queue, `{"maxMsgSpoolUsage":100}`)
}

// numbers returns the bodies of numbered messages.
func numbers(first, count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = strconv.Itoa(first + i)
	}
	return all
}

// assertOnce waits for each body to reach the twin, stops the bridges, and
// checks that none came twice.
func (w *world) assertOnce(queue string, want []string, bridges ...*process) {
	w.t.Helper()
	if duplicates := w.awaitEach(queue, want, bridges...); duplicates > 0 {
		w.t.Errorf("the twin of %s got %d duplicates of %d messages", queue, duplicates, len(want))
	}
}

func (w *world) assertSameBodies(where string, got, want []string) {
	w.t.Helper()
	got = slices.Sorted(slices.Values(got))
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		w.t.Errorf("%s has %d messages, want %d:\ngot  %.40q\nwant %.40q", where, len(got), len(want), got, want)
	}
}

// producer is an application that publishes numbered messages, each confirmed, until it is ended.
type producer struct {
	w         *world
	task      *task
	confirmed atomic.Int64
}

func (w *world) produce(exchange, key string, pause time.Duration) *producer {
	p := &producer{w: w}
	out := w.rabbitClient(exchange)
	p.task = w.spawn(func(ctx context.Context) error {
		for pace := time.Tick(pause); ctx.Err() == nil; <-pace {
			if err := out.publish(key, strconv.Itoa(p.count())); err != nil {
				return err
			}
			p.confirmed.Add(1)
		}
		return nil
	}, out)
	return p
}

func (p *producer) count() int { return int(p.confirmed.Load()) }

// awaitMore returns once a few more messages have been confirmed.
func (p *producer) awaitMore() {
	p.w.t.Helper()
	goal := p.count() + 5
	eventually(p.w.t, "the producer to go on", func() bool { return p.count() >= goal })
}

// end returns every body that was confirmed.
func (p *producer) end() []string {
	p.task.halt()
	return numbers(0, p.count())
}

// awaitReading gives a mirrored queue its nth extra binding, and returns that
// key once the tap has it. By then the bridge has read RabbitMQ anew.
func (w *world) awaitReading(queue string, n int) (key string) {
	w.t.Helper()
	key = "extra-" + strconv.Itoa(n)
	w.bind("amq.direct", key, queue, nil)
	w.awaitTapBinding(key, true)
	return key
}
