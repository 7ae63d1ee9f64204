//go:build e2e

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/testkit/sempcall"
)

const (
	megabyte      = 1 << 20
	smallestQuota = megabyte
)

// target is a sandbox, and the applications' connection to it.
type target struct {
	// ctx is the run's, and bounds every call.
	ctx     context.Context
	sandbox *sandbox.Sandbox
	conn    *goamqp.Conn
	sender  *goamqp.Sender
}

func startTarget(ctx context.Context) (*target, error) {
	s, err := sandbox.Start(sandbox.Options{})
	if err != nil {
		return nil, err
	}
	t := &target{ctx: ctx, sandbox: s}
	if err := t.connect(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return t, nil
}

func (t *target) connect() (err error) {
	t.conn, err = goamqp.Dial(t.ctx, "amqp://"+t.sandbox.AMQPAddr(), &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	if err != nil {
		return err
	}
	session, err := t.conn.NewSession(t.ctx, nil)
	if err != nil {
		return err
	}
	t.sender, err = session.NewSender(t.ctx, "", nil)
	return err
}

func (t *target) close() {
	_ = errors.Join(t.conn.Close(), t.sandbox.Close()) // Tidying up is no part of the verdict.
}

// publish reports whether the target accepted the message, which it does not while a twin is full.
func (t *target) publish(topic string, m message) (bool, error) {
	return t.send("topic://"+topic, m)
}

func (t *target) send(address string, m message) (bool, error) {
	receipt, err := t.sender.SendWithReceipt(t.ctx, &goamqp.Message{
		Header:                &goamqp.MessageHeader{Durable: true, Priority: m.priority},
		Properties:            &goamqp.MessageProperties{To: &address, MessageID: m.name()},
		ApplicationProperties: m.headers,
		Data:                  [][]byte{[]byte(m.body)},
	}, nil)
	if err != nil {
		return false, fmt.Errorf("publish on the target: %w", err)
	}
	state, err := receipt.Wait(t.ctx)
	_, accepted := state.(*goamqp.StateAccepted)
	return accepted, err
}

func (t *target) take(queue string, limit int) (messages []message, err error) {
	err = t.poll(queue, limit, func(r *goamqp.Receiver, m *goamqp.Message) error {
		messages = append(messages, message{body: string(m.GetData()), headers: m.ApplicationProperties})
		return r.AcceptMessage(t.ctx, m)
	})
	return messages, err
}

// reject reports a failed delivery. An outright rejection would delete the message, as there is no dead message queue.
func (t *target) reject(queue string, limit int) error {
	return t.poll(queue, limit, func(r *goamqp.Receiver, m *goamqp.Message) error {
		return r.ModifyMessage(t.ctx, m, &goamqp.ModifyMessageOptions{DeliveryFailed: true})
	})
}

// handler settles a message.
type handler func(*goamqp.Receiver, *goamqp.Message) error

func (t *target) poll(queue string, limit int, handle handler) error {
	// Asked first, since a receiver would create a twin that is missing.
	depth, _, err := t.inspect(queue)
	if err != nil || depth == 0 {
		return err
	}
	session, err := t.conn.NewSession(t.ctx, nil)
	if err != nil {
		return err
	}
	err = t.receive(session, queue, min(depth, limit), handle)
	return errors.Join(err, session.Close(t.ctx))
}

// receive stops early at a lull: a message that waits out a redelivery delay holds up those behind it.
func (t *target) receive(session *goamqp.Session, queue string, count int, handle handler) error {
	const lull = 250 * time.Millisecond
	// No more credit than is used, since what a closed link held counts against the delivery limit.
	receiver, err := session.NewReceiver(t.ctx, "queue://"+queue, &goamqp.ReceiverOptions{Credit: -1})
	if err != nil {
		return err
	}
	if err := receiver.IssueCredit(uint32(count)); err != nil {
		return err
	}
	for range count {
		ctx, cancel := context.WithTimeout(t.ctx, lull)
		m, err := receiver.Receive(ctx, nil)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			break
		}
		if err != nil {
			return err
		}
		if err := handle(receiver, m); err != nil {
			return err
		}
	}
	return receiver.Close(t.ctx)
}

// fill puts more in a twin than the smallest quota allows, and then sets that quota. One that is full stays so throughout.
func (t *target) fill(queue string) error {
	state, exists, err := t.monitor(queue)
	if err != nil || !exists {
		return err
	}
	if state.Data.MsgSpoolUsage < smallestQuota {
		if err := t.makeRoom(queue); err != nil {
			return err
		}
		if _, err := t.send("queue://"+queue, bulky("ballast")); err != nil {
			return err
		}
	}
	return t.shrink(queue)
}

func (t *target) shrink(queue string) error { return t.setQuota(queue, smallestQuota/megabyte) }

func (t *target) makeRoom(queue string) error { return t.setQuota(queue, 5000) }

func (t *target) setQuota(queue string, megabytes int) error {
	_, _, err := t.semp(http.MethodPatch, "config", queue, fmt.Sprintf(`{"maxMsgSpoolUsage":%d}`, megabytes))
	return err
}

func (t *target) inspect(queue string) (depth int, exists bool, err error) {
	state, exists, err := t.monitor(queue)
	return state.Collections.Msgs.Count, exists, err
}

// twinState is what SEMP's monitor API says of a twin.
type twinState struct {
	Data        struct{ MsgSpoolUsage int }
	Collections struct{ Msgs struct{ Count int } }
}

func (t *target) monitor(queue string) (state twinState, exists bool, err error) {
	body, exists, err := t.semp(http.MethodGet, "monitor", queue, "")
	if !exists {
		return state, false, err
	}
	err = json.Unmarshal(body, &state)
	return state, true, err
}

// semp makes a request about a twin.
func (t *target) semp(method, api, queue, body string) (answer []byte, exists bool, err error) {
	answer, err = sempcall.Do(t.ctx, t.sandbox.SEMPAddr(), method, "/"+api+"/msgVpns/default/queues/"+queue, body)
	if errors.Is(err, sempcall.ErrNotFound) {
		return nil, false, nil
	}
	return answer, err == nil, err
}
