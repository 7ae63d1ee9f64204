package coalesce

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSmallAndLargeWritesArriveInOrder(t *testing.T) {
	near, far := net.Pipe()
	received := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(far)
		received <- all
	}()
	c := Writes(near, time.Minute)
	source := rand.NewChaCha8([32]byte{})
	buffer := make([]byte, 8*maxPending)
	var sent []byte
	for range 10 {
		for _, size := range []int{1, 0, maxPending, 100, maxPending - 1, maxPending - 1, len(buffer), 7} {
			_, _ = source.Read(buffer[:size]) // over the last write, as the libraries do
			if n, err := c.Write(buffer[:size]); n != size || err != nil {
				t.Fatalf("wrote %d of %d: %v", n, size, err)
			}
			sent = append(sent, buffer[:size]...)
		}
	}
	_ = c.Close()
	if got := <-received; !bytes.Equal(got, sent) {
		t.Errorf("the %d bytes that arrived are not the %d that were written", len(got), len(sent))
	}
	if cap(c.pending) >= len(buffer) {
		t.Errorf("it keeps a buffer of %d bytes", cap(c.pending))
	}
}

func TestWritesBehindABusyPeerShareOne(t *testing.T) {
	near, far := net.Pipe()
	c := Writes(near, time.Minute)
	defer c.Close()
	const count = 100
	for range count {
		_, _ = c.Write([]byte{0})
	}
	reads := 0
	for left := count; left > 0; reads++ {
		n, err := far.Read(make([]byte, count))
		if err != nil {
			t.Fatal(err)
		}
		left -= n
	}
	if reads > 2 {
		t.Errorf("they came in %d writes", reads)
	}
}

func TestAFailedWriteFailsTheRest(t *testing.T) {
	near, far := net.Pipe()
	c := Writes(near, time.Minute)
	defer c.Close()
	_ = far.Close()
	for _, size := range []int{maxPending, 1} {
		if _, err := c.Write(make([]byte, size)); err == nil {
			t.Errorf("a write of %d bytes succeeded", size)
		}
	}
}

func TestCloseGivesUpOnAPeerThatDoesNotRead(t *testing.T) {
	near, _ := net.Pipe()
	c := Writes(near, time.Millisecond)
	_, _ = c.Write([]byte{0})
	_ = c.Close()
	if _, err := c.Write([]byte{0}); err == nil {
		t.Error("a write after Close succeeded")
	}
}
