package target

import "context"

// Census tells what each endpoint holds, and who reads it.
type Census interface {
	// Loads reads every endpoint of a Message VPN, by name, in a few requests for each hundred.
	Loads(ctx context.Context, vpn string) (map[string]Load, error)
}

// Load is how an endpoint is doing.
type Load struct {
	Intake
	// Messages includes those that its consumers hold.
	Messages int
	// Consumers is nil if the broker does not say.
	Consumers *int
	// EgressOff is set while it delivers nothing.
	EgressOff bool
}
