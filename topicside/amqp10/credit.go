package amqp10

import "sync"

// credit decides how many more messages a receiver asks for, so that those it has
// not accepted stay within a count and, if they are like the last ones, a size.
type credit struct {
	maxCount int
	maxBytes int64

	mu sync.Mutex
	// granted counts the messages asked for that have not come.
	granted int
	// open counts those that have come and are not accepted.
	open      int
	openBytes int64
	// expected is the size of the largest recent message, or 0 before the first.
	expected int64
}

// start and the two methods below return how much credit to issue now.
func (c *credit) start() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.grant()
}

func (c *credit) arrived(size int64) int {
	const fading = 16
	c.mu.Lock()
	defer c.mu.Unlock()
	c.granted--
	c.open++
	c.openBytes += size
	c.expected = max(size, c.expected-c.expected/fading, 1)
	return c.grant()
}

func (c *credit) accepted(size int64) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open--
	c.openBytes -= size
	return c.grant()
}

// grant waits until half of the credit is used, since each grant costs a frame.
func (c *credit) grant() int {
	wanted := 0
	if c.expected > 0 {
		wanted = int(min(int64(c.maxCount-c.open), (c.maxBytes-c.openBytes)/c.expected))
	}
	if c.open == 0 {
		wanted = max(wanted, 1)
	}
	more := wanted - c.granted
	if more <= 0 || more < c.granted {
		return 0
	}
	c.granted += more
	return more
}
