package memory

import (
	"errors"
	"os"
	"sync"
)

// segmentSize is where a file takes no more. A file is freed only when all of it
// has been read, so under a lasting backlog a single one would grow for ever.
const segmentSize = 64 << 20

// spool keeps byte strings in temporary files, each until it has been read once.
type spool struct {
	mu       sync.Mutex
	segments map[*segment]bool
	last     *segment // nil if the next write needs a new one
	closed   bool
}

type segment struct {
	file     *os.File
	unlinked bool
	size     int64
	unread   int
}

// extent is where a spool has put something.
type extent struct {
	segment *segment
	offset  int64
	length  int
}

func (s *spool) write(content []byte) (extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return extent{}, os.ErrClosed
	}
	if s.last == nil || s.last.size >= segmentSize {
		if err := s.extend(); err != nil {
			return extent{}, err
		}
	}
	at := extent{segment: s.last, offset: s.last.size, length: len(content)}
	if _, err := at.segment.file.WriteAt(content, at.offset); err != nil {
		s.freeIfRead(at.segment)
		return extent{}, err
	}
	at.segment.size += int64(at.length)
	at.segment.unread++
	return at, nil
}

func (s *spool) extend() error {
	file, err := os.CreateTemp("", "topicbridge-")
	if err != nil {
		return err
	}
	// Without a name, the file goes with the process. Windows does not allow that.
	s.last = &segment{file: file, unlinked: os.Remove(file.Name()) == nil}
	if s.segments == nil {
		s.segments = map[*segment]bool{}
	}
	s.segments[s.last] = true
	return nil
}

func (s *spool) read(at extent) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	content := make([]byte, at.length)
	if _, err := at.segment.file.ReadAt(content, at.offset); err != nil {
		return nil, errors.Join(errors.New("cannot read a waiting message back"), err)
	}
	at.segment.unread--
	s.freeIfRead(at.segment)
	return content, nil
}

func (s *spool) freeIfRead(g *segment) {
	if g.unread == 0 {
		s.free(g)
	}
}

func (s *spool) free(g *segment) {
	_ = g.file.Close() // nothing in it is needed
	if !g.unlinked {
		_ = os.Remove(g.file.Name())
	}
	delete(s.segments, g)
	if s.last == g {
		s.last = nil
	}
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for g := range s.segments {
		s.free(g)
	}
}
