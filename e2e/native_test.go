//go:build e2e

package e2e

import (
	"context"
	"testing"

	goamqp "github.com/Azure/go-amqp"
)

// These send and receive over AMQP 1.0 with a plain client, as applications on the target do.

// dialAMQP10 connects until the test ends.
func dialAMQP10(t testing.TB, address string, options goamqp.ConnOptions) (*goamqp.Conn, *goamqp.Session, error) {
	conn, err := goamqp.Dial(t.Context(), "amqp://"+address, &options)
	if err != nil {
		return nil, nil, err
	}
	t.Cleanup(func() { _ = conn.Close() }) // it may be closed already
	session, err := conn.NewSession(t.Context(), nil)
	return conn, session, err
}

func (w *world) nativeSession() (*goamqp.Conn, *goamqp.Session) {
	w.t.Helper()
	login := goamqp.SASLTypeAnonymous()
	if w.targetUser != "" {
		login = goamqp.SASLTypePlain(w.targetUser, "any")
	}
	conn, session, err := dialAMQP10(w.t, w.sandbox.AMQPAddr(), goamqp.ConnOptions{SASLType: login})
	check(w.t, err)
	return conn, session
}

// sendNatively publishes on the target over a link with an address, as most applications do.
func (w *world) sendNatively(address string, messages ...*goamqp.Message) {
	w.t.Helper()
	conn, session := w.nativeSession()
	defer conn.Close()
	sendAll(w.t, session, address, messages)
}

func sendAll(t testing.TB, session *goamqp.Session, address string, messages []*goamqp.Message) {
	t.Helper()
	sender, err := session.NewSender(t.Context(), address, nil)
	check(t, err)
	for _, m := range messages {
		check(t, sender.Send(t.Context(), m, nil))
	}
}

func (w *world) receive(broker, address string, count int, options goamqp.ReceiverOptions) []*goamqp.Message {
	w.t.Helper()
	conn, session, err := dialAMQP10(w.t, broker, goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	check(w.t, err)
	defer conn.Close()
	options.Credit = 500
	receiver, err := session.NewReceiver(w.t.Context(), address, &options)
	check(w.t, err)
	messages := accept(w.t, receiver, count)
	check(w.t, session.Close(w.t.Context()))
	return messages
}

// accept waits for the next count messages, and accepts them.
func accept(t testing.TB, receiver *goamqp.Receiver, count int) []*goamqp.Message {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	messages := make([]*goamqp.Message, count)
	for i := range messages {
		m, err := receiver.Receive(ctx, nil)
		check(t, err)
		check(t, receiver.AcceptMessage(ctx, m))
		messages[i] = m
	}
	return messages
}

func native(body string, properties map[string]any) *goamqp.Message {
	return &goamqp.Message{Data: [][]byte{[]byte(body)}, ApplicationProperties: properties}
}

// sentTo gives a delivery's destination with the prefix that its annotation stands for.
func sentTo(m *goamqp.Message) string {
	return map[any]string{int8(0): "queue://", int8(1): "topic://"}[m.Annotations["x-opt-jms-dest"]] + *m.Properties.To
}

func twinBodies(messages []*goamqp.Message) []string {
	var all []string
	for _, m := range messages {
		all = append(all, string(m.GetData()))
	}
	return all
}
