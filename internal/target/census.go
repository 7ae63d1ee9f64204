package target

import "context"

// Census tells what each endpoint holds and has taken in, and who reads it.
type Census interface {
	// Loads reads the endpoints of a Message VPN, by name, a hundred to a request.
	// With no kinds it reads both.
	Loads(ctx context.Context, vpn string, kinds ...*Kind) (map[string]Load, error)
}

// Load is how an endpoint is doing.
type Load struct {
	Intake
	Tally
	// Consumers is nil if the broker does not say.
	Consumers *int
	// EgressOff is set while it delivers nothing.
	EgressOff bool
}

// Tally is an endpoint's own count of its messages.
type Tally struct {
	// Taken counts from the endpoint's creation, or the clearing of its statistics. It may be Unknown.
	Taken int64
	// Newest is the broker's id of the last message taken.
	Newest int64
	// Depth includes the messages that its consumers hold.
	Depth int64
	// DeadMessageQueue is where it moves what expires or is rejected, whether or not that exists.
	DeadMessageQueue string
}
