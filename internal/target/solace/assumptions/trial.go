package assumptions

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// trial tries one assumption, in a corner of its own. The first step that fails or
// cannot be taken gives the verdict. Those after it do nothing, and return zero values.
type trial struct {
	site
	corner
	ctx        context.Context
	transcript transcript
	verdict    verdict
	spared     string
	made       []object
	// fills is set once it holds the site's filling.
	fills bool

	// login is the bridge's, unless the trial is about another.
	login     amqp10.Options
	publisher topicside.Publisher
	conns     []*amqp10.Conn
	sentBytes int
}

func newTrial(ctx context.Context, s site, c corner) *trial {
	t := &trial{site: s, corner: c, login: s.broker.AMQP}
	t.ctx = t.transcript.recording(ctx)
	return t
}

// over reports whether the trial has its verdict.
func (t *trial) over() bool {
	if t.verdict.outcome == "" && t.ctx.Err() != nil {
		t.verdict = stopped(t.ctx)
	}
	return t.verdict.outcome != ""
}

func (t *trial) end(v verdict) {
	if !t.over() {
		t.verdict = v
	}
}

// fail says how the broker broke the assumption.
func (t *trial) fail(format string, args ...any) {
	t.end(verdict{outcome: checkup.Fail, observed: fmt.Sprintf(format, args...)})
}

// did reports whether a step went well. If not, the assumption is not checked.
func (t *trial) did(doing string, err error) bool {
	if err != nil {
		t.end(hindered(t.ctx, doing, err))
	}
	return err == nil
}

func (t *trial) conclude() verdict {
	t.end(verdict{outcome: checkup.Pass})
	t.verdict.replies, t.verdict.spared = t.transcript.all(), t.spared
	return t.verdict
}

// await polls until there is no complaint, and fails with the last one if that takes too long.
func (t *trial) await(complaint func() string) {
	const firstPause, longestPause = 20 * time.Millisecond, 2 * time.Second
	started := time.Now()
	for pause := firstPause; !t.over(); pause = min(2*pause, longestPause) {
		late := time.Since(started) > t.timing.lag
		switch found := complaint(); {
		case found == "":
			return
		case late:
			t.fail("%s", found)
		default:
			retry.Sleep(t.ctx, pause)
		}
	}
}

// awaitArrival waits until the monitor API shows in any way that a queue has got something.
func (t *trial) awaitArrival(queue, otherwise string) {
	t.await(func() string {
		status := t.monitor(target.Queue, queue)
		if number(status, "msgSpoolUsage") > 0 || number(status, "spooledMsgCount") > 0 {
			return ""
		}
		return otherwise
	})
}

// needRoom must come before large messages. It looks again, since others use the spool too.
func (t *trial) needRoom() {
	t.filling.Lock()
	t.fills = true
	if t.over() {
		return
	}
	left, err := readRoom(t.ctx, t.client, t.vpn)
	if t.did("read how much room the Message VPN has", err) && left.spool < roomToFill {
		t.end(left.tooLittleSpool(roomToFill))
	}
}

func (t *trial) create(o object, attributes semp.Object) {
	if t.over() {
		return
	}
	err := t.scratch.create(t.ctx, o, attributes)
	if !answeredBySEMP(err) {
		t.made = append(t.made, o)
	}
	t.did("create a scratch "+o.kind.Name, err)
}

// addEndpoint makes one as apply would, but with the smallest quota.
func (t *trial) addEndpoint(kind *target.Kind, short string, extra semp.Object) {
	attributes := target.OpenEndpoint()
	attributes[kind.QuotaAttribute()] = int64(1)
	// Or what a trial rejects would go to the Message VPN's own. This one does not exist.
	attributes["deadMsgQueue"] = t.name("nowhere")
	maps.Copy(attributes, extra)
	t.create(object{kind, t.name(short)}, attributes)
}

func (t *trial) addQueue(short string, extra semp.Object, subscriptions ...string) {
	t.addEndpoint(target.Queue, short, extra)
	for _, subscription := range subscriptions {
		t.subscribe(short, t.subscription(subscription))
	}
}

// invalidCodes are SEMP's for a request that is bad, unsupported or unreadable.
var invalidCodes = []semp.Code{11, 14, 27}

func (t *trial) subscribe(queue, subscription string) {
	if t.over() {
		return
	}
	err := t.client.Create(t.ctx, t.subscriptionsOf(queue), semp.Object{target.Subscription.IDs[0]: subscription})
	if refusal, ok := errors.AsType[*semp.Error](err); ok && slices.Contains(invalidCodes, refusal.Code) {
		t.fail("the subscription %q was refused: %v", subscription, err)
	}
	if !semp.Is(err, semp.CodeAlreadyExists) {
		t.did("add a subscription", err)
	}
}

func (t *trial) queuePath(api semp.Path, short string) semp.Path {
	return t.vpn.path(api, target.Queue, t.name(short))
}

func (t *trial) subscriptionsOf(queue string) semp.Path {
	return t.queuePath(semp.Config, queue).Join(target.Subscription.Collection)
}

func (t *trial) update(path semp.Path, attributes semp.Object) {
	if !t.over() {
		t.did("change a scratch object", t.client.Update(t.ctx, path, attributes))
	}
}

func (t *trial) get(what string, path semp.Path) semp.Object {
	if t.over() {
		return nil
	}
	attributes, err := t.client.Get(t.ctx, path)
	t.did("read "+what, err)
	return attributes
}

func (t *trial) list(what string, path semp.Path) []semp.Object {
	if t.over() {
		return nil
	}
	listed, err := t.client.List(t.ctx, path)
	t.did("list "+what, err)
	return listed
}

func (t *trial) monitor(kind *target.Kind, short string) semp.Object {
	return t.get("a scratch "+kind.Name, t.vpn.path(semp.Monitor, kind, t.name(short)))
}
