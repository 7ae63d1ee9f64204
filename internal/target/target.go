// Package target says what the bridge needs of the broker that it moves to, and
// turns a plan into the objects that must exist there. It dials nothing.
package target

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Opener returns the target of a vhost, without connecting. The caller closes it.
type Opener func(vhost string) Target

// Target is the place of one vhost on a broker.
type Target interface {
	Examinable
	Watchable
	Address() Address
	// Publisher may share its connection with the target's others.
	Publisher(ctx context.Context) (topicside.Publisher, error)
	// Receiver connects. It holds at most credit messages that are not accepted.
	Receiver(ctx context.Context, source Source, credit int) (Receiver, error)
	// Admin returns an error that says what to configure, if there is no way to manage the broker.
	Admin() (Admin, error)
	Close()
}

// Address tells one broker from another. It holds no secret.
type Address struct {
	Nodes []string `json:"nodes"`
	Admin string   `json:"admin,omitempty"`
}

// SameBroker reports whether the two addresses have any way in that they share.
func (a Address) SameBroker(other Address) bool {
	return a.Admin != "" && a.Admin == other.Admin ||
		slices.ContainsFunc(a.Nodes, func(node string) bool { return slices.Contains(other.Nodes, node) })
}

func (a Address) String() string { return strings.Join(a.Nodes, ", ") }

// Source is an endpoint to consume from.
type Source struct {
	Name string
	// Topic, if set, makes Name a topic endpoint and becomes its subscription.
	Topic    string
	Selector string
}

// Receiver consumes from one endpoint. One goroutine may receive while another accepts.
type Receiver interface {
	Receive(ctx context.Context) (*Delivery, error)
	// Close disconnects. The target keeps what was not accepted.
	Close()
}

// Delivery is a message that the target holds until it is accepted.
type Delivery struct {
	*topicside.Message
	// To is where the message was sent, if it says.
	To          topicside.Destination
	Redelivered bool
	Accept      func(context.Context) error
}

// Admin reads and changes a broker's objects.
type Admin interface {
	Bounds
	Census
	// IsSandbox reports whether the broker is the stand-in, which keeps messages in memory only.
	IsSandbox(ctx context.Context) (bool, error)
	// CheckPort fails if publishing would reach another Message VPN.
	CheckPort(ctx context.Context, vpn string) error
	// Compare reads how the target stands against a plan.
	Compare(ctx context.Context, p *mapper.VhostPlan, users []access.User) (*State, error)
	// CompareSome is Compare for a part of the plan. It may read more than it is asked to.
	CompareSome(ctx context.Context, p *mapper.VhostPlan, part Part) (*State, error)
	// Apply makes one change. Making it twice does no harm.
	Apply(ctx context.Context, c Change) error
	// Endpoints reads those that exist and are wanted, by name. It leaves out those of watches.
	Endpoints(ctx context.Context, vpn string, wanted func(name string) bool) (map[string]Endpoint, error)
	// Depth counts an endpoint's messages, those with consumers included. One that is missing has none.
	Depth(ctx context.Context, vpn, endpoint string) (int, error)
	// Intake reads an endpoint's, or for "" that of the whole Message VPN.
	Intake(ctx context.Context, vpn, endpoint string) (Intake, error)
	// RefusesUnwanted reports whether the bridge's publishing is refused, rather
	// than dropped, when nothing subscribes to the topic.
	RefusesUnwanted(ctx context.Context, vpn string) (bool, error)
	// Consumers counts those that are bound to an endpoint. One that is missing has none.
	Consumers(ctx context.Context, vpn, endpoint string) (int, error)
	// TakeOver makes the bridge's login the owner of a queue, if it could not consume from that otherwise.
	TakeOver(ctx context.Context, vpn, queue string) error
	// Discard deletes the messages in a queue. The broker may finish that later.
	Discard(ctx context.Context, vpn, queue string) error
}

// Part says how much of the target to read. The subscriptions of each queue take a request.
type Part struct {
	// Endpoints names those to read with their subscriptions.
	Endpoints []string
	// List also reads the VPN, and all other twins without their subscriptions.
	List bool
	// Users are compared only along with a List.
	Users []access.User
	// Each, if set, is told of each twin as soon as its subscriptions are read.
	Each func(twin string, deployed topicside.Endpoint)
}

// Endpoint is a queue or a topic endpoint as deployed.
type Endpoint struct {
	Kind          *Kind
	Subscriptions []string
}

// Intake is what decides whether an endpoint takes a message. Sizes are in bytes.
type Intake struct {
	Missing bool
	// Shut is set while its ingress is off.
	Shut bool
	// Largest and Quota are zero if there is no such limit.
	Largest, Quota, Used int64
}

// DownError wraps a failure to connect that does not come from the network itself.
type DownError struct{ Err error }

func (e DownError) Error() string { return e.Err.Error() }
func (e DownError) Unwrap() error { return e.Err }

// IsDown tells a target that cannot be reached, or is not ready, from one that refuses.
func IsDown(err error) bool {
	_, network := errors.AsType[net.Error](err)
	_, down := errors.AsType[DownError](err)
	return network || down || semp.IsUnavailable(err)
}
