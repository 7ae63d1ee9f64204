package target

import "context"

// Bounds tells what the broker has room for, and what its manager may do.
// What the manager may not see is no error: it is unknown.
type Bounds interface {
	// Rights reads the manager's access levels.
	Rights(ctx context.Context, vpn string) (Rights, error)
	// Layout reads what the broker has as a whole.
	Layout(ctx context.Context) (Layout, error)
	// Tenancy reads a Message VPN's limits, and lists its endpoints.
	Tenancy(ctx context.Context, vpn string) (Tenancy, error)
	// CountSubscriptions counts those of one queue. One that is missing has none.
	CountSubscriptions(ctx context.Context, vpn, queue string) (int, error)
	// Request tells how somebody else can make a change. A Bind has none.
	Request(c Change) (r Request, ok bool)
}

// Unknown stands for a limit that the broker does not show.
const Unknown = -1

// Megabyte is the unit of Solace's quotas.
const Megabyte = 1 << 20

// Allowance is a limit, and how much of it is taken.
type Allowance struct {
	// Limit may be Unknown.
	Limit int64
	Used  int64
	// Partial is set if more may be in use than was seen.
	Partial bool
}

// Space is the room in a Message VPN, or on a whole broker. The spool is in bytes.
type Space struct{ Endpoints, Subscriptions, Spool Allowance }

// Layout is what a broker shows of itself.
type Layout struct {
	// VPNs are those that the manager can see. Whole is set if there are no others.
	VPNs  []string
	Whole bool
	// Spool is in bytes, or Unknown.
	Spool int64
}

// Tenancy is a Message VPN's part of a broker.
type Tenancy struct {
	Missing bool
	// Space has no subscriptions counted, since that takes a request for each of the Queues.
	Space
	Queues []string
	// BrokerEndpoints and BrokerSubscriptions are the limits of the whole broker.
	// They show only where they are below the VPN's own, and are otherwise Unknown.
	BrokerEndpoints, BrokerSubscriptions int64
}

// Request is a call to the broker's management API. It holds no secret.
type Request struct{ Method, URL, Body string }
