//go:build e2e

package e2e

import (
	"bytes"
	byteorder "encoding/binary"
	"io"
)

// These read AMQP 0-9-1 frames, for the proxies before RabbitMQ.

// The class and method of AMQP 0-9-1 methods.
const (
	connectionStart = "\x00\x0a\x00\x0a"
	connectionClose = "\x00\x0a\x00\x32"
	channelClose    = "\x00\x14\x00\x28"
	exchangeBind    = "\x00\x28\x00\x1e"
	queueDeclare    = "\x00\x32\x00\x0a"
	queueBind       = "\x00\x32\x00\x14"
)

type frame091 []byte

const (
	protocolHeader091 = 8
	frameHeader091    = 7
	methodFrame091    = 1
	frameEnd091       = 0xce
)

func readFrame091(from io.Reader) (frame091, error) {
	f := make(frame091, frameHeader091)
	if _, err := io.ReadFull(from, f); err != nil {
		return nil, err
	}
	f = append(f, make([]byte, byteorder.BigEndian.Uint32(f[3:])+1)...)
	_, err := io.ReadFull(from, f[frameHeader091:])
	return f, err
}

// arguments returns those of the frame, if it is that method.
func (f frame091) arguments(method string) (arguments []byte, is bool) {
	arguments, is = bytes.CutPrefix(f[frameHeader091:], []byte(method))
	return arguments, is && f[0] == methodFrame091
}

func cutShortString(data []byte) (text string, rest []byte) {
	end := 1 + int(data[0])
	return string(data[1:end]), data[end:]
}
