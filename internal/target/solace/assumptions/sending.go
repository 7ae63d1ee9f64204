package assumptions

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

const (
	// marker labels the last message of a trial. Its arrival shows that no more are on their way.
	marker = "marker"
	// plain is a topic of no interest. A trial subscribes to it in order to use sendAtIssue.
	plain = "plain"

	// bulk is the size of the messages that fill a queue, of which overfill are well over 1 MB.
	bulk     = 200_000
	overfill = 8
)

func labelled(label string, properties map[string]any) *topicside.Message {
	return &topicside.Message{Durable: true, Properties: properties, Body: []byte(label)}
}

func padded(label string, size int) *topicside.Message {
	return labelled(label+strings.Repeat(" ", max(size-len(label), 0)), nil)
}

func labelOf(m *topicside.Message) string { return string(bytes.TrimRight(m.Body, " ")) }

// connected reports whether the trial goes on, and has a publisher.
func (t *trial) connected() bool {
	if t.publisher == nil && !t.over() {
		var err error
		t.publisher, err = amqp10.DialPublisher(t.ctx, t.login)
		t.did("connect", err)
	}
	return !t.over()
}

func (t *trial) closePublisher() {
	if t.publisher != nil {
		t.publisher.Close()
		t.publisher = nil
	}
}

// reply is what became of a message. The zero value is that of one that was not sent.
type reply struct {
	accepted bool
	// err is set if it was sent and not accepted.
	err error
	// refusal is set if that is the broker's answer, and stalled if there was none. With
	// neither, the link or the connection ended.
	refusal *topicside.Refusal
	stalled bool
}

func (t *trial) offer(to topicside.Destination, m *topicside.Message) reply {
	if t.sentBytes+len(m.Body) > trialBytes {
		t.end(notChecked("", "it would have had to send more than %d bytes", trialBytes))
	}
	if !t.maySend(to) {
		return reply{}
	}
	started := time.Now()
	err := target.SendAndWait(t.ctx, t.publisher, to, m)
	t.transcript.addOutcome(fmt.Sprintf("send %d bytes to %s", len(m.Body), to), "accepted", err)
	r := reply{accepted: err == nil, err: err}
	r.refusal, _ = errors.AsType[*topicside.Refusal](err)
	r.stalled = err != nil && r.refusal == nil && time.Since(started) >= t.timing.answer
	if r.refusal == nil {
		t.sentBytes += len(m.Body)
	}
	if err != nil && (r.refusal == nil || r.refusal.Kind == topicside.Fatal) {
		t.closePublisher()
	}
	return r
}

// send is for a message whose acceptance is not what the trial is about.
func (t *trial) send(to topicside.Destination, m *topicside.Message) {
	t.did("send to "+to.String(), t.offer(to, m).err)
}

// publish sends a message to each topic, labelled with the topic.
func (t *trial) publish(topics ...string) {
	for _, topic := range topics {
		t.send(t.topic(topic), labelled(topic, nil))
	}
}

// sendAtIssue fails if the broker does not take this message, before and after it takes a plain one of its size.
func (t *trial) sendAtIssue(what string, to topicside.Destination, m *topicside.Message) {
	first := t.offerUnwelcome(to, m)
	if first.err == nil {
		return
	}
	t.send(t.topic(plain), padded(plain, len(m.Body)))
	if t.offerUnwelcome(to, m).accepted {
		t.did("send to "+to.String(), first.err)
	}
	t.fail("%s was not accepted: %v", what, first.err)
}

// offerUnwelcome is offer for a message that the broker may refuse. Ending the link counts
// as a refusal, if the broker does so twice. It connects anew after a refusal, so that
// only one trial depends on whether the link survives.
func (t *trial) offerUnwelcome(to topicside.Destination, m *topicside.Message) reply {
	r := t.offer(to, m)
	if r.err != nil && r.refusal == nil && !r.stalled {
		lost := r.err
		r = t.offer(to, m)
		if r.accepted {
			t.did("send to "+to.String(), lost)
		}
	}
	if r.stalled {
		t.fail("a message was neither accepted nor refused in %s", t.timing.answer)
	}
	if !r.accepted {
		t.closePublisher()
	}
	return r
}

// fill publishes until the broker refuses, or has taken well over 1 MB. It returns the
// labels of the messages that it accepted, and the last reply.
func (t *trial) fill(topic string) (accepted []string, last reply) {
	for i := range overfill {
		label := strconv.Itoa(i)
		last = t.offerUnwelcome(t.topic(topic), padded(label, bulk))
		if !last.accepted {
			break
		}
		accepted = append(accepted, label)
	}
	if held := len(accepted) * bulk; held+2*bulk < megabyte {
		t.end(notChecked(fixRoom, "a queue of 1 MB refused when it held %d bytes, so the broker's spool may be full: %v", held, last.err))
	}
	return accepted, last
}
