package target

import "context"

// Counters tells how many messages endpoints have taken in.
type Counters interface {
	// Tallies lists the endpoints of the given kinds, a hundred to a request, by name.
	Tallies(ctx context.Context, vpn string, kinds ...*Kind) (map[string]Tally, error)
}

// Tally is an endpoint's own count of its messages.
type Tally struct {
	// Taken counts from the endpoint's creation, or the clearing of its statistics. It may be Unknown.
	Taken int64
	// Newest is the broker's id of the last message taken.
	Newest int64
	Depth  int64
	// DeadMessageQueue is where the endpoint moves what expires or is rejected.
	DeadMessageQueue string
}
