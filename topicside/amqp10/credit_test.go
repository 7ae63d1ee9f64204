package amqp10

import "testing"

func TestCreditFollowsTheSizeOfMessages(t *testing.T) {
	for size, want := range map[int64]int{0: 100, 10: 100, 1000: 10, 50_000: 1} {
		c := &credit{maxCount: 100, maxBytes: 10_000}
		granted := c.start()
		for range 3 {
			came := 0
			for ; granted > 0; came++ {
				granted += c.arrived(size) - 1
			}
			if came != want {
				t.Fatalf("%d messages of %d bytes came at once, want %d", came, size, want)
			}
			for range came {
				granted += c.accepted(size)
			}
		}
	}
}
