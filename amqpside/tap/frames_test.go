package tap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

func randomValue(r *rand.Rand, depth int) any {
	text := strings.Repeat("\xffé", r.IntN(4)*r.IntN(80))
	n := r.Uint64()
	values := []any{
		nil, n%2 == 0, int8(n), uint8(n), int16(n), uint16(n), int32(n), uint32(n), int64(n), r.Float32(), r.NormFloat64(),
		amqpside.Decimal{Scale: uint8(n), Value: int32(n)}, time.Unix(int64(int32(n)), 0), text, []byte(text),
	}
	switch choice := r.IntN(len(values) + depth); {
	case choice < len(values):
		return values[choice]
	case choice%2 == 0:
		return randomTable(r, depth-1)
	default:
		return []any{randomValue(r, depth-1), randomValue(r, depth-1)}
	}
}

func randomTable(r *rand.Rand, depth int) amqpside.Table {
	table := amqpside.Table{}
	for i := range r.IntN(6) {
		table[strings.Repeat("k", i)] = randomValue(r, depth)
	}
	return table
}

func randomMessage(r *rand.Rand) *amqpside.Message {
	m := &amqpside.Message{Body: make([]byte, r.IntN(3)*r.IntN(peerFrameMax))}
	for i := range m.Body {
		m.Body[i] = byte(i / 7)
	}
	for name, field := range textFields(m) {
		*field = name[:r.IntN(2)*len(name)]
	}
	m.Exchange, m.RoutingKey, m.DeliveryMode, m.Priority = "x", "k", uint8(r.IntN(3)), uint8(r.IntN(3))
	if r.IntN(2) == 0 {
		m.Timestamp = time.Unix(r.Int64N(1<<40), 0)
	}
	if table := randomTable(r, 5); len(table) > 0 {
		m.Headers = table
	}
	return m
}

func TestOrdinaryMessagesAreReadAsTheLibraryReadsThem(t *testing.T) {
	theirs, ours := newPeer(t, 0), newPeer(t, 0)
	library := theirs.dialLibrary(t)
	reference, err := library.Consume("q", "", false, false, false, false, nil)
	must(t, err)
	consumer, err := ours.dial(t, 0).Consume(t.Context(), "q", 1)
	must(t, err)
	toLibrary, toUs := await(t, theirs.consumers), await(t, ours.consumers)

	r := rand.New(rand.NewPCG(1, 2))
	for tag := range uint64(500) {
		sent := randomMessage(r)
		sent.ClusterID = "" // the library cannot write one
		bare := toPublishing(sent)
		bare.Body = nil
		must(t, library.Publish("", "", false, false, bare))
		properties := await(t, theirs.headers)
		if got, want := headerFrameSize(sent), frameOverhead+headerStartSize+len(properties); got != want {
			t.Fatalf("the size of the header was put at %d, and is %d", got, want)
		}
		theirs.send(toLibrary.message(tag, properties, sent.Body))
		ours.send(toUs.message(tag, properties, sent.Body))
		got, want := await(t, consumer.Deliveries()), await(t, reference)
		if got.Tag != tag || !reflect.DeepEqual(&got.Message, sent) {
			t.Fatalf("got %+v, %+v, want %+v, %+v", got.Properties, got.Headers, sent.Properties, sent.Headers)
		}
		if len(want.Headers) > 0 && !reflect.DeepEqual(toWireTable(got.Headers), want.Headers) {
			t.Fatalf("got %#v, and the library %#v", got.Headers, want.Headers)
		}
	}
}

// nestedArrays encodes so many arrays, each in the one before.
func nestedArrays(depth int) (encoded []byte) {
	for level := range depth {
		encoded = binary.BigEndian.AppendUint32(append(encoded, 'A'), uint32(5*(depth-level-1)))
	}
	return encoded
}

func depthOf(value any) (depth int, innermost any) {
	for {
		array, _ := value.([]any)
		if len(array) == 0 {
			return depth, value
		}
		depth, value = depth+1, array[0]
	}
}

func TestWhatTheLibraryRefusesIsDeliveredFetchedAndReturned(t *testing.T) {
	for name, c := range map[string]struct {
		encoded []byte
		isWhole func(any) bool
	}{
		"over frame_max": {append([]byte{'S'}, long(make([]byte, 3*peerFrameMax))...), func(v any) bool { return len(v.(string)) == 3*peerFrameMax }},
		"wide":           {append([]byte{'A'}, long(bytes.Repeat([]byte{'V'}, 9000))...), func(v any) bool { return len(v.([]any)) == 9000 }},
		"type L":         {[]byte("L\xff\xff\xff\xff\xff\xff\xff\xfe"), func(v any) bool { return v == int64(-2) }},
		"deep": {nestedArrays(26_001), func(v any) bool {
			depth, _ := depthOf(v)
			return depth == 26_000
		}},
		"too deep for a stack": {nestedArrays(2 * maxDepth), func(v any) bool {
			depth, innermost := depthOf(v)
			return depth == maxDepth && bytes.Equal(innermost.([]byte), nestedArrays(maxDepth-1))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p, properties, body := newPeer(t, 0), onlyHeader(c.encoded), []byte("body")
			conn := p.dial(t, 0)
			consumer, err := conn.Consume(t.Context(), "q", 1)
			must(t, err)
			to := await(t, p.consumers)
			p.send(to.message(1, properties, body))
			delivered := await(t, consumer.Deliveries())

			p.stored <- func(channel uint16) []byte { return content(channel, properties, body) }
			cursor, err := conn.Browse(t.Context(), "q")
			must(t, err)
			fetched, err := cursor.Next(t.Context())
			must(t, err)
			parked, err := OpenEnvelope((&Envelope{Message: fetched.Message}).Seal("parked"))
			must(t, err)
			for _, m := range []amqpside.Message{delivered.Message, fetched.Message, parked.Message} {
				if !c.isWhole(m.Headers["h"]) || !bytes.Equal(m.Body, body) || m.RoutingKey != "k" {
					t.Error("it is not whole")
				}
			}

			returns := consumer.channel.NotifyReturn(make(chan amqp.Return, 1))
			withID := slices.Concat([]byte{hasHeaders >> 8, hasMessageID}, properties[2:], short("id"))
			p.send(method(to.channel, 60, 50, []byte{1, 56}, short("NO_ROUTE"), short("x"), short("k")), content(to.channel, withID, body))
			if got := await(t, returns); got.MessageId != "id" || !bytes.Equal(got.Body, body) {
				t.Errorf("returned %+v", got)
			}
		})
	}
}

// rest returns the bodies that come until the consumer ends.
func rest(t *testing.T, c *Consumer) (bodies []string) {
	for d := await(t, c.Deliveries()); d != nil; d = await(t, c.Deliveries()) {
		bodies = append(bodies, string(d.Body))
		_ = c.Ack(t.Context(), d.Tag) // the channel may be closed
	}
	return bodies
}

func TestDeliveriesComeBeforeWhatEndsTheConsumer(t *testing.T) {
	cancel := func(c peerConsumer) []byte { return method(c.channel, 60, 30, short(c.tag), []byte{1}) }
	closeChannel := func(c peerConsumer) []byte {
		return method(c.channel, 20, 40, []byte{1, 150}, short("PRECONDITION_FAILED - timeout"), make([]byte, 4))
	}
	for name, c := range map[string]struct {
		maxMemory int64
		end       func(peerConsumer) []byte
		want      error
	}{
		"cancel":              {0, cancel, ErrCancelled},
		"cancel, on disk":     {1, cancel, ErrCancelled},
		"close":               {0, closeChannel, ErrPrecondition},
		"close, in a message": {0, func(c peerConsumer) []byte { return append(c.deliver(4), closeChannel(c)...) }, ErrPrecondition},
		"malformed":           {0, func(c peerConsumer) []byte { return c.message(4, onlyHeader([]byte("?")), nil) }, errMalformed},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPeer(t, 0)
			consumer, err := p.dial(t, c.maxMemory).Consume(t.Context(), "q", 10)
			must(t, err)
			to := await(t, p.consumers)
			p.send(to.message(1, noProperties, []byte("1")), to.message(2, noProperties, nil), to.message(3, noProperties, []byte("3")), c.end(to))
			if got := rest(t, consumer); !slices.Equal(got, []string{"1", "", "3"}) || !errors.Is(consumer.Err(), c.want) {
				t.Errorf("got %q, and then %v", got, consumer.Err())
			}
		})
	}
}

func TestAReusedChannelNumberGetsNothingOfItsLastUser(t *testing.T) {
	p := newPeer(t, 0)
	conn := p.dial(t, 0)
	last := map[uint16]peerConsumer{}
	for i := range 20 { // the peer allows 8 channels
		consumer, err := conn.Consume(t.Context(), "q", 10)
		must(t, err)
		to := await(t, p.consumers)
		if earlier, reused := last[to.channel]; reused {
			p.send(earlier.message(9, noProperties, []byte("stale")))
		}
		last[to.channel] = to
		p.send(to.message(1, noProperties, []byte(strconv.Itoa(i))), to.deliver(2))
		if got := string(await(t, consumer.Deliveries()).Body); got != strconv.Itoa(i) {
			t.Fatalf("consumer %d got %q", i, got)
		}
		must(t, consumer.Close(t.Context()))
		if got := rest(t, consumer); got != nil {
			t.Fatalf("consumer %d also got %q", i, got)
		}
	}
}

func TestDeliveriesKeepAConnectionAliveAndSilenceEndsIt(t *testing.T) {
	p := newPeer(t, 1) // it sends no heartbeats, though
	consumer, err := p.dial(t, 0).Consume(t.Context(), "q", 1)
	must(t, err)
	to := await(t, p.consumers)
	pace := time.Tick(100 * time.Millisecond)
	for tag := range uint64(20) {
		<-pace
		p.send(to.message(tag, noProperties, nil))
		if await(t, consumer.Deliveries()) == nil {
			t.Fatal(consumer.Err())
		}
	}
	if got := rest(t, consumer); got != nil || !strings.Contains(consumer.Err().Error(), "timeout") {
		t.Errorf("got %q, and then %v", got, consumer.Err())
	}
}

func TestFramesOfChannelsMayInterleaveAndComeInPieces(t *testing.T) {
	one, two := peerConsumer{1, "one"}, peerConsumer{2, "two"}
	heartbeat, ack := frame(frameHeartbeat, 0, nil), method(3, 60, 80, make([]byte, 9))
	stream := slices.Concat(
		one.deliver(1), two.deliver(1), headerFrame(2, 2, noProperties), heartbeat, headerFrame(1, 2, noProperties),
		frame(frameBody, 1, []byte("a")), frame(frameBody, 2, []byte("xy")), ack, frame(frameBody, 1, []byte("b")),
	)
	reader := newFrameReader(iotest.OneByteReader(bytes.NewReader(stream)))
	var got []string
	for _, tag := range []string{"one", "two"} {
		reader.subscribe(tag, func(m rawMessage) { got = append(got, tag+string(m.content[len(noProperties):])) })
	}
	passed, err := io.ReadAll(reader)
	must(t, err)
	if !slices.Equal(got, []string{"twoxy", "oneab"}) || !bytes.Equal(passed, slices.Concat(heartbeat, ack)) {
		t.Errorf("delivered %q, and passed on %q", got, passed)
	}
}

func FuzzProperties(f *testing.F) {
	f.Add(onlyHeader(nestedArrays(40)))
	f.Add(onlyHeader(append([]byte{'F'}, long([]byte("\x01aL12345678\x01bD12345\x01\xffx\x00\x00\x00\x01y\x00f1234"))...)))
	f.Add(slices.Concat([]byte{0xff, 0xf8}, short("a"), short("b"), long(nil), []byte{2, 9}, bytes.Repeat(short("1234567"), 8)))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var m, bare amqpside.Message
		if decodeProperties(encoded, &m) != nil {
			return
		}
		parked, err := OpenEnvelope((&Envelope{Message: m}).Seal("parked"))
		must(t, err)
		if amqpside.MarshalValue(parked.Message.Headers) != amqpside.MarshalValue(m.Headers) {
			t.Error("parking changed the headers")
		}
		if headerFrameSize(&m) > frameOverhead+headerStartSize+len(encoded) {
			t.Error("it is said to have grown")
		}
		shorter, err := withoutHeaders(slices.Clone(encoded))
		must(t, err)
		must(t, decodeProperties(shorter, &bare))
		if bare.Headers != nil || bare.Properties != m.Properties {
			t.Errorf("without headers it is %+v", bare)
		}
	})
}

func FuzzFrames(f *testing.F) {
	to := peerConsumer{1, "c"}
	f.Add(slices.Concat(to.message(1, onlyHeader([]byte("V")), []byte("body")), frame(frameHeartbeat, 0, nil)))
	f.Add(append(method(1, 60, 50, []byte{1, 56}, short(""), short(""), short("")), content(1, onlyHeader([]byte("V")), []byte("b"))...))
	f.Add(append(method(1, 60, 71, make([]byte, 15)), content(1, noProperties, []byte("b"))...))
	f.Fuzz(func(_ *testing.T, stream []byte) {
		reader := newFrameReader(bytes.NewReader(stream))
		reader.maxContentSize = 1 << 16
		reader.subscribe(to.tag, func(m rawMessage) { _ = m.delivery.decode(m.content) })
		_, _ = io.Copy(io.Discard, reader)
	})
}

func BenchmarkConsume(b *testing.B) {
	const window = 250
	p := newPeer(b, 0)
	consumer, err := p.dial(b, 256<<20).Consume(b.Context(), "q", window)
	must(b, err)
	to := await(b, p.consumers)
	table := slices.Concat(short("region"), []byte{'S'}, long([]byte("eu")), short("n"), []byte("I1234"))
	properties := slices.Concat([]byte{(hasContentType | hasHeaders | hasDeliveryMode) >> 8, hasMessageID}, short("text/plain"), long(table), []byte{2}, short("id"))
	var batch []byte
	for tag := range uint64(window) {
		batch = append(batch, to.message(tag, properties, make([]byte, 1024))...)
	}
	b.ReportAllocs()
	for i := 0; i < b.N; i += window {
		_, _ = p.socket.Write(batch)
		for range window {
			<-consumer.Deliveries()
		}
		must(b, consumer.AckThrough(b.Context(), window))
	}
}
