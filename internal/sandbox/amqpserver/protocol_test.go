package amqpserver

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"math"
	"net"
	"strconv"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The handles of a peer's links.
const publishing, consuming = 0, 1

// peer speaks frame by frame, to do what client libraries will not.
type peer struct {
	*testing.T
	socket net.Conn
	reader *wire.Reader
	sent   uint32
}

func (p *peer) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func dial(t *testing.T, patience time.Duration) *peer {
	p := &peer{T: t}
	server := New(Options{Host: "127.0.0.1", Patience: patience, Logger: slog.New(slog.DiscardHandler)})
	b := broker.New(broker.Options{Limits: broker.Limits{Endpoints: 100, Subscriptions: 100, Bytes: 1 << 20}, Service: server})
	t.Cleanup(b.Close)
	t.Cleanup(server.Close)
	config, err := b.EnsureVPN(broker.DefaultName, broker.AnyPort)
	p.must(err)
	p.socket, err = net.Dial("tcp", "127.0.0.1:"+strconv.FormatInt(config.AMQPPort, 10))
	p.must(err)
	t.Cleanup(func() { p.must(p.socket.Close()) })
	p.must(p.socket.SetDeadline(time.Now().Add(time.Minute)))
	p.reader = wire.NewReader(p.socket)
	return p
}

func (p *peer) write(raw []byte) {
	p.Helper()
	_, err := p.socket.Write(raw)
	p.must(err)
}

// send writes all the frames at once.
func (p *peer) send(bodies ...wire.Body) {
	p.Helper()
	var buf []byte
	for _, body := range bodies {
		buf = wire.AppendFrame(buf, wire.Frame{Body: body})
	}
	p.write(buf)
}

// next reads a frame, which must be a T.
func next[T wire.Body](p *peer) T {
	p.Helper()
	frame, err := p.reader.ReadFrame()
	p.must(err)
	body, ok := frame.Body.(T)
	if !ok {
		p.Fatalf("got %T %+v, want %T", frame.Body, frame.Body, body)
	}
	return body
}

func (p *peer) greet(header string) {
	p.Helper()
	p.write([]byte(header))
	answer, err := p.reader.ReadHeader()
	if err != nil || answer != wire.AMQPHeader {
		p.Fatalf("header = %q, %v", answer, err)
	}
}

func (p *peer) open(idleTimeout time.Duration) {
	p.greet(wire.AMQPHeader)
	p.send(&wire.Open{MaxFrameSize: wire.MinFrameSize, IdleTimeout: idleTimeout})
	next[*wire.Open](p)
}

// linked returns a peer with a link to and a link from one queue.
func linked(t *testing.T, window uint32) *peer {
	p := dial(t, 0)
	p.open(0)
	queue := &wire.Terminus{Address: "q"}
	p.send(
		&wire.Begin{IncomingWindow: window},
		&wire.Attach{Name: "from", Handle: consuming, Role: wire.Receiver, Source: queue},
		&wire.Attach{Name: "to", Handle: publishing, Role: wire.Sender, Target: queue},
	)
	next[*wire.Begin](p)
	next[*wire.Attach](p)
	next[*wire.Attach](p)
	next[*wire.Flow](p)
	return p
}

// data encodes a message with a body of size bytes.
func data(size int) []byte {
	return append([]byte{0, 0x53, 0x75, 0xb0, 0, 0, byte(size >> 8), byte(size)}, bytes.Repeat([]byte("x"), size)...)
}

// delivered is a message of data as the queue gives it back.
func delivered(size int) []byte {
	addressed := "\x00Sr\xd1\x00\x00\x00\x16\x00\x00\x00\x02\xa3\x0ex-opt-jms-destQ\x00" + "\x00Ss\xd0\x00\x00\x00\t\x00\x00\x00\x03@@\xa1\x01q"
	return append([]byte(addressed), data(size)...)
}

func (p *peer) transfer(payload []byte) *wire.Transfer {
	p.sent++
	return &wire.Transfer{Handle: publishing, DeliveryID: new(p.sent - 1), Payload: payload}
}

func (p *peer) expectOutcome(first, last uint32, outcome wire.Outcome) {
	p.Helper()
	if d := next[*wire.Disposition](p); d.First != first || d.Last != last || d.Outcome != outcome || !d.Settled {
		p.Fatalf("got %+v, want outcome %#x for %d to %d", d, outcome, first, last)
	}
}

func (p *peer) expectClose(condition wire.Condition) {
	p.Helper()
	if c := next[*wire.Close](p); c.Error == nil || c.Error.Condition != condition {
		p.Fatalf("closed with %v, want %s", c.Error, condition)
	}
	p.expectEOF()
}

func (p *peer) expectEOF() {
	p.Helper()
	if _, err := p.reader.ReadFrame(); !errors.Is(err, io.EOF) {
		p.Fatalf("error = %v, want EOF", err)
	}
}

func credit(deliveryCount, linkCredit uint32) *wire.Flow {
	return &wire.Flow{IncomingWindow: 100, Handle: new(uint32(consuming)), DeliveryCount: &deliveryCount, LinkCredit: &linkCredit}
}

func TestAcceptancesShareADisposition(t *testing.T) {
	p := linked(t, 100)
	p.send(p.transfer(data(1)), p.transfer(data(1)), p.transfer(data(1)), p.transfer([]byte("junk")), p.transfer(data(1)))
	p.expectOutcome(0, 2, wire.Accepted)
	p.expectOutcome(3, 3, wire.Rejected)
	p.expectOutcome(4, 4, wire.Accepted)
}

func TestAbortedMessageVanishes(t *testing.T) {
	p := linked(t, 100)
	begun := p.transfer(data(1))
	begun.More = true
	p.send(begun, &wire.Transfer{Handle: publishing, More: true, Aborted: true}, p.transfer(data(2)))
	p.expectOutcome(1, 1, wire.Accepted)
	p.send(credit(0, 10))
	if got := next[*wire.Transfer](p).Payload; !bytes.Equal(got, delivered(2)) {
		t.Fatalf("delivered %q", got)
	}
}

func TestSessionWindowPacesFrames(t *testing.T) {
	p := linked(t, 0)
	p.send(p.transfer(data(2000)))
	p.expectOutcome(0, 0, wire.Accepted)
	shut := credit(0, 1)
	shut.IncomingWindow = 0
	p.send(shut)

	var got []byte
	for frames, more := uint32(0), true; more; frames++ {
		window := &wire.Flow{NextIncomingID: &frames, Echo: true}
		p.send(window)
		if echo := next[*wire.Flow](p); echo.NextOutgoingID != frames {
			t.Fatalf("%d frames were sent into a window of %d", echo.NextOutgoingID, frames)
		}
		window.IncomingWindow, window.Echo = 1, false
		p.send(window)
		transfer := next[*wire.Transfer](p)
		if size := len(wire.AppendFrame(nil, wire.Frame{Body: transfer})); size > wire.MinFrameSize {
			t.Fatalf("frame of %d bytes", size)
		}
		got, more = append(got, transfer.Payload...), transfer.More
	}
	if !bytes.Equal(got, delivered(2000)) {
		t.Fatalf("delivered %q", got)
	}
}

func TestCreditEchoAndDrain(t *testing.T) {
	p := linked(t, 100)
	expectState := func(deliveryCount, linkCredit uint32) {
		t.Helper()
		if f := next[*wire.Flow](p); *f.DeliveryCount != deliveryCount || *f.LinkCredit != linkCredit {
			t.Fatalf("count %d and credit %d, want %d and %d", *f.DeliveryCount, *f.LinkCredit, deliveryCount, linkCredit)
		}
	}
	p.send(p.transfer(data(1)), p.transfer(data(2)))
	p.expectOutcome(0, 1, wire.Accepted)
	p.send(credit(0, 1))
	next[*wire.Transfer](p)

	stale := credit(0, 1) // as if it had crossed the transfer
	stale.Echo = true
	p.send(stale)
	expectState(1, 0)

	drain := credit(1, 5)
	drain.Drain = true
	p.send(drain)
	next[*wire.Transfer](p)
	expectState(6, 0)

	p.send(&wire.Disposition{Role: wire.Receiver, Last: math.MaxUint32, Settled: true, Outcome: wire.Released}, credit(6, 2))
	for _, size := range []int{1, 2} {
		if got := next[*wire.Transfer](p).Payload; !bytes.HasSuffix(got, data(size)) {
			t.Fatalf("redelivered %q, want a body of %d", got, size)
		}
	}
}

func TestHeartbeats(t *testing.T) {
	p := dial(t, 0)
	p.open(20 * time.Millisecond)
	for range 3 {
		if frame, err := p.reader.ReadFrame(); err != nil || frame.Body != nil {
			t.Fatalf("got %+v, %v, want a heartbeat", frame.Body, err)
		}
	}
}

func TestAPeerThatNeverOpensIsDropped(t *testing.T) {
	dial(t, 50*time.Millisecond).expectEOF()
}

func TestOpenAsksForNoHeartbeatsAndAllowsLargeFrames(t *testing.T) {
	p := dial(t, 0)
	p.greet(wire.AMQPHeader)
	p.send(&wire.Open{MaxFrameSize: wire.MinFrameSize})
	if open := next[*wire.Open](p); open.IdleTimeout != 0 || open.MaxFrameSize != 68_157_440 {
		t.Errorf("got %+v", open)
	}
}

func TestOtherProtocolsAreToldOurs(t *testing.T) {
	p := dial(t, 0)
	p.greet("AMQP\x00\x00\x09\x01")
	p.expectEOF()
}

func TestViolationsCloseTheConnection(t *testing.T) {
	frame := func(channel uint16, body wire.Body) []byte {
		return wire.AppendFrame(nil, wire.Frame{Channel: channel, Body: body})
	}
	for name, test := range map[string]struct {
		input []byte
		want  wire.Condition
	}{
		"oversized frame":        {[]byte("\x7f\x00\x00\x00\x02\x00\x00\x00"), wire.FramingError},
		"unknown channel":        {frame(9, &wire.End{}), wire.IllegalState},
		"second open":            {frame(0, &wire.Open{}), wire.IllegalState},
		"unknown handle":         {frame(0, &wire.Detach{Handle: 9}), wire.UnattachedHandle},
		"handle in use":          {frame(0, &wire.Attach{Handle: publishing}), wire.HandleInUse},
		"no delivery id":         {frame(0, &wire.Transfer{Handle: publishing}), wire.InvalidField},
		"transfer the wrong way": {frame(0, &wire.Transfer{Handle: consuming}), wire.IllegalState},
	} {
		t.Run(name, func(t *testing.T) {
			p := linked(t, 100)
			p.write(test.input)
			p.expectClose(test.want)
		})
	}
}
