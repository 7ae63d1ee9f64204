package main

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
)

// load is a backlog: how many messages, and the bytes in each body.
type load struct {
	messages, size int
	transient      bool
}

func (b *bench) scaledLoad(backlog load) load {
	backlog.messages = b.scaled(backlog.messages)
	return backlog
}

func (l load) String() string { return withCommas(l.messages) + " × " + l.sizeName() }

func (l load) sizeName() string {
	switch {
	case l.size >= mib:
		return fmt.Sprint(l.size/mib, " MiB")
	case l.size >= kib:
		return fmt.Sprint(l.size/kib, " KiB")
	default:
		return fmt.Sprint(l.size, " B")
	}
}

// body is random bytes that start with the message's number. Both clients have encoded it by the
// time a publish returns, so one serves a whole backlog.
type body []byte

func newBody(size int) body {
	b := make(body, size)
	_, _ = rand.Read(b) // It never fails.
	return b
}

func (b body) numbered(i int) []byte {
	binary.BigEndian.PutUint64(b, uint64(i))
	return b
}

func (b body) checkNumber(want int) error {
	const numberSize = 8
	if len(b) < numberSize {
		return fmt.Errorf("a body of %d bytes came in place of message %d", len(b), want)
	}
	if got := binary.BigEndian.Uint64(b); got != uint64(want) {
		return fmt.Errorf("message %d came in place of message %d", got, want)
	}
	return nil
}

// confirmation waits until a broker has taken a message.
type confirmation func() error

// pipeline sends the messages with many unconfirmed at once, and returns when all are confirmed.
func pipeline(messages int, send func(i int) (confirmation, error)) error {
	const window = 2000
	var unconfirmed []confirmation
	for sent := 0; sent < messages || len(unconfirmed) > 0; {
		if sent < messages && len(unconfirmed) < window {
			confirmed, err := send(sent)
			if err != nil {
				return err
			}
			unconfirmed = append(unconfirmed, confirmed)
			sent++
			continue
		}
		if err := unconfirmed[0](); err != nil {
			return err
		}
		unconfirmed = unconfirmed[1:]
	}
	return nil
}
