package bridge

// sightings remembers the origin marks that have come by lately. Each message of the
// bridge's own comes by once, so a mark that comes again is on a message that an
// application has published anew, unchanged. One goroutine at a time may use it.
type sightings struct {
	// When recent is full it replaces earlier, which bounds the memory.
	recent, earlier map[string]uint8
}

const sightingsPerGeneration = 100_000

// isRepeat counts a sighting, and reports whether the mark has been on another delivery.
// A mark of the first format has no id, and never repeats.
func (s *sightings) isRepeat(id string, redelivered bool) bool {
	if id == "" {
		return false
	}
	count := max(s.recent[id], s.earlier[id])
	if count == 0 || count == 1 && !redelivered {
		count++
	}
	if s.recent == nil || len(s.recent) >= sightingsPerGeneration {
		s.earlier, s.recent = s.recent, map[string]uint8{}
	}
	s.recent[id] = count
	return count > 1
}
