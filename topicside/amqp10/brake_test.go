package amqp10

import (
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type endless struct{ net.Conn }

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadingWaitsForABusyReceiverButNotForAnIdleOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const chunk, total = 1 << 20, 10 * maxAhead
		b := newBrake(endless{})
		var read atomic.Int64
		done := make(chan struct{})
		b.take(0, func() {
			go func() {
				defer close(done)
				for buffer := make([]byte, chunk); read.Load() < total; read.Add(chunk) {
					_, _ = b.Read(buffer)
				}
			}()
			<-time.After(time.Minute)
			if read.Load() > maxAhead+chunk {
				t.Errorf("it read %d bytes meanwhile", read.Load())
			}
		})
		<-done
	})
}
