package audit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/internal/analysis/probe"
)

// maxSampleBytes bounds a Sample, since keys and headers may hold unique ids.
const maxSampleBytes = 16 << 20

// Sample collects distinct messages. The zero value is ready to use, and its
// exported methods are for after the audit.
type Sample struct {
	mu        sync.Mutex
	lines     map[string]struct{}
	size      int
	truncated bool
}

func (s *Sample) add(p probe.Probe) error {
	line, err := json.Marshal(p)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lines == nil {
		s.lines = map[string]struct{}{}
	}
	switch _, known := s.lines[string(line)]; {
	case known:
	case s.size+len(line) > maxSampleBytes:
		s.truncated = true
	default:
		s.lines[string(line)] = struct{}{}
		s.size += len(line)
	}
	return nil
}

// Len is the number of messages kept.
func (s *Sample) Len() int { return len(s.lines) }

// Truncated reports whether messages were left out for lack of room.
func (s *Sample) Truncated() bool { return s.truncated }

// Bytes returns the messages, sorted, in the form that probe.Read reads.
func (s *Sample) Bytes() []byte {
	return []byte(strings.Join(slices.Sorted(maps.Keys(s.lines)), ""))
}
