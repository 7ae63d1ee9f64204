package memory

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
)

var errEnd = errors.New("the end")

type letter struct {
	id      uint64
	content []byte
}

func newInbox(t *testing.T, pool *Pool, limit int64) *Inbox[*letter] {
	b := NewInbox(pool, limit, 1000, func(l *letter, content []byte) error {
		l.content = content
		return nil
	})
	t.Cleanup(func() { b.Close(errEnd) })
	return b
}

func put(b *Inbox[*letter], id uint64, size int) {
	b.Put(Arrival[*letter]{ID: id, Item: &letter{id: id}, Content: bytes.Repeat([]byte{byte(id)}, size), Size: int64(size)})
}

func TestAllComesInOrderWithinTheLimit(t *testing.T) {
	const limit, count = 10_000, 3000
	var pool Pool
	b := newInbox(t, &pool, limit)
	sizes := make([]int, count)
	for i := range sizes {
		sizes[i] = rand.IntN(2) * rand.IntN(limit/2)
	}
	go func() {
		for i, size := range sizes {
			put(b, uint64(i), size)
		}
		b.Finish(errEnd)
	}()
	var next uint64
	for l := range b.Out() {
		if l.id != next || !bytes.Equal(l.content, bytes.Repeat([]byte{byte(next)}, sizes[next])) || pool.held.Load() > limit/2 {
			t.Fatalf("got %d for %d, with %d bytes held", l.id, next, pool.held.Load())
		}
		if len(b.Out()) == 0 {
			b.ReleaseThrough(l.id)
		} else if l.id%3 == 0 {
			b.Release(l.id)
		}
		next++
	}
	if next != count || !errors.Is(b.Err(), errEnd) || pool.held.Load() != 0 {
		t.Errorf("%d came, then %v, and %d bytes are held", next, b.Err(), pool.held.Load())
	}
}

func TestStuckInboxesLeaveRoomForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, stuck = 25_600, 20
		var pool Pool
		for range stuck {
			b := newInbox(t, &pool, limit)
			for id := range uint64(200) {
				put(b, id, 100)
			}
		}
		if held := pool.held.Load(); held > limit+stuck*limit/floorDivisor {
			t.Errorf("%d bytes are held", held)
		}
		b := newInbox(t, &pool, limit)
		for id := range uint64(10) {
			put(b, id, 10)
		}
		put(b, 10, 2*limit)
		synctest.Wait()
		if len(b.Out()) != 10 {
			t.Fatalf("%d small messages came at once", len(b.Out()))
		}
		b.ReleaseThrough(9)
		synctest.Wait()
		if len(b.Out()) != 11 {
			t.Error("the message that is larger than the limit did not come")
		}
	})
}

func TestCloseDropsWhatWaitsAndFreesAll(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var pool Pool
	b := newInbox(t, &pool, 100)
	for id := range uint64(5) {
		put(b, id, 100)
	}
	lost := errors.New("lost")
	b.Finish(errEnd)
	b.Close(lost)
	put(b, 5, 0)
	came := 0
	for range b.Out() {
		came++
	}
	files, _ := os.ReadDir(os.TempDir())
	if came != 1 || !errors.Is(b.Err(), lost) || pool.held.Load() != 0 || len(b.spool.segments) != 0 || len(files) != 0 {
		t.Errorf("%d came, then %v; %d bytes and %d files are left", came, b.Err(), pool.held.Load(), len(b.spool.segments))
	}
}

func TestWithoutADiskMessagesWaitInMemory(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var pool Pool
	warnings := 0
	pool.OnDiskFailure(func(error) { warnings++ })
	b := newInbox(t, &pool, 100)
	for id := range uint64(5) {
		put(b, id, 100)
	}
	for id := range uint64(5) {
		if l := <-b.Out(); l.id != id || len(l.content) != 100 {
			t.Fatalf("got %+v for %d", l, id)
		}
		b.Release(id)
	}
	if warnings != 1 {
		t.Errorf("%d warnings", warnings)
	}
}

func TestALastingBacklogFreesItsFiles(t *testing.T) {
	var s spool
	defer s.close()
	content := make([]byte, segmentSize/2)
	var waiting []extent
	for range 6 {
		at, err := s.write(content)
		if err != nil {
			t.Fatal(err)
		}
		waiting = append(waiting, at)
		if len(waiting) == 2 {
			if _, err := s.read(waiting[0]); err != nil {
				t.Fatal(err)
			}
			waiting = waiting[1:]
		}
	}
	if len(s.segments) != 1 {
		t.Errorf("%d files for one message", len(s.segments))
	}
}
