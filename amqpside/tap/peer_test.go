package tap

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	peerFrameMax   = 131072
	patience       = 30 * time.Second
	frameHeartbeat = 8
)

// peer plays RabbitMQ for one connection. It answers requests, and sends what a test tells it to.
type peer struct {
	address   string
	heartbeat uint16
	// consumers yields each consumer that has been started.
	consumers chan peerConsumer
	// headers yields each content header that the client has sent, from its flags on.
	headers chan []byte
	// stored holds the contents that basic.get takes.
	stored chan func(channel uint16) []byte

	mu     sync.Mutex
	socket net.Conn
}

type peerConsumer struct {
	channel uint16
	tag     string
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func newPeer(t testing.TB, heartbeat uint16) *peer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &peer{
		address: listener.Addr().String(), heartbeat: heartbeat,
		consumers: make(chan peerConsumer, 10), headers: make(chan []byte, 10), stored: make(chan func(uint16) []byte, 10),
	}
	go func() {
		if socket, err := listener.Accept(); err == nil {
			p.serve(socket)
		}
	}()
	return p
}

func (p *peer) dial(t testing.TB, maxMemory int64) *Conn {
	conn, err := Dial(t.Context(), Options{Nodes: []Node{{Address: p.address, Username: "u"}}, MaxMemory: maxMemory})
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// dialLibrary connects with the client library alone.
func (p *peer) dialLibrary(t testing.TB) *amqp.Channel {
	conn, err := amqp.Dial("amqp://" + p.address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	must(t, err)
	return channel
}

func (p *peer) send(frames ...[]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = p.socket.Write(slices.Concat(frames...))
}

func (p *peer) serve(socket net.Conn) {
	defer socket.Close()
	p.mu.Lock()
	p.socket = socket
	p.mu.Unlock()
	in := bufio.NewReader(socket)
	_, _ = in.Discard(len("AMQP0091"))
	p.send(method(0, 10, 10, []byte{0, 9}, long(nil), long([]byte("PLAIN")), long([]byte("en_US"))))
	for {
		start := make([]byte, frameStartSize)
		if _, err := io.ReadFull(in, start); err != nil {
			return
		}
		payload := make([]byte, binary.BigEndian.Uint32(start[3:])+1)
		if _, err := io.ReadFull(in, payload); err != nil {
			return
		}
		switch start[0] {
		case frameMethod:
			p.answer(binary.BigEndian.Uint16(start[1:]), payload)
		case frameHeader:
			p.headers <- payload[headerStartSize : len(payload)-1]
		case frameHeartbeat:
			if p.heartbeat == 0 { // the client chose the interval, and a slow test must not look like a dead broker
				go p.send(frame(frameHeartbeat, 0, nil))
			}
		}
	}
}

func (p *peer) answer(channel uint16, request []byte) {
	class, number, arguments := request[1], request[3], request[methodStartSize:]
	ok := func(arguments ...[]byte) { p.send(method(channel, class, number+1, arguments...)) }
	switch [2]byte{class, number} {
	case [2]byte{10, 11}: // connection.start-ok
		p.send(method(0, 10, 30, []byte{0, 1 << 3}, binary.BigEndian.AppendUint32(nil, peerFrameMax), binary.BigEndian.AppendUint16(nil, p.heartbeat)))
	case [2]byte{10, 40}: // connection.open
		ok(short(""))
	case [2]byte{20, 10}: // channel.open
		ok(long(nil))
	case [2]byte{10, 50}, [2]byte{20, 40}, [2]byte{60, 10}, [2]byte{85, 10}: // the two closes, basic.qos, confirm.select
		ok()
	case [2]byte{50, 10}: // queue.declare
		ok(short("q"), []byte{0, 0, 0, byte(len(p.stored))}, make([]byte, 4))
	case [2]byte{60, 20}: // basic.consume
		_, rest, _ := cutShortString(arguments[2:])
		tag, _, _ := cutShortString(rest)
		ok(short(string(tag)))
		p.consumers <- peerConsumer{channel, string(tag)}
	case [2]byte{60, 30}: // basic.cancel
		tag, _, _ := cutShortString(arguments)
		ok(short(string(tag)))
	case [2]byte{60, 70}: // basic.get
		tag := uint64(cap(p.stored) - len(p.stored))
		ok(binary.BigEndian.AppendUint64(nil, tag), []byte{0}, short("x"), short("k"), make([]byte, 4))
		p.send((<-p.stored)(channel))
	}
}

func short(text string) []byte { return append([]byte{byte(len(text))}, text...) }

func long(content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...)
}

func frame(kind byte, channel uint16, payload []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint16([]byte{kind}, channel), long(payload), []byte{frameEnd})
}

func method(channel uint16, class, number byte, arguments ...[]byte) []byte {
	return frame(frameMethod, channel, append([]byte{0, class, 0, number}, slices.Concat(arguments...)...))
}

func (c peerConsumer) deliver(tag uint64) []byte {
	return method(c.channel, 60, 60, short(c.tag), binary.BigEndian.AppendUint64(nil, tag), []byte{0}, short("x"), short("k"))
}

func content(channel uint16, properties, body []byte) []byte {
	frames := headerFrame(channel, uint64(len(body)), properties)
	for chunk := range slices.Chunk(body, peerFrameMax-frameOverhead) {
		frames = append(frames, frame(frameBody, channel, chunk)...)
	}
	return frames
}

var noProperties = []byte{0, 0}

// onlyHeader gives properties that are one header, "h", with that encoded value.
func onlyHeader(value []byte) []byte {
	return append([]byte{hasHeaders >> 8, 0}, long(append(short("h"), value...))...)
}

func (c peerConsumer) message(tag uint64, properties, body []byte) []byte {
	return append(c.deliver(tag), content(c.channel, properties, body)...)
}
