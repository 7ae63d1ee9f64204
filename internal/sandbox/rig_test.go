package sandbox_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"go.uber.org/goleak"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	vpnPath     = "config/msgVpns/default"
	monitorPath = "monitor/msgVpns/default"
)

// attrs is a SEMP object.
type attrs map[string]any

// rig is a sandbox with a client for each of its protocols.
type rig struct {
	testing.TB
	ctx     context.Context
	box     *sandbox.Sandbox
	log     *lastLine
	http    *http.Client
	session *amqp.Session
	relay   *amqp.Sender
}

func start(t testing.TB, opts sandbox.Options) *rig {
	t.Helper()
	log := new(lastLine)
	opts.Logger = slog.New(slog.NewTextHandler(log, nil))
	box, err := sandbox.Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	r := &rig{TB: t, ctx: ctx, box: box, log: log, http: &http.Client{Transport: &http.Transport{}}}
	t.Cleanup(func() {
		cancel()
		r.http.CloseIdleConnections()
		r.must(box.Close())
	})
	r.connect(box.AMQPAddr(), amqp.SASLTypePlain("anyone", "anything"))
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func (r *rig) fails(err error, text string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		r.Fatalf("error = %v, want one with %q", err, text)
	}
}

// refused checks that a publish was rejected in the bare form, and for the cause that the log gives.
func (r *rig) refused(err error, cause string) {
	r.Helper()
	rejection, _ := errors.AsType[*amqp.Error](err)
	if rejection == nil || rejection.Condition != amqp.ErrCondNotAllowed || rejection.Description != "SMF AD ack response error" || len(rejection.Info) > 0 {
		r.Fatalf("error = %v, want a bare refusal", err)
	}
	if logged := *r.log.refusal.Load(); !strings.Contains(logged, cause) {
		r.Fatalf("the log says %q, want the cause %q", logged, cause)
	}
}

// lastLine keeps the last line of a log that tells of a refusal.
type lastLine struct{ refusal atomic.Pointer[string] }

func (l *lastLine) Write(p []byte) (int, error) {
	if line := string(p); strings.Contains(line, "refused a message") {
		l.refusal.Store(&line)
	}
	return len(p), nil
}

// eventually polls, for state that no client is told about.
func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	poll := time.NewTicker(2 * time.Millisecond)
	defer poll.Stop()
	for !holds() {
		select {
		case <-poll.C:
		case <-r.ctx.Done():
			r.Fatalf("timed out waiting until %s", what)
		}
	}
}

func (r *rig) dial(addr string, sasl amqp.SASLType) (*amqp.Conn, error) {
	conn, err := amqp.Dial(r.ctx, "amqp://"+addr, &amqp.ConnOptions{SASLType: sasl})
	if err == nil {
		r.Cleanup(func() { _ = conn.Close() }) // some tests end it with an error
	}
	return conn, err
}

// connect replaces the rig's session and relay with ones on a new connection.
func (r *rig) connect(addr string, sasl amqp.SASLType) *amqp.Conn {
	r.Helper()
	conn, err := r.dial(addr, sasl)
	r.must(err)
	r.session, err = conn.NewSession(r.ctx, nil)
	r.must(err)
	r.relay = r.sender("", nil)
	return conn
}

func (r *rig) sender(address string, opts *amqp.SenderOptions) *amqp.Sender {
	r.Helper()
	sender, err := r.session.NewSender(r.ctx, address, opts)
	r.must(err)
	return sender
}

func (r *rig) receiver(address string, opts *amqp.ReceiverOptions) *amqp.Receiver {
	r.Helper()
	if opts == nil {
		opts = &amqp.ReceiverOptions{Credit: 100}
	}
	receiver, err := r.session.NewReceiver(r.ctx, address, opts)
	r.must(err)
	return receiver
}

func (r *rig) bindFails(address string, opts *amqp.ReceiverOptions, text string) {
	r.Helper()
	_, err := r.session.NewReceiver(r.ctx, address, opts)
	r.fails(err, text)
}

func message(to, body string) *amqp.Message {
	return &amqp.Message{Properties: &amqp.MessageProperties{To: &to}, Data: [][]byte{[]byte(body)}}
}

// outcome returns nil only if the message was accepted.
func (r *rig) outcome(receipt amqp.SendReceipt, err error) error {
	if err != nil {
		return err
	}
	state, err := receipt.Wait(r.ctx)
	switch state := state.(type) {
	case *amqp.StateAccepted:
		return nil
	case *amqp.StateRejected:
		return state.Error
	default:
		return errors.Join(err, fmt.Errorf("delivery state %v", state))
	}
}

func (r *rig) send(sender *amqp.Sender, m *amqp.Message) error {
	return r.outcome(sender.SendWithReceipt(r.ctx, m, nil))
}

func (r *rig) try(to, body string) error { return r.send(r.relay, message(to, body)) }

func (r *rig) publish(to string, bodies ...string) {
	r.Helper()
	for _, body := range bodies {
		r.must(r.try(to, body))
	}
}

// expect receives the given bodies in order, and leaves them unsettled.
func (r *rig) expect(receiver *amqp.Receiver, bodies ...string) (messages []*amqp.Message) {
	r.Helper()
	for _, body := range bodies {
		m, err := receiver.Receive(r.ctx, nil)
		r.must(err)
		r.equal("body", string(m.GetData()), body)
		messages = append(messages, m)
	}
	return messages
}

type reply struct {
	Data, Collections json.RawMessage
	Meta              struct {
		ResponseCode, Count int
		Error               struct{ Code int }
		Paging              struct{ CursorQuery, NextPageURI string }
	}
}

// semp sends a request to a path under /SEMP/v2/, or to a whole URL.
func (r *rig) semp(method, path string, body any) (answer reply) {
	r.Helper()
	content, err := json.Marshal(body)
	r.must(err)
	if !strings.HasPrefix(path, "http:") {
		path = "http://" + r.box.SEMPAddr() + "/SEMP/v2/" + path
	}
	request, err := http.NewRequestWithContext(r.ctx, method, path, bytes.NewReader(content))
	r.must(err)
	request.SetBasicAuth("any", "thing")
	response, err := r.http.Do(request)
	r.must(err)
	r.must(errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close()))
	r.equal("meta.responseCode", answer.Meta.ResponseCode, response.StatusCode)
	return answer
}

func (r *rig) ok(method, path string, body any) reply {
	r.Helper()
	answer := r.semp(method, path, body)
	r.equal(method+" "+path+": error code", answer.Meta.Error.Code, 0)
	return answer
}

func parse[T any](r *rig, raw json.RawMessage) (value T) {
	r.Helper()
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	r.must(decoder.Decode(&value))
	return value
}

func (r *rig) get(path string) attrs {
	r.Helper()
	return parse[attrs](r, r.ok("GET", path, nil).Data)
}

// queue creates a queue that works, unless settings says otherwise.
func (r *rig) queue(name string, settings attrs, subscriptions ...string) {
	r.Helper()
	all := attrs{"queueName": name, "ingressEnabled": true, "egressEnabled": true, "permission": "consume"}
	maps.Copy(all, settings)
	r.ok("POST", vpnPath+"/queues", all)
	for _, topic := range subscriptions {
		r.ok("POST", vpnPath+"/queues/"+url.PathEscape(name)+"/subscriptions", attrs{"subscriptionTopic": topic})
	}
}

func (r *rig) depth(queue string) int {
	r.Helper()
	answer := r.ok("GET", monitorPath+"/queues/"+url.PathEscape(queue), nil)
	return parse[struct{ Msgs struct{ Count int } }](r, answer.Collections).Msgs.Count
}

func (r *rig) depths(queues ...string) (depths []int) {
	r.Helper()
	for _, queue := range queues {
		depths = append(depths, r.depth(queue))
	}
	return depths
}

func (r *rig) awaitDepth(queue string, want int) {
	r.Helper()
	r.eventually(fmt.Sprintf("%s holds %d", queue, want), func() bool { return r.depth(queue) == want })
}
