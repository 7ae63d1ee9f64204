package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
)

// The eight bytes that open each layer of a connection.
const (
	AMQPHeader = "AMQP\x00\x01\x00\x00"
	SASLHeader = "AMQP\x03\x01\x00\x00"
)

const (
	// MinFrameSize is the frame size that every peer must accept.
	MinFrameSize = 512
	// MaxFrameSize is the largest frame a Reader accepts, as on record for Solace 10.4.
	MaxFrameSize = 68_157_440
	// BufferSize is the largest frame that a Reader need not allocate for.
	BufferSize = 128 << 10
	// TransferOverhead is the most that a frame adds to its payload, given a
	// delivery tag of legal length.
	TransferOverhead = 96

	frameHeaderSize = 8
	frameTypeAMQP   = 0
	frameTypeSASL   = 1
)

// Body is what a frame says: a pointer to one of this package's performatives.
type Body interface {
	appendTo(buf []byte) []byte
}

// Frame is one unit of a connection. A nil Body is a heartbeat.
type Frame struct {
	Channel uint16
	Body    Body
}

// AppendFrame appends the encoding of f to buf.
func AppendFrame(buf []byte, f Frame) []byte {
	frameType := byte(frameTypeAMQP)
	switch f.Body.(type) {
	case *SASLMechanisms, *SASLInit, *SASLOutcome:
		frameType = frameTypeSASL
	}
	start := len(buf)
	buf = append(buf, 0, 0, 0, 0, frameHeaderSize/4, frameType, byte(f.Channel>>8), byte(f.Channel))
	if f.Body != nil {
		buf = f.Body.appendTo(buf)
	}
	binary.BigEndian.PutUint32(buf[start:], uint32(len(buf)-start))
	return buf
}

// Reader reads frames from a stream through a buffer of fixed size.
type Reader struct {
	buf *bufio.Reader
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader {
	return &Reader{buf: bufio.NewReaderSize(r, BufferSize)}
}

// ReadHeader reads a protocol header, such as AMQPHeader.
func (r *Reader) ReadHeader() (string, error) {
	header, err := r.take(len(AMQPHeader))
	return string(header), err
}

// ReadFrame reads the next frame. Byte slices in it last until the next read.
func (r *Reader) ReadFrame() (Frame, error) {
	prefix, err := r.buf.Peek(4)
	if err != nil {
		return Frame{}, err
	}
	size := binary.BigEndian.Uint32(prefix)
	if size < frameHeaderSize || size > MaxFrameSize {
		return Frame{}, malformed("frame of %d bytes", size)
	}
	encoded, err := r.take(int(size))
	if err != nil {
		return Frame{}, err
	}
	return decodeFrame(encoded)
}

// HasFrame reports whether ReadFrame can return without waiting for the stream.
func (r *Reader) HasFrame() bool {
	if r.buf.Buffered() < frameHeaderSize {
		return false
	}
	prefix, err := r.buf.Peek(4)
	return err == nil && binary.BigEndian.Uint32(prefix) <= uint32(r.buf.Buffered())
}

func (r *Reader) take(n int) ([]byte, error) {
	if n > BufferSize {
		var large bytes.Buffer // grows with what really comes, not on the word of n
		_, err := io.CopyN(&large, r.buf, int64(n))
		return large.Bytes(), err
	}
	b, err := r.buf.Peek(n)
	if err != nil {
		return nil, err
	}
	_, err = r.buf.Discard(n)
	return b, err
}

func decodeFrame(b []byte) (Frame, error) {
	offset, frameType := 4*int(b[4]), b[5]
	if offset < frameHeaderSize || offset > len(b) || frameType > frameTypeSASL {
		return Frame{}, malformed("frame of type %d with its body at %d", frameType, offset)
	}
	frame := Frame{Channel: binary.BigEndian.Uint16(b[6:])}
	if offset == len(b) {
		return frame, nil
	}
	v, payload, err := cut(b[offset:])
	if err != nil {
		return Frame{}, err
	}
	f := openCompound(v, &err)
	frame.Body = decodeBody(v.descriptor, &f, payload)
	if err != nil {
		return Frame{}, err
	}
	return frame, nil
}

func decodeBody(d descriptor, f *fields, payload []byte) Body {
	switch d {
	case descOpen:
		return decodeOpen(f)
	case descBegin:
		return decodeBegin(f)
	case descAttach:
		return decodeAttach(f)
	case descFlow:
		return decodeFlow(f)
	case descTransfer:
		return decodeTransfer(f, payload)
	case descDisposition:
		return decodeDisposition(f)
	case descDetach:
		return &Detach{Handle: f.requiredUint(), Closed: f.boolean(), Error: decodeError(f)}
	case descEnd:
		return &End{Error: decodeError(f)}
	case descClose:
		return &Close{Error: decodeError(f)}
	case descSASLMechanisms:
		return &SASLMechanisms{Mechanisms: f.symbols()}
	case descSASLInit:
		return &SASLInit{Mechanism: f.text(), Response: f.binary()}
	case descSASLOutcome:
		return &SASLOutcome{Failed: f.uintOr(0) != 0}
	default:
		f.fail(malformed("unknown performative %#x", uint64(d)))
		return nil
	}
}
