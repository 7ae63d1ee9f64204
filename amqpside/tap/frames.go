package tap

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"sync"
	"sync/atomic"
)

const (
	frameMethod = 1
	frameHeader = 2
	frameBody   = 3
	frameEnd    = 0xCE

	// A frame starts with its type, channel and size, and ends with frameEnd.
	frameStartSize = 7
	frameOverhead  = frameStartSize + 1
	// A method starts with its class and number.
	methodStartSize = 4
	// A content header has its class, a weight and the body's size before the properties.
	headerStartSize = 12

	classBasic   = 60
	basicReturn  = classBasic<<16 | 50
	basicDeliver = classBasic<<16 | 60
	basicGetOK   = classBasic<<16 | 71

	readBufferSize = 64 << 10
)

// frameReader stands between the socket and the client library, which closes the
// connection on many a message that RabbitMQ accepts. It takes messages out of
// the stream, and lets the other frames through.
//
// It runs on the library's reading goroutine, and never returns parts of two
// frames at once. So the library has dealt with a frame before the next is looked
// at, and a consumer has all its deliveries before a cancel or close takes effect.
type frameReader struct {
	source *bufio.Reader
	// maxContentSize guards against a size that no message has.
	maxContentSize int64
	// made is what the library reads next. After that come passing bytes of source.
	made    []byte
	passing int64
	// partial holds the message that a channel is in the middle of.
	partial map[uint16]*partialMessage
	spare   *partialMessage
	// The names of the last delivery mostly serve again.
	exchange, routingKey string

	// got is the answer to the one basic.get that is under way.
	got atomic.Pointer[rawMessage]

	mu        sync.Mutex
	consumers map[string]func(rawMessage) // by consumer tag
}

// rawMessage is a delivery whose properties and body are still encoded.
type rawMessage struct {
	delivery *Delivery
	// content is the properties, which take delivery.headerSize bytes, and then the body.
	content []byte
}

type partialMessage struct {
	rawMessage
	method uint32
	// receive is nil if nobody wants the message.
	receive func(rawMessage)
	// filled counts what has come of content. It is 0 until the header has.
	filled int
}

func newFrameReader(source io.Reader) *frameReader {
	return &frameReader{
		source:         bufio.NewReaderSize(source, readBufferSize),
		maxContentSize: math.MaxInt32, // the highest limit on RabbitMQ is 512 MiB
		partial:        map[uint16]*partialMessage{},
		consumers:      map[string]func(rawMessage){},
	}
}

// subscribe has the deliveries for a consumer tag given to receive, which must not block.
func (r *frameReader) subscribe(tag string, receive func(rawMessage)) (unsubscribe func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.consumers[tag] = receive
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.consumers, tag)
	}
}

func (r *frameReader) Read(p []byte) (int, error) {
	for len(r.made) == 0 && r.passing == 0 {
		if err := r.nextFrame(); err != nil {
			return 0, err
		}
	}
	if len(r.made) > 0 {
		n := copy(p, r.made)
		r.made = r.made[n:]
		return n, nil
	}
	n, err := r.source.Read(p[:min(int64(len(p)), r.passing)])
	r.passing -= int64(n)
	return n, err
}

// nextFrame takes a frame, or marks it for passing on.
func (r *frameReader) nextFrame() error {
	start, err := r.source.Peek(frameStartSize)
	if err != nil {
		return err
	}
	kind, channel, size := start[0], binary.BigEndian.Uint16(start[1:]), int64(binary.BigEndian.Uint32(start[3:]))
	if kind == frameMethod && size >= methodStartSize {
		return r.readMethod(channel, size)
	}
	m := r.partial[channel]
	switch {
	case m != nil && kind == frameHeader:
		return r.readHeader(channel, m, size)
	case m != nil && kind == frameBody:
		return r.readBody(channel, m, size)
	default:
		r.passing = size + frameOverhead
		return nil
	}
}

func (r *frameReader) readMethod(channel uint16, size int64) error {
	start, err := r.source.Peek(frameStartSize + methodStartSize)
	if err != nil {
		return err
	}
	delete(r.partial, channel) // a method, such as a close, cuts a message short
	method := binary.BigEndian.Uint32(start[frameStartSize:])
	if method != basicDeliver {
		r.passing = size + frameOverhead
	}
	if method != basicDeliver && method != basicGetOK && method != basicReturn {
		return nil
	}

	frame, err := r.source.Peek(int(min(size+frameOverhead, readBufferSize+1)))
	if err != nil {
		return err
	}
	m := r.begin(channel, method)
	if method == basicReturn {
		return nil
	}
	if err := r.readAddress(m, frame[frameStartSize+methodStartSize:len(frame)-1]); err != nil {
		return err
	}
	if method == basicGetOK {
		return nil
	}
	r.skip(len(frame) - 1)
	return r.readEnd()
}

func (r *frameReader) begin(channel uint16, method uint32) *partialMessage {
	m := r.spare
	if m == nil {
		m = new(partialMessage)
	}
	r.spare = nil
	m.method = method
	r.partial[channel] = m
	return m
}

// readAddress reads the arguments of a basic.deliver or a basic.get-ok.
func (r *frameReader) readAddress(m *partialMessage, arguments []byte) error {
	if m.method == basicDeliver {
		tag, rest, _ := cutShortString(arguments)
		arguments = rest
		r.mu.Lock()
		m.receive = r.consumers[string(tag)]
		r.mu.Unlock()
	}
	const tagAndFlagSize = 9
	if len(arguments) < tagAndFlagSize {
		return errMalformed
	}
	exchange, rest, _ := cutShortString(arguments[tagAndFlagSize:])
	routingKey, _, whole := cutShortString(rest)
	if !whole {
		return errMalformed
	}
	if string(exchange) != r.exchange {
		r.exchange = string(exchange)
	}
	if string(routingKey) != r.routingKey {
		r.routingKey = string(routingKey)
	}
	m.delivery = &Delivery{Tag: binary.BigEndian.Uint64(arguments), Redelivered: arguments[8]&1 != 0}
	m.delivery.Exchange, m.delivery.RoutingKey = r.exchange, r.routingKey
	return nil
}

func cutShortString(encoded []byte) (text, rest []byte, whole bool) {
	if len(encoded) == 0 || int(encoded[0]) >= len(encoded) {
		return nil, nil, false
	}
	end := 1 + int(encoded[0])
	return encoded[1:end], encoded[end:], true
}

// readHeader ignores the agreed frame size, as RabbitMQ does when it has added headers.
func (r *frameReader) readHeader(channel uint16, m *partialMessage, size int64) error {
	headerSize := size - headerStartSize
	if m.filled > 0 || headerSize <= 0 || headerSize > r.maxContentSize {
		return errMalformed
	}
	start, err := r.source.Peek(frameStartSize + headerStartSize)
	if err != nil {
		return err
	}
	bodySize := binary.BigEndian.Uint64(start[len(start)-8:])
	if bodySize > uint64(r.maxContentSize-headerSize) {
		return errMalformed
	}
	r.skip(len(start))
	if m.method == basicReturn {
		return r.passReturn(channel, int(headerSize), bodySize)
	}
	m.delivery.headerSize = int(headerSize)
	m.content = make([]byte, headerSize+int64(bodySize))
	return r.fill(channel, m, int(headerSize))
}

// passReturn gives the library a returned message without its table of headers.
func (r *frameReader) passReturn(channel uint16, headerSize int, bodySize uint64) error {
	properties := make([]byte, headerSize)
	if _, err := io.ReadFull(r.source, properties); err != nil {
		return err
	}
	properties, err := withoutHeaders(properties)
	if err != nil {
		return err
	}
	r.made = headerFrame(channel, bodySize, properties)
	delete(r.partial, channel)
	return r.readEnd()
}

func (r *frameReader) readBody(channel uint16, m *partialMessage, size int64) error {
	if m.filled == 0 || size > int64(len(m.content)-m.filled) {
		return errMalformed
	}
	r.skip(frameStartSize)
	return r.fill(channel, m, int(size))
}

// fill reads the rest of a frame into a message, and hands that over if it is then whole.
func (r *frameReader) fill(channel uint16, m *partialMessage, size int) error {
	if _, err := io.ReadFull(r.source, m.content[m.filled:m.filled+size]); err != nil {
		return err
	}
	if err := r.readEnd(); err != nil {
		return err
	}
	m.filled += size
	if m.filled < len(m.content) {
		return nil
	}
	if m.method == basicGetOK {
		r.got.Store(&rawMessage{m.delivery, m.content})
		r.made = headerFrame(channel, 0, []byte{0, 0}) // the library waits for some message
	} else if m.receive != nil {
		m.receive(m.rawMessage)
	}
	delete(r.partial, channel)
	*m = partialMessage{}
	r.spare = m
	return nil
}

// skip drops bytes that have been peeked at, which cannot fail.
func (r *frameReader) skip(n int) { _, _ = r.source.Discard(n) }

func (r *frameReader) readEnd() error {
	end, err := r.source.ReadByte()
	if err == nil && end != frameEnd {
		return errMalformed
	}
	return err
}

func headerFrame(channel uint16, bodySize uint64, properties []byte) []byte {
	frame := binary.BigEndian.AppendUint16([]byte{frameHeader}, channel)
	frame = binary.BigEndian.AppendUint32(frame, uint32(headerStartSize+len(properties)))
	frame = append(frame, 0, classBasic, 0, 0)
	frame = binary.BigEndian.AppendUint64(frame, bodySize)
	frame = append(frame, properties...)
	return append(frame, frameEnd)
}
